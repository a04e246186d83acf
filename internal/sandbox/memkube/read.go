package memkube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/paddock/paddock/internal/fastjson"
)

func (e *Engine) get(r *request) (reply, error) {
	found, err := r.kind.find(r.key)
	if err != nil {
		return nil, err
	}
	return jsonReply(http.StatusOK, r.render(found)), nil
}

func (e *Engine) list(r *request) (reply, error) {
	selected, err := r.selector()
	if err != nil {
		return nil, err
	}
	if r.flag("watch") {
		return e.watch(r, selected)
	}
	// Every page comes from the snapshot of the first.
	version, last := e.version, key{}
	if token := r.query.Get("continue"); token != "" {
		if version, last, err = parseContinue(token); err != nil {
			return nil, err
		}
	}
	found, err := r.kind.snapshot(version, func(o *object) bool { return selected(o) && o.key().compare(last) > 0 })
	if err != nil {
		return nil, err
	}
	meta := metav1.ListMeta{ResourceVersion: strconv.FormatInt(version, 10)}
	if limit, _ := strconv.Atoi(r.query.Get("limit")); limit > 0 && limit < len(found) {
		found, last = found[:limit], found[limit-1].key()
		meta.Continue = fmt.Sprintf("%d/%s/%s", version, last.namespace, last.name)
	}
	return func(w http.ResponseWriter) {
		items := make([]map[string]any, len(found))
		for i, o := range found {
			items[i] = r.kind.render(o)
		}
		jsonReply(http.StatusOK, map[string]any{
			"apiVersion": r.kind.apiVersion(), "kind": r.kind.name + "List", "metadata": meta, "items": items,
		})(w)
	}, nil
}

func parseContinue(token string) (version int64, last key, err error) {
	parts := strings.Split(token, "/")
	if version, err = strconv.ParseInt(parts[0], 10, 64); err != nil || len(parts) != 3 {
		return 0, key{}, errors.New("invalid continue token")
	}
	return version, key{parts[1], parts[2]}, nil
}

type event struct {
	Type   watch.EventType `json:"type"`
	Object any             `json:"object"`
}

func (e *Engine) watch(r *request, selected selector) (reply, error) {
	var version int64
	var err error
	if text := r.query.Get("resourceVersion"); text != "" {
		if version, err = strconv.ParseInt(text, 10, 64); err != nil {
			return nil, err
		}
	}
	asList := r.flag("sendInitialEvents")
	var existing []*object
	if version == 0 || asList {
		version = e.version
		if existing, err = r.kind.snapshot(version, selected); err != nil {
			return nil, err
		}
	}
	return func(w http.ResponseWriter) {
		ctx := r.Context()
		if seconds, _ := strconv.Atoi(r.query.Get("timeoutSeconds")); seconds > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
			defer cancel()
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusOK)
		// A failed write means that the client has gone, which also ends ctx.
		for _, o := range existing {
			_ = fastjson.Write(w, event{watch.Added, r.render(o)})
		}
		if asList {
			end := &object{meta: metav1.ObjectMeta{Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}}}
			_ = fastjson.Write(w, event{watch.Bookmark, r.render(end.at(version))})
		}
		e.follow(ctx, w, r, selected, version)
	}, nil
}

// follow streams the changes after a version until the client leaves or the kind's CRD changes.
func (e *Engine) follow(ctx context.Context, w http.ResponseWriter, r *request, selected selector, version int64) {
	k := r.kind
	for {
		e.mu.Lock()
		changes, err := k.changesAfter(version)
		changed, retired := k.changed, k.retired
		e.mu.Unlock()
		if err != nil {
			_ = fastjson.Write(w, event{watch.Error, statusOf(err)})
			return
		}
		for _, c := range changes {
			switch was, is := selected(c.before), selected(c.after); {
			case was && is:
				_ = fastjson.Write(w, event{watch.Modified, r.render(c.after)})
			case is:
				_ = fastjson.Write(w, event{watch.Added, r.render(c.after)})
			case was:
				_ = fastjson.Write(w, event{watch.Deleted, r.render(c.before.at(c.version))})
			}
			version = c.version
		}
		if retired {
			return
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
