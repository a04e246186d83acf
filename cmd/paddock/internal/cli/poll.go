package cli

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/paddock/paddock/client"
)

// poll prints a list, and then each item whenever it has changed. No event tells of a machine, so it
// has to ask. An item that leaves the list is printed once more, as farewell gives it.
func poll[T any](s *session, out *printer[T], farewell func(last T) (T, error), read func() ([]T, error)) error {
	var shown map[string]T
	for warned := false; ; {
		began := time.Now()
		changed, now, err := changesSince(shown, out, farewell, read)
		switch {
		case err == nil:
			if shown == nil && len(now) == 0 && out.Output == formatTable {
				s.log.line("Nothing found so far.")
			}
			s.log.status()
			if shown, warned = now, false; out.stream(changed...) != nil {
				return nil // Main reports output that could not be written
			}
		case shown == nil || !client.Temporary(err):
			return err
		case !warned:
			warned = true
			s.log.line("warning: %s Still trying.", inWords(err))
		}
		// A large fleet is asked for less often, so that a watch takes little of the server's time.
		time.Sleep(min(max(time.Second, 4*time.Since(began)), 10*time.Second))
	}
}

func changesSince[T any](shown map[string]T, out *printer[T], farewell func(T) (T, error), read func() ([]T, error)) (changed []T, now map[string]T, err error) {
	items, err := read()
	if err != nil {
		return nil, nil, err
	}
	now = make(map[string]T, len(items))
	for _, item := range items {
		now[out.name(item)] = item
		last, known := shown[out.name(item)]
		if !known || !reflect.DeepEqual(last, item) && (isData(out.Output) || !slices.Equal(out.row(last), out.row(item))) {
			changed = append(changed, item)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shown)) {
		if _, stays := now[name]; !stays {
			item, err := farewell(shown[name])
			if err != nil {
				return nil, nil, err
			}
			changed = append(changed, item)
		}
	}
	return changed, now, nil
}
