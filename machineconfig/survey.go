package machineconfig

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/paddock/paddock/drivers"
)

const (
	surveyKind, surveyName = "rancher", "survey"
	// A request waits this long for Rancher to describe a driver or field that Paddock does not know.
	surveyPatience = 3 * time.Second
	// Requests full of typing mistakes share one survey for this long.
	surveyReuse = 2 * time.Second
)

// RancherStatus is what was last learned of Rancher. Its JSON form is stored.
type RancherStatus struct {
	Survey
	// Trouble says why the last survey failed, and is empty if it did not.
	Trouble string `json:"trouble,omitempty"`
}

// NoRancher is the Trouble of a Paddock that has no Rancher to talk to.
const NoRancher = "No Rancher is configured. Set PADDOCK_RANCHER_URL and PADDOCK_RANCHER_TOKEN."

// The reasons of an Obstacle that the Service knows as well as the reconciler.
const (
	ReasonNoRancher   = "NoRancher"
	ReasonUnreachable = "RancherUnreachable"
	ReasonGone        = "Gone"
	// ReasonNameTaken is that of a config whose name, in Rancher, is another object's.
	ReasonNameTaken = "NameTaken"
)

// outage gives what a new config will run into, if that is known already.
func (s *Service) outage(status RancherStatus) *Obstacle {
	switch {
	case s.upstream == nil:
		return &Obstacle{Pending, ReasonNoRancher, NoRancher}
	case status.Trouble != "":
		return &Obstacle{Pending, ReasonUnreachable, status.Trouble}
	default:
		return nil
	}
}

// knownRancher remembers the catalog that was built from the stored survey.
type knownRancher struct{ last atomic.Pointer[known] }

type known struct {
	body    []byte
	status  RancherStatus
	catalog *drivers.Catalog
}

func (k *knownRancher) load(ctx context.Context, r Reader) (known, error) {
	resources, err := r.Resources(ctx)
	if err != nil {
		return known{}, err
	}
	return k.of(resources)
}

func (k *knownRancher) of(resources *Resources) (known, error) {
	stored, found := resources.Get(surveyKind, surveyName)
	if last := k.last.Load(); last != nil && bytes.Equal(last.body, stored.Body) {
		return *last, nil
	}
	next := known{body: stored.Body}
	if found {
		if err := json.Unmarshal(stored.Body, &next.status); err != nil {
			return known{}, fmt.Errorf("read the stored survey of Rancher: %w", err)
		}
	}
	next.catalog = drivers.NewCatalog(next.status.Drivers)
	k.last.Store(&next)
	return next, nil
}

// Rancher gives what was last learned of Rancher, without asking it.
func (s *Service) Rancher(ctx context.Context) (RancherStatus, error) {
	status, _, err := s.Known(ctx)
	return status, err
}

// Known gives what Rancher and Catalog give, in one read.
func (s *Service) Known(ctx context.Context) (RancherStatus, *drivers.Catalog, error) {
	known, err := s.known.load(ctx, s.store)
	if s.upstream == nil {
		known.status.Trouble = NoRancher
	}
	return known.status, known.catalog, err
}

type surveyor struct {
	flights singleflight.Group

	mu      sync.Mutex
	lastAt  time.Time
	lastErr error
}

// Survey asks Rancher for its version, drivers and workspaces, and stores what has changed.
// It gives an Unavailable error if Rancher does not answer.
func (s *Service) Survey(ctx context.Context) error {
	if s.upstream == nil {
		return Errorf(Unavailable, NoRancher)
	}
	flight := s.surveyor.flights.DoChan("", func() (any, error) {
		// The flight is shared, so it must outlive the caller who began it.
		err := s.survey(context.WithoutCancel(ctx))
		s.surveyor.mu.Lock()
		defer s.surveyor.mu.Unlock()
		s.surveyor.lastAt, s.surveyor.lastErr = time.Now(), err
		return nil, err
	})
	select {
	case result := <-flight:
		return result.Err
	case <-ctx.Done():
		return Errorf(Unavailable, "Rancher is slow to answer.")
	}
}

