package observer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/credential"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// clusterCase joins one cluster's objects with its configs' records into each pool's Evidence. It does no I/O.
type clusterCase struct {
	*snapshot
	namespace string
	catalog   *drivers.Catalog
	configs   map[wire.ID]*machineconfig.Config
	resources *core.Resources
	digest    func([]byte) string
	now       time.Time

	// These are made when they are first needed.
	unpacked map[rancher.Packed]drivers.Values
	scrubber *rancher.Scrubber
}

func (c *clusterCase) judge(stored []fleet.Record) *verdict {
	v, blocked := &verdict{configs: map[wire.ID]*machineconfig.Config{}}, c.blocked()
	before := map[string]fleet.Record{}
	for _, record := range stored {
		before[record.Pool.Pool] = record
	}
	judged := map[string]bool{}
	for _, pool := range c.spec.Pools {
		if judged[pool.Name] { // through 2.11, Rancher takes a name twice
			continue
		}
		id := wire.ID{Namespace: c.namespace, Name: pool.Config}
		judged[pool.Name], v.configs[id] = true, c.configs[id]
		e := c.evidence(pool, blocked)
		c.addConfig(e)
		v.add(before[pool.Name], fleet.Judge(before[pool.Name].Pool, e, c.now), c.now)
	}
	for _, record := range stored {
		switch pool := record.Pool; {
		case judged[pool.Pool]:
		case pool.ClusterUID == c.spec.UID && (len(c.machines[pool.Pool]) > 0 || c.deployments[pool.Pool] != nil) && c.catalog.ByKind(pool.ConfigKind) != nil:
			going := rancher.PoolSpec{Name: pool.Pool, Shape: pool.Shape}
			going.Removed, going.Quantity = true, 0
			v.add(record, fleet.Judge(pool, c.evidence(going, blocked), c.now), c.now)
		default:
			v.Removed = append(v.Removed, record)
		}
	}
	return v
}

func refOf(shape fleet.Shape) machineconfig.Ref {
	return machineconfig.Ref{Kind: shape.ConfigKind, Name: shape.Config}
}

// recordOf gives nil for a config that Paddock does not manage.
func (c *clusterCase) recordOf(shape fleet.Shape) *machineconfig.Config {
	config, driver := c.configs[wire.ID{Namespace: c.namespace, Name: shape.Config}], c.catalog.ByKind(shape.ConfigKind)
	if config == nil || driver == nil || config.Driver != driver.Name {
		return nil
	}
	return config
}

// blocked says why Rancher cannot render the cluster. It finds a config's faults before Rancher has reported them.
func (c *clusterCase) blocked() fleet.Cause {
	for _, pool := range c.spec.Pools {
		source, config := c.sources[refOf(pool.Shape)], c.recordOf(pool.Shape)
		switch {
		case c.unseen[pool.ConfigKind].Reason != "":
		case source != nil && source.Owner != "" && source.Owner != c.name:
			return fleet.Cause{Reason: wire.ReasonOtherOwner, Message: fmt.Sprintf(
				"Rancher cannot render this cluster, because the config %s of its pool %s belongs to %s. Give that pool a config of its own.",
				pool.Config, pool.Name, c.describeCluster(source.Owner))}
		case source == nil && (config == nil || config.Observed.ToCreate() && config.State().Settled()):
			return fleet.Cause{Reason: wire.ReasonRenderFailed, Message: fmt.Sprintf(
				"Rancher cannot render this cluster, because the config %s of its pool %s does not exist. Restore it, or give that pool another.", pool.Config, pool.Name)}
		}
	}
	if c.spec.Unrendered {
		return fleet.Cause{Reason: wire.ReasonRenderFailed, Message: "Rancher cannot render this cluster: " + cmp.Or(c.scrub(c.spec.Why), "it gives no reason.")}
	}
	return fleet.Cause{}
}

// describeCluster names another cluster only if all who may read this one's pools may know of it.
func (c *clusterCase) describeCluster(name string) string {
	if own := c.teams[c.name]; own != "" && own != c.teams[name] {
		return "another cluster"
	}
	return "cluster " + name
}

