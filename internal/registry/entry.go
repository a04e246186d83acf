package registry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/core"
)

// Entry is one resource. In JSON the members of Value stand beside name, createdAt and updatedAt.
type Entry[T any] struct {
	Name                 string
	Value                T
	CreatedAt, UpdatedAt time.Time
}

type heading struct {
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// MarshalJSON writes one flat object.
func (e Entry[T]) MarshalJSON() ([]byte, error) {
	head, err := json.Marshal(heading{e.Name, e.CreatedAt, e.UpdatedAt})
	if err != nil {
		return nil, err
	}
	value, err := json.Marshal(e.Value)
	if err != nil || string(value) == "{}" {
		return head, err
	}
	return slices.Concat(head[:len(head)-1], []byte(","), value[1:]), nil
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (e *Entry[T]) UnmarshalJSON(data []byte) error {
	var head heading
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	e.Name, e.CreatedAt, e.UpdatedAt = head.Name, head.CreatedAt, head.UpdatedAt
	return json.Unmarshal(data, &e.Value)
}

func decode[T any](resource core.Resource) (Entry[T], error) {
	entry := Entry[T]{Name: resource.Name, CreatedAt: resource.CreatedAt, UpdatedAt: resource.UpdatedAt}
	if err := json.Unmarshal(resource.Body, &entry.Value); err != nil {
		return entry, fmt.Errorf("decode the %s %s: %w", resource.Kind, resource.Name, err)
	}
	return entry, nil
}

// changedMembers names the members in which two JSON objects differ. It gives none of their values.
func changedMembers(before, after []byte) []string {
	var old, next map[string]json.RawMessage
	if json.Unmarshal(before, &old) != nil || json.Unmarshal(after, &next) != nil {
		return nil
	}
	either := maps.Clone(old)
	maps.Copy(either, next)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(key string) bool { return bytes.Equal(old[key], next[key]) })
}
