package rancher

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/machineconfig"
)

// A pool carries these among its machineDeploymentAnnotations, which replace no machine. They are how a
// write whose reply was lost is recognised, and how Paddock's own pause is told from anyone else's.
const (
	addedBy  = machineconfig.MarkPrefix + "added-by"
	pausedBy = machineconfig.MarkPrefix + "paused-by"
)

// LiveCluster is a provisioning cluster as it was just read, for an edit of its pools.
type LiveCluster struct {
	wire.ID
	UID, ResourceVersion string
	Labels               map[string]string
	Terminating          bool
	Credential           string
	// Manager is Fleet or Helm if one of them would take an edit back, and otherwise empty.
	Manager string
	Pools   []LivePool
}

// LivePool is an entry of machinePools.
type LivePool struct {
	Name, Config, ConfigKind, Credential string
	Machines                             int
	Roles                                []wire.PoolRole
	Autoscaled, Paused                   bool
	// AddedBy and PausedBy are the marks that Paddock left, if any.
	AddedBy, PausedBy string
	// Entry is all of it, with the fields that Paddock does not know.
	Entry json.RawMessage
	// Path is its JSON pointer in the cluster.
	Path string

	annotations map[string]string
}

// Pool gives nil if the cluster has none of the name.
func (c *LiveCluster) Pool(name string) *LivePool {
	if at := slices.IndexFunc(c.Pools, func(pool LivePool) bool { return pool.Name == name }); at >= 0 {
		return &c.Pools[at]
	}
	return nil
}

const poolsPath = "/spec/rkeConfig/machinePools/"

func clusterPatch(id wire.ID) call {
	return call{verb: verbPatch, resource: clusterResource, kind: "Cluster", namespace: id.Namespace, name: id.Name}
}

// Cluster reads one provisioning cluster. It takes only the right to list them, so that what came of an
// edit can still be learned when the right to edit has been withdrawn.
func (c *Client) Cluster(ctx context.Context, id wire.ID) (*LiveCluster, error) {
	about := c.clusters(id.Namespace).about
	found, _, err := collection[*LiveCluster]{client: c, about: about, decode: decodeLiveCluster, only: id.Name}.list(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, failure(NotFound, "Rancher has no Cluster %s.", id)
	}
	return found[0], nil
}

func decodeLiveCluster(about call, raw *item) (*LiveCluster, error) {
	var spec clusterSpec
	var whole struct {
		RKEConfig struct {
			MachinePools []json.RawMessage `json:"machinePools"`
		} `json:"rkeConfig"`
	}
	if err := cmp.Or(raw.check(about), raw.read(about, "spec", &spec), raw.read(about, "spec", &whole)); err != nil {
		return nil, err
	}
	meta, id := &raw.Metadata, wire.ID{Namespace: about.namespace, Name: raw.Metadata.Name}
	live := &LiveCluster{ID: id, UID: meta.UID, ResourceVersion: meta.ResourceVersion, Labels: meta.Labels, Terminating: meta.DeletionTimestamp != nil, Credential: spec.Credential}
	switch {
	case meta.Annotations["objectset.rio.cattle.io/id"] != "":
		live.Manager = "Fleet"
	case meta.Annotations["meta.helm.sh/release-name"] != "", meta.Labels["app.kubernetes.io/managed-by"] == "Helm":
		live.Manager = "Helm"
	}
	for i, pool := range spec.RKEConfig.MachinePools {
		live.Pools = append(live.Pools, LivePool{
			Name: pool.Name, Config: pool.Config.Name, ConfigKind: pool.Config.Kind, Credential: pool.Credential, Machines: pool.machines(),
			Roles: pool.roles(), Autoscaled: pool.AutoscalingMaxSize > 0, Paused: pool.Paused,
			AddedBy: pool.Annotations[addedBy], PausedBy: pool.Annotations[pausedBy], Entry: whole.RKEConfig.MachinePools[i],
			Path: poolsPath + strconv.Itoa(i), annotations: pool.Annotations,
		})
	}
	return live, nil
}

// PoolOp is an operation of a JSON patch. A merge patch would send every other pool back too.
type PoolOp struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitzero"`
}

