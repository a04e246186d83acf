package web

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/web/internal/form"
)

// Shelf keeps sealed bodies for a while, for any replica to read.
type Shelf interface {
	SaveSession(ctx context.Context, id string, body []byte, expires time.Time) error
	// Session and TakeSession give nil for an id that is unknown or has expired. TakeSession deletes the body.
	Session(ctx context.Context, id string) ([]byte, error)
	TakeSession(ctx context.Context, id string) ([]byte, error)
}

const (
	// keptParam names, in a page's address, what the server keeps for that page. So Back finds what
	// was typed, and the browser stores none of it.
	keptParam    = "draft"
	keptLifetime = 8 * time.Hour
)

// shelfID is that of one page in one browser. It cannot be a session's id, which has no colon.
func (v *visit) shelfID(page *url.URL) string {
	return fmt.Sprintf("page:%x", sha256.Sum256([]byte(v.sealContext(page.Path)+"?"+page.Query().Get(keptParam))))
}

// withKeptID gives an address under which something can be kept.
func withKeptID(path string, query url.Values) *url.URL {
	query.Set(keptParam, core.NewID())
	return &url.URL{Path: path, RawQuery: query.Encode()}
}

func (v *visit) keep(page *url.URL, value any) error {
	body, _ := json.Marshal(value) // it is plain data
	if _, err := v.Shelf.TakeSession(v.ctx, v.shelfID(page)); err != nil {
		return err
	}
	return v.Shelf.SaveSession(v.ctx, v.shelfID(page), body, time.Now().Add(keptLifetime))
}

// kept gives what was kept for a page, or nil.
func kept[T any](v *visit, page *url.URL) (value *T, _ error) {
	if page.Query().Get(keptParam) == "" {
		return nil, nil
	}
	body, err := v.Shelf.Session(v.ctx, v.shelfID(page))
	if err != nil || body == nil {
		return nil, err
	}
	err = json.Unmarshal(body, &value)
	return value, err
}

// draft is what a form carries, sealed, from one request to the next.
type draft struct {
	form.State
	Driver string
	// Key makes a second submit of a new config give the first one's answer.
	Key string
	// Generation is the one that an edit began from. Review is set while its review is shown.
	Generation int64
	Review     *binding
	// Notices say what did not carry over from wherever the values came from. Retype lists the keys of such secrets.
	Notices, Retype []string
}

// typing is a form as it was last sent.
type typing struct {
	Draft  draft
	Posted url.Values
}

func (v *visit) typing(d draft) typing {
	posted := url.Values{}
	maps.Copy(posted, v.r.PostForm)
	posted.Del(stateField)
	posted.Set("do", "check")
	d.Review = nil
	return typing{d, posted}
}

// keptDraft gives nil unless a form was kept for this page. The visit then goes on as if that was sent to be checked.
func (v *visit) keptDraft() (*draft, error) {
	t, err := kept[typing](v, v.r.URL)
	if err != nil || t == nil {
		return nil, err
	}
	v.r.PostForm = t.Posted
	return &t.Draft, nil
}

// live reports whether a script sent the form, only to hear what is wrong with it.
func (v *visit) live() bool { return v.field("live") != "" }

// startOver moves a form whose subject has been deleted to the page that makes a new one.
func (v *visit) startOver(d draft, page *url.URL, notice string) error {
	t := v.typing(draft{State: form.State{Changes: form.Values{}}, Driver: d.Driver, Key: core.NewID(), Notices: []string{notice}})
	for key, value := range d.Shown() {
		if drivers.IsMasked(value) {
			t.Draft.Retype = append(t.Draft.Retype, key)
		} else {
			t.Draft.Changes[key] = value
		}
	}
	for name := range v.r.PostForm {
		// The box of a secret is empty even while the draft holds what was typed in it.
		if key, isSecret := strings.CutSuffix(name, ":choice"); isSecret && v.field(key) == "" && v.field(name) != string(form.Remove) {
			t.Posted.Del(key)
		}
	}
	if err := v.keep(page, t); err != nil {
		return err
	}
	return v.redirect(page.String())
}

// carryOver puts the draft's notices at the top of its form.
func (d draft) carryOver(f *form.Form) {
	f.Notices = d.Notices
	for _, in := range f.Inputs {
		for _, key := range d.Retype {
			if key == in.Key() && !in.Changed() {
				f.Retype = append(f.Retype, in.Label)
			}
		}
	}
}
