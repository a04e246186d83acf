package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/requests"
)

const problemType = "application/problem+json"

var statusByCode = map[wire.Code]int{
	wire.CodeUnreadable:       http.StatusBadRequest,
	wire.CodeUnauthorized:     http.StatusUnauthorized,
	wire.CodeForbidden:        http.StatusForbidden,
	wire.CodeNotFound:         http.StatusNotFound,
	wire.CodeWrongMethod:      http.StatusMethodNotAllowed,
	wire.CodeRolloutRequired:  http.StatusConflict,
	wire.CodeChangeRequired:   http.StatusConflict,
	wire.CodeChangeConflict:   http.StatusConflict,
	wire.CodeWrongState:       http.StatusConflict,
	wire.CodePlanChanged:      http.StatusConflict,
	wire.CodeInUse:            http.StatusConflict,
	wire.CodeFieldConflict:    http.StatusConflict,
	wire.CodeAmbiguousName:    http.StatusConflict,
	wire.CodeNameTaken:        http.StatusConflict,
	wire.CodeBeingDeleted:     http.StatusConflict,
	wire.CodeStaleGeneration:  http.StatusPreconditionFailed,
	wire.CodeTooLarge:         http.StatusRequestEntityTooLarge,
	wire.CodeUnsupportedMedia: http.StatusUnsupportedMediaType,
	wire.CodeInvalid:          http.StatusUnprocessableEntity,
	wire.CodePolicyDenied:     http.StatusUnprocessableEntity,
	wire.CodeQuotaExceeded:    http.StatusUnprocessableEntity,
	wire.CodeKeyReused:        http.StatusUnprocessableEntity,
	wire.CodeRateLimited:      http.StatusTooManyRequests,
	wire.CodeUnavailable:      http.StatusServiceUnavailable,
}

// StatusOf is the one mapping from errors to HTTP statuses. The pages use it too.
func StatusOf(code wire.Code) int {
	if status, ok := statusByCode[code]; ok {
		return status
	}
	return http.StatusInternalServerError
}

// problem makes the document an error that Huma can answer with.
type problem wire.Problem

func (p *problem) Error() string             { return p.Detail }
func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

func problemOf(refusal *core.Error) *problem {
	status := StatusOf(refusal.Code)
	return &problem{
		Type: "about:blank", Title: http.StatusText(status), Status: status,
		Code: refusal.Code, Detail: refusal.Detail, Advice: adviceByCode[refusal.Code], Errors: advised(refusal.Faults), Plan: refusal.Plan,
	}
}

// newProblem also sets the headers that go with it.
func newProblem(w http.ResponseWriter, r *http.Request, err error) *problem {
	refusal := requests.Refusal(r.Context(), err)
	p := problemOf(refusal)
	p.RequestID = requests.ID(r.Context())
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="paddock"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(refusal.RetryAfter.Seconds())))))
	}
	return p
}

func writeProblem(w http.ResponseWriter, r *http.Request, err error) {
	p := newProblem(w, r, err)
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the caller has gone
}

// parameterProblem replaces Huma's own errors, which echo the value that was sent.
func parameterProblem(status int, _ string, causes ...error) huma.StatusError {
	var faults []wire.Fault
	for _, cause := range causes {
		if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
			_, name, _ := strings.Cut(detail.Location, ".")
			expected, _, _ := strings.Cut(detail.Message, ":")
			if fix, ok := parameterFixes[expected]; ok {
				expected = fix
			}
			faults = append(faults, wire.Fault{Pointer: core.Pointer(name), Detail: name + ": " + expected + "."})
		}
	}
	if len(faults) == 0 {
		return problemOf(core.AsError(fmt.Errorf("status %d", status)))
	}
	return problemOf(core.Refuse(wire.CodeUnreadable, faults...))
}

var parameterFixes = map[string]string{
	"invalid boolean": "write true or false",
	"invalid integer": "write a whole number",
	"invalid date/time for format 2006-01-02T15": "write a time such as 2026-01-31T09:00:00Z",
}

func unknownParameter(name string, op *huma.Operation) string {
	var known []string
	for _, parameter := range op.Parameters {
		if parameter.In == "query" {
			known = append(known, parameter.Name)
		}
	}
	if nearest := drivers.Nearest(name, known); nearest != "" {
		return fmt.Sprintf("%.80q is not a parameter of this route. Did you mean %s?", name, nearest)
	}
	return fmt.Sprintf("%.80q is not a parameter of this route. Remove it.", name)
}
