package webhook

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/expression"
	"github.com/paddock/paddock/internal/requests"
	"github.com/paddock/paddock/machineconfig"
)

// Call is a request to a receiver, as it arrived.
type Call struct {
	Receiver string
	Header   http.Header
	Body     []byte
	// Wait delays the answer until the configs have settled, for at most this long.
	Wait time.Duration
}

// A stranger learns nothing from this, not even whether the receiver exists.
var errUnverified = core.Errorf(wire.CodeUnauthorized,
	"The call could not be verified. Check the receiver's name, its scheme and secret, and that the sender's clock is right to within 5 minutes.")

// Receive verifies a call and acts on it with the receiver's grants. A repeat changes nothing.
func (s *Service) Receive(ctx context.Context, call Call) (*Answer, error) {
	resources, err := s.options.Store.Resources(ctx)
	if err != nil {
		return nil, err
	}
	entry, err := find(s.Receivers, resources, call.Receiver)
	if err != nil {
		return nil, err
	}
	if entry == nil {
		mac(nil, call.Body) // takes about as long as checking a signature would
		return nil, s.options.CountBadCall(call.Receiver, errUnverified)
	}
	scheme := schemes[entry.Value.Scheme]
	if !scheme.accepts(entry.Value.Secrets, call.Header, call.Body, time.Now()) {
		return nil, s.options.CountBadCall(call.Receiver, errUnverified)
	}
	receiver, name := &entry.Value, "receiver:"+entry.Name
	caller := requests.Enter(ctx, core.Caller{Actor: wire.Actor{Name: name}, ID: name, Grants: receiver.Grants}, entrance)
	if err := s.options.Limit(caller); err != nil {
		return nil, err
	}
	compiled, err := s.programsOf(resources, entry.Name, receiver)
	if err != nil {
		return nil, err
	}
	request, answer, err := compiled.interpret(ctx, receiver.Scheme, call)
	if err != nil || answer != nil {
		return answer, err
	}

	key := scheme.deliveryKey(call.Header, call.Body)
	do := func() (*Answer, error) {
		proposing := change.Options{StandingConsent: receiver.AllowRollout, IdempotencyKey: key, KeepKey: scheme.keepAnswer}
		switch receiver.Action {
		case Change:
			return s.propose(ctx, caller, receiver, request, proposing)
		case Create:
			if body, _ := request.one(); !body.Get(change.OrderKey).IsNull() {
				return s.order(ctx, caller, body, proposing)
			}
		}
		options := machineconfig.Options{Wait: call.Wait, StandingConsent: receiver.AllowRollout, IdempotencyKey: key, KeepKey: scheme.keepAnswer}
		return write{s.options.Configs, receiver, caller, options}.do(ctx, request)
	}
	if scheme.timeHeader == "" {
		answer, err = s.once(ctx, entry.Name, key, scheme.keepAnswer, do)
	} else {
		answer, err = do()
	}
	if err != nil && core.AsError(err).Code == wire.CodeKeyReused {
		err = core.Errorf(wire.CodeKeyReused,
			"This delivery has had its effect already, and now asks for another. Nothing was changed. A new delivery needs a new webhook-id, or else a body that differs.")
	}
	return answer, err
}

// request is what a call asks for: a mapping's result, or else the sender's own bytes.
type request struct {
	mapped *document.Node
	sent   []byte
}

func (r request) one() (*document.Node, error) {
	if r.mapped != nil {
		return r.mapped, nil
	}
	return document.ReadOne(r.sent)
}

func (r request) all() (_ []document.Document, _ []document.Skipped, err error) {
	if r.mapped != nil {
		if r.sent, err = r.mapped.MarshalJSON(); err != nil {
			return nil, nil, err
		}
	}
	return document.ReadAll(r.sent)
}

// interpret gives a verified call's request or, if it asks for nothing, the answer.
func (p programs) interpret(ctx context.Context, scheme Scheme, call Call) (request, *Answer, error) {
	asked := request{sent: payloadOf(scheme, call.Body)}
	body, unreadable := asked.one()
	if kind, _ := body.Get("type").Scalar(); kind == "ping" || scheme == GitHub && call.Header.Get("X-GitHub-Event") == "ping" {
		return asked, newAnswer(Ignored, "The ping was verified."), nil
	}
	if p.filter == nil && p.mapping == nil {
		// The action reads the bytes, since an apply may hold many documents.
		return asked, nil, nil
	}
	if unreadable != nil {
		return asked, nil, unreadable
	}
	variables := expression.Variables{"body": expression.Decode(body), "headers": visibleHeaders(call.Header)}
	if p.filter != nil {
		// Another kind of event usually lacks the keys that the filter reads, so a failure is no refusal.
		if holds, err := p.filter.Holds(ctx, variables); err != nil {
			return asked, newAnswer(Ignored, fmt.Sprintf("The receiver's filter does not fit this call: %v.", err)), ctx.Err()
		} else if !holds {
			return asked, newAnswer(Ignored, "The receiver's filter is false for this call."), nil
		}
	}
	if p.mapping != nil {
		var err error
		if asked.mapped, err = p.mapping.Value(ctx, variables); err != nil {
			return asked, nil, core.Errorf(wire.CodeInvalid, "The receiver's mapping does not fit this call: %v.", err)
		}
	}
	return asked, nil, nil
}

// payloadOf undoes GitHub's default content type, a form. It goes by the body, which is signed.
func payloadOf(scheme Scheme, body []byte) []byte {
	if encoded, isForm := bytes.CutPrefix(body, []byte("payload=")); isForm && scheme == GitHub {
		if payload, err := url.QueryUnescape(string(encoded)); err == nil {
			return []byte(payload)
		}
	}
	return body
}

// credentialHeaders are kept from expressions, which could otherwise copy them into a config.
var credentialHeaders = []string{
	"authorization", "proxy-authorization", "cookie",
	"webhook-signature", "x-hub-signature", "x-hub-signature-256", "x-gitlab-token", "x-port-signature",
}

func visibleHeaders(header http.Header) map[string]string {
	visible := map[string]string{}
	for name := range header {
		if lower := strings.ToLower(name); !slices.Contains(credentialHeaders, lower) {
			visible[lower] = strings.ToValidUTF8(header.Get(name), "\uFFFD")
		}
	}
	return visible
}
