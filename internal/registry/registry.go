// Package registry keeps named administrative resources, such as policies and receivers, all in one
// way: admins write them, each change is audited in its own transaction, and secrets are masked.
package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// Kind describes one kind of resource. T is a struct, and its JSON form is the storage format.
type Kind[T any] struct {
	// Name is the Resource kind, and the prefix of the events <name>.created, .updated and .deleted.
	Name string
	// Check may complete next; old is nil for a new resource. It runs outside any transaction, and
	// again if old changes meanwhile. It refuses with Refusal.
	Check func(ctx context.Context, name string, next, old *T) error
	// Show masks secrets, in a copy of its own. Nil shows all.
	Show func(T) T
	// Readable says who besides admins may read a resource. Nil is nobody.
	Readable func(core.Caller, T) bool
	// Describe, unless nil, words a resource for the audit log. It must give no secret.
	Describe func(T) string
	// Changed, unless nil, names for the audit log what differs within a member. It gives no value.
	Changed func(member string, old, next T) []string
	// Namespaces, unless nil, gives those that a resource names, for Lacking to judge.
	Namespaces func(T) []Mention
	Lacking    Lacking
}

// Collection is all the resources of one kind.
type Collection[T any] struct {
	store   core.Store
	kind    Kind[T]
	decoded atomic.Pointer[decoded[T]]
}

type decoded[T any] struct {
	from    *core.Resources
	entries []Entry[T]
}