func (c *clusterCase) evidence(pool rancher.PoolSpec, blocked fleet.Cause) *fleet.Evidence {
	e := &fleet.Evidence{
		ID: wire.PoolID{FleetNamespace: c.namespace, Cluster: c.name, Pool: pool.Name}, Shape: pool.Shape, Driver: c.catalog.ByKind(pool.ConfigKind),
		Unseen: c.unseen[pool.ConfigKind], Blocked: blocked, Updating: c.spec.Updating, Digest: c.digest,
		CredentialChange: credential.HistoryOf(c.resources, pool.Credential).Last,
	}
	if e.Driver != nil {
		e.Shape.Driver = e.Driver.Name
	}
	if deployment := c.deployments[pool.Name]; deployment != nil {
		e.Deployment = &deployment.Deployment
		if template := c.templates[machineconfig.Ref{Kind: pool.ConfigKind, Name: deployment.Template}]; template != nil && deployment.ConfigKind == pool.ConfigKind {
			e.Template = c.unpack(template.Values)
		}
	}
	for _, machine := range c.machines[pool.Name] {
		member := fleet.Member{Machine: machine.Machine}
		member.Message = c.scrub(machine.Message)
		if vm := c.vms[machineconfig.Ref{Kind: machine.ConfigKind, Name: machine.VM}]; vm != nil {
			member.Origin, member.Created = c.originOf(vm, machine.ConfigKind), vm.Created
			if words := cmp.Or(vm.DeleteError, vm.CreateError); words != "" {
				member.Message = c.scrub(words)
			}
		}
		e.Members = append(e.Members, member)
	}
	for _, f := range c.failures {
		if f.vm.Pool == pool.Name {
			e.Failed = append(e.Failed, fleet.FailedVM{
				UID: f.vm.UID, Origin: c.originOf(f.vm, f.kind.driver.Kind),
				Failure: wire.Failure{Time: f.at, Machine: c.machineOf(f.vm), Reason: f.reason, Message: c.scrub(f.words)},
			})
		}
	}
	return e
}

// machineOf names a VM's Machine, whose name it usually shares.
func (c *clusterCase) machineOf(vm *rancher.VM) string {
	if at := slices.IndexFunc(c.machines[vm.Pool], func(m *rancher.Machine) bool { return m.VM == vm.Name }); at >= 0 {
		return c.machines[vm.Pool][at].Name
	}
	return vm.Name
}

func (c *clusterCase) originOf(vm *rancher.VM, configKind string) fleet.Origin {
	return fleet.Origin{Template: vm.Template, Driver: c.catalog.ByKind(configKind), Values: c.unpack(vm.Values)}
}

// addConfig takes the config's values from the watch, or from the record where the reconciler has seen later ones.
func (c *clusterCase) addConfig(e *fleet.Evidence) {
	source, config := c.sources[refOf(e.Shape)], c.recordOf(e.Shape)
	if source != nil {
		e.Held = c.unpack(source.Values)
	}
	e.Wanted = e.Held
	if config == nil {
		return
	}
	if observed := &config.Observed; observed.Exists() && (source == nil || surelyOlder(source.ResourceVersion, observed.ResourceVersion)) {
		e.Held = observed.Seen()
	}
	e.Serial, e.Wanted = config.Serial, maps.Clone(e.Held)
	if e.Held == nil {
		e.Wanted = e.Driver.Effective(config.Spec.Fields())
	}
	for name, value := range config.Incoming(c.now) {
		e.Wanted[name] = machineconfig.Stored(e.Driver, name, value)
	}
}

func surelyOlder(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}

func (c *clusterCase) unpack(packed rancher.Packed) drivers.Values {
	if c.unpacked == nil {
		c.unpacked = map[rancher.Packed]drivers.Values{}
	}
	if c.unpacked[packed] == nil {
		c.unpacked[packed] = packed.Values()
	}
	return c.unpacked[packed]
}

// scrub hides every secret that the cluster's configs hold or have held, and those that Paddock has put in its credentials.
func (c *clusterCase) scrub(words string) string {
	if words == "" {
		return ""
	}
	if c.scrubber == nil {
		c.scrubber = c.newScrubber()
	}
	return c.scrubber.Scrub(words)
}

func (c *clusterCase) newScrubber() *rancher.Scrubber {
	scrubber, added := &rancher.Scrubber{}, map[rancher.Packed]bool{}
	add := func(configKind string, packed rancher.Packed) {
		if !added[packed] {
			added[packed] = true
			scrubber.Add(c.catalog.ByKind(configKind), c.unpack(packed))
		}
	}
	for ref, template := range c.templates {
		add(ref.Kind, template.Values)
	}
	for ref, vm := range c.vms {
		if vm != nil {
			add(ref.Kind, vm.Values)
		}
	}
	for ref, source := range c.sources {
		if source != nil {
			add(ref.Kind, source.Values)
		}
	}
	for _, f := range c.failures {
		add(f.kind.driver.Kind, f.vm.Values)
	}
	masked := map[string]bool{}
	for _, pool := range c.spec.Pools {
		if config := c.recordOf(pool.Shape); config != nil {
			scrubber.Add(c.catalog.ByKind(pool.ConfigKind), config.Spec.Fields())
		}
		if history := credential.HistoryOf(c.resources, pool.Credential); !masked[pool.Credential] {
			masked[pool.Credential] = true
			scrubber.Masks = append(scrubber.Masks, func(text, mask string) string { return history.Hide(text, mask, c.digest) })
		}
	}
	return scrubber
}
