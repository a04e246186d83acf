package observer

import (
	"cmp"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// snapshot is one cluster's objects at one moment. It may be read without the workspace's lock.
type snapshot struct {
	name string
	// spec has no UID if the cluster has gone.
	spec        rancher.Cluster
	unseen      map[string]fleet.Cause // by kind of config
	deployments map[string]*rancher.Deployment
	machines    map[string][]*rancher.Machine // by pool, oldest first
	// These three are found by their kind of config, and their name.
	vms       map[machineconfig.Ref]*rancher.VM
	templates map[machineconfig.Ref]*rancher.Template
	sources   map[machineconfig.Ref]*rancher.Source
	failures  []*failure
	// teams are those of the clusters that name one of its configs, by the cluster's name.
	teams map[string]string
}

func (w *workspace) snapshot(name string) *snapshot {
	s := &snapshot{
		name: name, unseen: map[string]fleet.Cause{}, deployments: map[string]*rancher.Deployment{}, machines: map[string][]*rancher.Machine{},
		vms: map[machineconfig.Ref]*rancher.VM{}, templates: map[machineconfig.Ref]*rancher.Template{}, sources: map[machineconfig.Ref]*rancher.Source{},
	}
	cluster := w.clusters.items[name]
	if cluster == nil || w.machines == nil {
		return s
	}
	s.spec, s.teams = *cluster, map[string]string{}
	w.failures[name] = slices.DeleteFunc(w.failures[name], func(f *failure) bool { return f.recorded && !f.current() })
	s.failures = slices.Clone(w.failures[name])

	for _, pool := range cluster.Pools {
		s.unseen[pool.ConfigKind] = w.unseen(pool.ConfigKind)
		for _, user := range w.clusters.index[pool.Config] {
			s.teams[user.Name] = user.Pools[0].ClusterLabels[wire.TeamLabel]
		}
		if k := w.kinds[pool.ConfigKind]; k != nil {
			s.sources[machineconfig.Ref{Kind: pool.ConfigKind, Name: pool.Config}] = k.sources.items[pool.Config]
			s.addTemplates(k, k.templates.index[configKey(pool.Config)]...)
		}
	}
	for _, k := range w.kinds {
		if k != nil {
			s.addTemplates(k, k.templates.index[name]...)
		}
	}
	for _, deployment := range w.deployments.index[name] {
		s.deployments[deployment.Pool] = deployment
		if k := w.kinds[deployment.ConfigKind]; k != nil && k.templates.items[deployment.Template] != nil {
			s.addTemplates(k, k.templates.items[deployment.Template])
		}
	}
	for _, machine := range w.machines.index[name] {
		s.machines[machine.Pool] = append(s.machines[machine.Pool], machine)
		if k := w.kinds[machine.ConfigKind]; k != nil {
			s.vms[machineconfig.Ref{Kind: machine.ConfigKind, Name: machine.VM}] = k.vms.items[machine.VM]
		}
		if _, asked := s.unseen[machine.ConfigKind]; !asked {
			s.unseen[machine.ConfigKind] = w.unseen(machine.ConfigKind)
		}
	}
	for _, machines := range s.machines {
		slices.SortFunc(machines, func(a, b *rancher.Machine) int {
			return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.Name, b.Name))
		})
	}
	return s
}

func (s *snapshot) addTemplates(k *kind, templates ...*rancher.Template) {
	for _, template := range templates {
		s.templates[machineconfig.Ref{Kind: k.driver.Kind, Name: template.Name}] = template
	}
}