func (s *Service) survey(ctx context.Context) error {
	survey, trouble := s.upstream.Survey(ctx)
	prepare := func(ctx context.Context, r Reader) (*Batch, error) {
		known, err := s.known.load(ctx, r)
		if err != nil {
			return nil, err
		}
		status := RancherStatus{Survey: mergeSurvey(known.status.Survey, survey)}
		if trouble != nil {
			status = RancherStatus{known.status.Survey, trouble.Error()}
		}
		body, err := json.Marshal(status)
		if err != nil || bytes.Equal(body, known.body) {
			return nil, err
		}
		return &Batch{Resources: []Resource{{Kind: surveyKind, Name: surveyName, Body: body, UpdatedAt: Now()}}}, nil
	}
	if err := s.store.Write(ctx, prepare); err != nil {
		return err
	}
	if trouble != nil {
		return rancherAway(trouble)
	}
	return nil
}

// mergeSurvey keeps the schema of a driver that has gone, which its stored configs still need.
func mergeSurvey(before, now Survey) Survey {
	now.Drivers = slices.Clone(now.Drivers)
	listed := len(now.Drivers) > 0 // Rancher answers a forbidden list with an empty one
	for _, old := range before.Drivers {
		at := slices.IndexFunc(now.Drivers, func(s drivers.Schema) bool { return s.RancherName == old.RancherName })
		switch {
		case at < 0:
			old.Active = old.Active && !listed
			now.Drivers = append(now.Drivers, old)
		case len(now.Drivers[at].Fields) == 0:
			now.Drivers[at].Fields = old.Fields
		}
	}
	slices.SortFunc(now.Drivers, func(a, b drivers.Schema) int { return cmp.Compare(a.RancherName, b.RancherName) })
	return now
}

func rancherAway(cause error) *Error {
	return &Error{Code: Unavailable, Detail: cause.Error(), RetryAfter: 5 * time.Second}
}

// surveyForRequest is Survey with bounds on what a request may cost and wait.
func (s *Service) surveyForRequest(ctx context.Context) error {
	s.surveyor.mu.Lock()
	recent, err := time.Since(s.surveyor.lastAt) < surveyReuse, s.surveyor.lastErr
	s.surveyor.mu.Unlock()
	if recent && err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, surveyPatience)
	defer cancel()
	return s.Survey(ctx)
}

// read reads documents. If one names a driver or field that is not known, it first asks Rancher
// whether that is new.
func (s *Service) read(ctx context.Context, readAll func(*drivers.Catalog) []*request) ([]*request, error) {
	known, err := s.known.load(ctx, s.store)
	if err != nil {
		return nil, err
	}
	requests := readAll(known.catalog)
	foreign := slices.IndexFunc(requests, func(r *request) bool { return r.foreignBlock != "" && !r.misspeltBlock(known.catalog) })
	mayBeNew := func(r *request) bool { return r.foreignBlock != "" || len(r.strays) > 0 }
	if s.upstream == nil || !slices.ContainsFunc(requests, mayBeNew) || foreign < 0 && known.status.Trouble != "" {
		return requests, nil
	}
	if err := s.surveyForRequest(ctx); err != nil {
		if foreign < 0 {
			return requests, nil
		}
		away := rancherAway(AsError(err))
		away.Detail = fmt.Sprintf("Paddock has never seen the driver of %s, and cannot ask Rancher now. Check the name, or try again later. %s",
			quote(requests[foreign].foreignBlock), AsError(err).Detail)
		return nil, away
	}
	catalog, err := s.Catalog(ctx)
	if err != nil || catalog == known.catalog {
		return requests, err
	}
	return readAll(catalog), nil
}

// misspeltBlock reports whether the request's unknown block is a near miss of a known one.
func (r *request) misspeltBlock(catalog *drivers.Catalog) bool {
	var names []string
	for _, driver := range catalog.All() {
		names = append(names, driver.Name, driver.RancherName)
	}
	name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(r.foreignBlock), "config"), "_")
	return r.blocks > 1 || drivers.Nearest(name, names) != ""
}
