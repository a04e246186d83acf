package store

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// parallelShare is how many records are worth a goroutine of their own.
const parallelShare = 64

// mapInParallel keeps the order. Encoding and decoding records is much of the time that a large apply
// holds up other writes.
func mapInParallel[In, Out any](items []In, convert func(In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	share := func(start int) (err error) {
		defer func() {
			if cause := recover(); cause != nil { // no handler above this goroutine would
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		for i := start; i < min(start+parallelShare, len(items)) && err == nil; i++ {
			results[i], err = convert(items[i])
		}
		return err
	}
	var err error
	if len(items) <= parallelShare {
		err = share(0)
	} else {
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for start := 0; start < len(items); start += parallelShare {
			group.Go(func() error { return share(start) })
		}
		err = group.Wait()
	}
	if err != nil {
		return nil, err
	}
	return results, nil
}
