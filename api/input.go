package api

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/bind"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

// maxBodyBytes leaves room for a config at its limit with escapes and its status, as a GET gives it.
const maxBodyBytes = 2 << 20

const bodyTimeout = 2 * time.Minute

// bytes reads the whole body.
func (x *exchange) bytes(limit int64) ([]byte, error) {
	tooLarge := core.Errorf(wire.CodeTooLarge, "The body is larger than %d MiB. One config may take 900 KiB, and one apply 32 MiB.", limit>>20)
	if x.r.ContentLength > limit {
		return nil, tooLarge
	}
	// The deadline is lifted afterwards, or it would end a request that is waiting for its state.
	controller := http.NewResponseController(x.w)
	_ = controller.SetReadDeadline(time.Now().Add(bodyTimeout))
	data, err := io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge
	} else if err != nil {
		return nil, core.Errorf(wire.CodeUnreadable, "The body did not arrive whole. Send it again.")
	}
	_ = controller.SetReadDeadline(time.Time{})
	return data, nil
}

// document reads a body of one JSON or YAML document, whatever its content type says.
func (x *exchange) document() (*document.Node, error) {
	data, err := x.bytes(maxBodyBytes)
	if err != nil {
		return nil, err
	}
	return document.ReadOne(data)
}

// bodyAs reads a body into a T.
func bodyAs[T any](x *exchange, ignored ...string) (T, error) {
	node, err := x.document()
	if err != nil {
		var none T
		return none, err
	}
	return bind.Read[T](node, ignored...)
}

// optionalBody is bodyAs for a request that may have none.
func optionalBody[T any](x *exchange) (none T, _ error) {
	if x.r.ContentLength == 0 {
		return none, nil
	}
	return bodyAs[T](x)
}

// The types below are exported only because Huma reads no parameters from an unexported embedded type.

// ConfigPath names a config.
type ConfigPath struct {
	FleetNamespace string `path:"fleetNamespace"`
	Name           string `path:"name"`
}

func (p ConfigPath) id() wire.ID {
	return wire.ID{Namespace: p.FleetNamespace, Name: p.Name}
}

// PageParams ask for one page of a list.
type PageParams struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Cursor string `query:"cursor" doc:"The nextCursor of the page before."`
}

func (p PageParams) page() core.Page { return core.Page(p) }

// FilterParams select configs.
type FilterParams struct {
	FleetNamespace string   `query:"fleetNamespace"`
	Driver         string   `query:"driver"`
	State          string   `query:"state"`
	LabelSelector  string   `query:"labelSelector" doc:"As in Kubernetes: team=ledger,env!=test."`
	Fields         []string `query:"field,explode" doc:"A field and the value that it has: ami=ami-1. May be repeated."`
	Search         string   `query:"q" doc:"Text to find in names, labels and values, in any case."`

	Cluster         string `query:"cluster" doc:"The name of a cluster that uses the config."`
	ClusterSelector string `query:"clusterSelector" doc:"The labels of a cluster that uses the config: env=prod."`
	InUse           string `query:"inUse" enum:"true,false"`
	Health          string `query:"health" doc:"That of status.machines, or several parted by commas."`
	Preset          string `query:"preset"`
}

func (p FilterParams) filter() wire.Filter { return wire.Filter(p) }

// WriteParams are what every write to a config takes.
type WriteParams struct {
	DryRun         bool     `query:"dryRun" doc:"Check and plan, but store nothing."`
	Wait           string   `query:"wait" example:"30s" doc:"Answer once the state has settled, or after this long. Up to 60s."`
	WaitFor        string   `query:"waitFor" enum:"machines" doc:"Makes the wait last until the config's pools are past Rolling. Without wait, that is for up to 60s."`
	AllowRollout   bool     `query:"allowRollout" doc:"Consent to replacing the machines in the plan. Takes an operator."`
	PlanDigest     string   `query:"planDigest" doc:"Carry out, and consent to, exactly the plan with this digest. If it differs now, the answer is 409 plan-changed."`
	BreakGlass     string   `query:"breakGlass" doc:"A reason to set the rollout rules aside, which is audited. Takes an admin."`
	ConsentPools   []string `query:"consentPools" doc:"Limits that consent to these pools, each written cluster/pool or fleetNamespace/cluster/pool."`
	Override       bool     `query:"override" doc:"Set aside soft policies. Takes an operator."`
	FieldManager   string   `query:"fieldManager" doc:"Who the changed fields belong to. The default is the caller."`
	IfMatch        string   `header:"If-Match" doc:"The generation, as the ETag gave it, that the config must still have."`
	IdempotencyKey string   `header:"Idempotency-Key" doc:"A repeat within 24 hours gives the first answer and changes nothing."`
}

func (p WriteParams) options() (machineconfig.Options, error) {
	options := machineconfig.Options{
		DryRun: p.DryRun, Preview: true, AllowRollout: p.AllowRollout, PlanDigest: p.PlanDigest, BreakGlass: p.BreakGlass, ConsentPools: p.ConsentPools, Override: p.Override,
		FieldManager: p.FieldManager, IdempotencyKey: strings.Trim(p.IdempotencyKey, `"`),
	}
	if options.WaitForMachines = p.WaitFor == wire.WaitForMachines; options.WaitForMachines {
		options.Wait = wire.MaxWait
	}
	if p.Wait != "" {
		var err error
		if options.Wait, err = time.ParseDuration(p.Wait); err != nil || options.Wait < 0 || options.Wait > wire.MaxWait {
			return options, core.Refuse(wire.CodeUnreadable,
				wire.Fault{Pointer: "/wait", Detail: "wait must be a time with its unit, up to 60s, as in wait=30s."})
		}
	}
	if p.IfMatch != "" && p.IfMatch != "*" {
		// A tag that is no generation matches none. Proxies that compress make tags weak.
		options.IfMatch = []int64{}
		for tag := range strings.SplitSeq(p.IfMatch, ",") {
			tag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)
			if generation, err := strconv.ParseInt(tag, 10, 64); err == nil {
				options.IfMatch = append(options.IfMatch, generation)
			}
		}
	}
	return options, nil
}
