package rancher

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/coalesce"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

const (
	surveyKind, surveyName = "rancher", "survey"
	// A request waits this long for Rancher to describe a driver or field that Paddock does not know.
	surveyPatience = 3 * time.Second
	// Requests full of typing mistakes share one survey for this long.
	surveyReuse = 2 * time.Second
)

// storedSurvey is what was last learned of Rancher. Its JSON form is the storage format.
type storedSurvey struct {
	Survey
	// Trouble says why the last survey failed, and is empty if it did not.
	Trouble string `json:"trouble,omitempty"`
}

// Surveyor keeps what Rancher says of itself in the database, for every replica and for when Rancher is away.
type Surveyor struct {
	store core.Store
	// client is nil when no Rancher is configured.
	client *Client

	last    atomic.Pointer[decodedSurvey]
	flights coalesce.Reads[struct{}]
	// answeredAt is nil unless the last survey succeeded.
	answeredAt atomic.Pointer[time.Time]
}

type decodedSurvey struct {
	body   []byte
	stored storedSurvey
	known  machineconfig.Known
}

// NewSurveyor makes a Surveyor. client is nil when no Rancher is configured.
func NewSurveyor(store core.Store, client *Client) *Surveyor {
	return &Surveyor{store: store, client: client}
}

// Known gives what was last learned of Rancher, without asking it.
func (s *Surveyor) Known(ctx context.Context) (machineconfig.Known, error) {
	return s.KnownIn(ctx, s.store)
}

// KnownIn is Known as a transaction sees it.
func (s *Surveyor) KnownIn(ctx context.Context, r core.Reader) (machineconfig.Known, error) {
	decoded, err := s.load(ctx, r)
	if err != nil {
		return machineconfig.Known{}, err
	}
	return decoded.known, nil
}

// load builds a catalog only when the stored survey has changed.
func (s *Surveyor) load(ctx context.Context, r core.Reader) (*decodedSurvey, error) {
	resources, err := r.Resources(ctx)
	if err != nil {
		return nil, err
	}
	resource, found := resources.Get(surveyKind, surveyName)
	if last := s.last.Load(); last != nil && bytes.Equal(last.body, resource.Body) {
		return last, nil
	}
	var stored storedSurvey
	if found {
		if err := json.Unmarshal(resource.Body, &stored); err != nil {
			return nil, fmt.Errorf("read the stored survey of Rancher: %w", err)
		}
	}
	next := &decodedSurvey{resource.Body, stored, machineconfig.Known{
		Version: stored.Version, Workspaces: stored.Workspaces, Catalog: drivers.NewCatalog(stored.Drivers),
		Described: len(stored.Drivers) > 0, Configured: s.client != nil, Trouble: stored.Trouble,
	}}
	if s.client == nil {
		next.known.Trouble = machineconfig.NoRancher
	}
	s.last.Store(next)
	return next, nil
}

// Survey asks Rancher for its version, drivers and workspaces, and stores what has changed.
// It gives an unavailable error if Rancher does not answer.
func (s *Surveyor) Survey(ctx context.Context) error {
	if s.client == nil {
		return core.Errorf(wire.CodeUnavailable, machineconfig.NoRancher)
	}
	flight := s.flights.Join("", func() (none struct{}, _ error) {
		// The flight is shared, so it must outlive the caller who began it.
		if err := s.survey(context.WithoutCancel(ctx)); err != nil {
			s.answeredAt.Store(nil)
			return none, err
		}
		s.answeredAt.Store(new(time.Now()))
		return none, nil
	})
	select {
	case <-flight.Done:
		return flight.Err
	case <-ctx.Done():
		return core.Errorf(wire.CodeUnavailable, "Rancher is slow to answer.")
	}
}

// Refresh is Survey with bounds on what a request may cost and wait.
func (s *Surveyor) Refresh(ctx context.Context) error {
	if at := s.answeredAt.Load(); at != nil && time.Since(*at) < surveyReuse {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, surveyPatience)
	defer cancel()
	return s.Survey(ctx)
}

// Confirm gives what is known, after asking Rancher if it seems to lack one of the namespaces. It
// reuses no answer, since a portal may have made the workspace a moment ago.
func (s *Surveyor) Confirm(ctx context.Context, namespaces ...string) (machineconfig.Known, error) {
	known, err := s.Known(ctx)
	if err != nil || !slices.ContainsFunc(namespaces, known.Lacks) {
		return known, err
	}
	patience, cancel := context.WithTimeout(ctx, surveyPatience)
	defer cancel()
	_ = s.Survey(patience) // a failure is stored as Trouble
	return s.Known(ctx)
}

func (s *Surveyor) survey(ctx context.Context) error {
	survey, trouble := s.client.Survey(ctx)
	err := s.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		before, err := s.load(ctx, tx)
		if err != nil {
			return err
		}
		next := storedSurvey{Survey: mergeSurvey(before.stored.Survey, survey)}
		if trouble != nil {
			next = storedSurvey{before.stored.Survey, trouble.Error()}
		}
		body, err := json.Marshal(next)
		if !bytes.Equal(body, before.body) {
			tx.Put(core.Resource{Kind: surveyKind, Name: surveyName, Body: body, UpdatedAt: tx.Now})
		}
		return err
	})
	if err == nil && trouble != nil {
		return machineconfig.RancherAway(trouble)
	}
	return err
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