// New makes a Collection.
func New[T any](store core.Store, kind Kind[T]) *Collection[T] {
	return &Collection[T]{store: store, kind: kind}
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// CheckName refuses a name that would need escaping in a URL, or could pass for something else in a log.
func CheckName(name string) error {
	if validName.MatchString(name) {
		return nil
	}
	return core.Refuse(wire.CodeInvalid, wire.Fault{
		Pointer: "/name", Code: wire.CodeInvalidValue,
		Detail: "name must be 1 to 63 letters, digits, dashes, dots or underscores, and begin with a letter or digit.",
	})
}

// Refusal gives what a Check returns for its faults: nil if there are none.
func Refusal(faults []wire.Fault) error {
	if len(faults) == 0 {
		return nil
	}
	return core.Refuse(wire.CodeInvalid, faults...)
}

// RequireAdmin refuses anyone but an admin. what says what is refused, as in "Making a token".
func RequireAdmin(caller core.Caller, what string) error {
	if caller.IsAdmin() {
		return nil
	}
	return core.Errorf(wire.CodeForbidden, "%s takes the admin role.", what)
}

// MayWrite refuses anyone but an admin. A handler may ask before it reads a body.
func (c *Collection[T]) MayWrite(caller core.Caller) error {
	return RequireAdmin(caller, "Changing a "+c.noun())
}

func (c *Collection[T]) mayRead(caller core.Caller) error {
	if c.kind.Readable != nil {
		return nil
	}
	return RequireAdmin(caller, "Reading a "+c.noun())
}

func (c *Collection[T]) noun() string { return strings.ReplaceAll(c.kind.Name, "-", " ") }

func (c *Collection[T]) notFound(name string) error {
	return core.Errorf(wire.CodeNotFound, "There is no %s %.80q.", c.noun(), name)
}

// All gives every entry in order of name, unmasked and with no permission check. The entries are
// decoded once for each snapshot and shared, so they must not be changed.
func (c *Collection[T]) All(resources *core.Resources) ([]Entry[T], error) {
	if last := c.decoded.Load(); last != nil && last.from == resources {
		return last.entries, nil
	}
	var entries []Entry[T]
	for _, resource := range resources.Of(c.kind.Name) {
		entry, err := decode[T](resource)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	entries = slices.Clip(entries)
	c.decoded.Store(&decoded[T]{resources, entries})
	return entries, nil
}

// List gives the entries that the caller may read, masked and in order of name.
func (c *Collection[T]) List(ctx context.Context, caller core.Caller) ([]Entry[T], error) {
	if err := c.mayRead(caller); err != nil {
		return nil, err
	}
	resources, err := c.store.Resources(ctx)
	if err != nil {
		return nil, err
	}
	entries := []Entry[T]{}
	for _, resource := range resources.Of(c.kind.Name) {
		entry, readable, err := c.show(caller, resource)
		if err != nil {
			return nil, err
		}
		if readable {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// Get gives one entry, masked. One that the caller may not read does not exist.
func (c *Collection[T]) Get(ctx context.Context, caller core.Caller, name string) (Entry[T], error) {
	if err := c.mayRead(caller); err != nil {
		return Entry[T]{}, err
	}
	resource, err := c.existing(ctx, c.store, name)
	if err != nil {
		return Entry[T]{}, err
	}
	entry, readable, err := c.show(caller, resource)
	if err == nil && !readable {
		err = c.notFound(name)
	}
	return entry, err
}

func (c *Collection[T]) show(caller core.Caller, resource core.Resource) (_ Entry[T], readable bool, _ error) {
	entry, err := decode[T](resource)
	if err != nil || !caller.IsAdmin() && !c.kind.Readable(caller, entry.Value) {
		return Entry[T]{}, false, err
	}
	if c.kind.Show != nil {
		entry.Value = c.kind.Show(entry.Value)
	}
	return entry, true, nil
}

// stored gives a Resource without a Body if there is none of that name.
func (c *Collection[T]) stored(ctx context.Context, r core.Reader, name string) (core.Resource, error) {
	resources, err := r.Resources(ctx)
	if err != nil {
		return core.Resource{}, err
	}
	resource, _ := resources.Get(c.kind.Name, name)
	return resource, nil
}

func (c *Collection[T]) existing(ctx context.Context, r core.Reader, name string) (core.Resource, error) {
	resource, err := c.stored(ctx, r, name)
	if err == nil && resource.Body == nil {
		err = c.notFound(name)
	}
	return resource, err
}

var errOvertaken = errors.New("the resource changed while it was being checked")

// Put creates or replaces an entry, and gives it masked. It takes an admin. An equal value changes
// nothing and makes no event.
func (c *Collection[T]) Put(ctx context.Context, caller core.Caller, name string, value T, dryRun bool) (_ Entry[T], created bool, _ error) {
	if err := c.MayWrite(caller); err != nil {
		return Entry[T]{}, false, err
	}
	if err := CheckName(name); err != nil {
		return Entry[T]{}, false, err
	}
	asSent, err := json.Marshal(value)
	for err == nil {
		var old, next core.Resource
		if old, next, err = c.tryPut(ctx, caller.Actor, name, value, dryRun); err == nil {
			entry, _, err := c.show(caller, next)
			return entry, old.Body == nil, err
		}
		if errors.Is(err, errOvertaken) {
			// Check may have completed the value from what is no longer stored.
			value = *new(T)
			err = json.Unmarshal(asSent, &value)
		}
	}
	return Entry[T]{}, false, err
}

// tryPut checks before it writes, since a slow Check inside a write would hold up every other.
func (c *Collection[T]) tryPut(ctx context.Context, by wire.Actor, name string, value T, dryRun bool) (old, next core.Resource, err error) {
	if old, err = c.stored(ctx, c.store, name); err != nil {
		return old, next, err
	}
	if err := c.check(ctx, name, &value, old); err != nil {
		return old, next, err
	}
	next, records, err := c.revise(by, name, old, value)
	if dryRun && old.Body != nil {
		// A new time would tell, with no event, whether a secret that was sent is the stored one.
		next.UpdatedAt = old.UpdatedAt
	}
	if err != nil || dryRun || records == nil {
		return old, next, err
	}
	return old, next, c.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		current, err := c.stored(ctx, tx, name)
		if err == nil && !bytes.Equal(current.Body, old.Body) {
			err = errOvertaken
		}
		tx.Put(records...)
		return err
	})
}

// check gives the faults of the kind's own Check together with those of its namespaces.
func (c *Collection[T]) check(ctx context.Context, name string, next *T, stored core.Resource) error {
	var old *T
	if stored.Body != nil {
		entry, err := decode[T](stored)
		if err != nil {
			return err
		}
		old = &entry.Value
	}
	var faults []wire.Fault
	if c.kind.Check != nil {
		if err := c.kind.Check(ctx, name, next, old); err != nil {
			refusal := core.AsError(err)
			if faults = refusal.Faults; refusal.Code != wire.CodeInvalid || len(faults) == 0 {
				return err
			}
		}
	}
	lacked, err := c.kind.Lacking.Faults(ctx, c.mentions(next), c.mentions(old))
	if err != nil {
		return err
	}
	return Refusal(append(faults, lacked...))
}

func (c *Collection[T]) mentions(value *T) []Mention {
	if value == nil || c.kind.Namespaces == nil {
		return nil
	}
	return c.kind.Namespaces(*value)
}

// revise gives the resource with a new value, and the records that store it: nil if nothing changes.
func (c *Collection[T]) revise(by wire.Actor, name string, old core.Resource, value T) (core.Resource, []any, error) {
	body, err := json.Marshal(value)
	if err != nil || bytes.Equal(body, old.Body) {
		return old, nil, err
	}
	now := c.store.Now()
	next := core.Resource{Kind: c.kind.Name, Name: name, Body: body, CreatedAt: now, UpdatedAt: now}
	event := c.event("created", by, name)
	if old.Body != nil {
		was, err := decode[T](old)
		if err != nil {
			return old, nil, err
		}
		next.CreatedAt, event = old.CreatedAt, c.event("updated", by, name)
		event.Message = c.describeChange(changedMembers(old.Body, body), was.Value, value)
	}
	if c.kind.Describe != nil {
		event.Message = strings.TrimSpace(event.Message + " " + c.kind.Describe(value))
	}
	return next, []any{next, event}, nil
}

func (c *Collection[T]) describeChange(members []string, old, next T) string {
	for i, member := range members {
		if c.kind.Changed == nil {
			break
		}
		if within := c.kind.Changed(member, old, next); len(within) > 0 {
			members[i] += " (" + strings.Join(within, ", ") + ")"
		}
	}
	return fmt.Sprintf("Changed %s.", strings.Join(members, ", "))
}

func (c *Collection[T]) event(verb string, by wire.Actor, name string) *wire.Event {
	return core.NewEvent(wire.EventType(c.kind.Name+"."+verb), by, name, c.store.Now())
}

// Update makes one of Paddock's own changes to an entry that exists, with no permission check and
// no Check. change runs inside the write, perhaps more than once.
func (c *Collection[T]) Update(ctx context.Context, actor wire.Actor, name string, change func(*T) error) error {
	return c.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		old, err := c.existing(ctx, tx, name)
		if err != nil {
			return err
		}
		entry, err := decode[T](old)
		if err != nil {
			return err
		}
		if err := change(&entry.Value); err != nil {
			return err
		}
		_, records, err := c.revise(actor, name, old, entry.Value)
		tx.Put(records...)
		return err
	})
}

// Delete removes an entry. It takes an admin.
func (c *Collection[T]) Delete(ctx context.Context, caller core.Caller, name string, dryRun bool) error {
	if err := c.MayWrite(caller); err != nil {
		return err
	}
	return c.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		if _, err := c.existing(ctx, tx, name); err != nil || dryRun {
			return err
		}
		tx.Put(core.Resource{Kind: c.kind.Name, Name: name}, c.event("deleted", caller.Actor, name))
		return nil
	})
}