// EditPools fails with Conflict unless Rancher still holds exactly live.
func (c *Client) EditPools(ctx context.Context, live *LiveCluster, ops []PoolOp) error {
	guard := PoolOp{"replace", "/metadata/resourceVersion", live.ResourceVersion}
	about := clusterPatch(live.ID)
	_, err := c.send(ctx, about, withBody(string(types.JSONPatchType), append([]PoolOp{guard}, ops...)))
	if ReasonOf(err) != Refused {
		return err
	}
	// A patch that no longer fits is refused before its version is compared.
	if now, err := c.Cluster(ctx, live.ID); err != nil || now.ResourceVersion != live.ResourceVersion {
		return cmp.Or[error](err, conflict(about))
	}
	return err
}

// MayEdit fails with Forbidden if the token may not change the cluster. It changes nothing.
func (c *Client) MayEdit(ctx context.Context, id wire.ID) error {
	_, err := c.send(ctx, clusterPatch(id), func(request *rest.Request) {
		withBody(string(types.JSONPatchType), []PoolOp{})(request.Param("dryRun", "All"))
	})
	return err
}

// NewPool gives the entry of a worker pool that drains before it deletes. Rancher adds the driver's schema.
func NewPool(asked wire.PoolRequest, configKind, credential string) json.RawMessage {
	entry, _ := fastjson.Marshal(struct { // strings and numbers always encode
		Name       string            `json:"name"`
		Quantity   *int              `json:"quantity"`
		Worker     bool              `json:"workerRole"`
		Drains     bool              `json:"drainBeforeDelete"`
		Config     map[string]string `json:"machineConfigRef"`
		Credential string            `json:"cloudCredentialSecretName,omitempty"`
		Labels     map[string]string `json:"labels,omitempty"`
		Taints     []wire.Taint      `json:"taints,omitempty"`
	}{asked.Pool, asked.Machines, true, true, map[string]string{"kind": configKind, "name": asked.Config}, credential, asked.Labels, asked.Taints})
	return entry
}

// Add appends an entry, marked as the work of by.
func (c *LiveCluster) Add(entry json.RawMessage, by string) []PoolOp {
	var decoded machinePool
	_ = fastjson.Unmarshal(entry, &decoded) // it is NewPool's, or has been read before
	added := LivePool{Path: poolsPath + strconv.Itoa(len(c.Pools)), annotations: decoded.Annotations}
	ops := []PoolOp{{"add", poolsPath + "-", entry}}
	// The entry of a removed pool may have been read while a step held it.
	if decoded.Paused && added.annotations[pausedBy] != "" {
		ops = append(ops, PoolOp{Op: "remove", Path: added.Path + "/paused"})
	}
	delete(added.annotations, pausedBy)
	return append(ops, added.mark(addedBy, by))
}

// Scale sets the pool's number of machines.
func (p *LivePool) Scale(machines int) []PoolOp {
	return []PoolOp{{"add", p.Path + "/quantity", &machines}}
}

// Remove takes the pool away, and with it all its machines at once.
func (p *LivePool) Remove() []PoolOp { return []PoolOp{{Op: "remove", Path: p.Path}} }

// Pause keeps the pool from going on with a roll, as the work of by.
func (p *LivePool) Pause(by string) []PoolOp {
	return []PoolOp{{"add", p.Path + "/paused", true}, p.mark(pausedBy, by)}
}

// Unpause takes back Pause.
func (p *LivePool) Unpause() []PoolOp {
	if !p.Paused {
		return []PoolOp{p.Disown()}
	}
	return []PoolOp{{Op: "remove", Path: p.Path + "/paused"}, p.Disown()}
}

// Disown takes the mark off Paddock's pause, which makes it like anyone's.
func (p *LivePool) Disown() PoolOp {
	unmark := PoolOp{Op: "remove", Path: p.Path + annotationsPath}
	if len(p.annotations) > 1 {
		unmark.Path += "/" + strings.ReplaceAll(pausedBy, "/", "~1")
	}
	return unmark
}

const annotationsPath = "/machineDeploymentAnnotations"

func (p *LivePool) mark(key, by string) PoolOp {
	annotations := map[string]string{}
	maps.Copy(annotations, p.annotations)
	annotations[key] = by
	return PoolOp{"add", p.Path + annotationsPath, annotations}
}
