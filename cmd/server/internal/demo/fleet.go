package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"

	"go.yaml.in/yaml/v3"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/examples"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/machineconfig"
)

// The images that no config has at first.
const (
	brokenImage = "ami-0bad0bad0bad0bad0"
	newerImage  = "ami-0feed0feed0feed00"

	brokenDropletImage = "debian-nightly-x64"
)

// team has a staging and a production cluster, whose configs start from its cloud's example.
type team struct {
	name, driver string
	// os is the configs' label "image". Only EC2 runs ubuntu, so one patch fits all that it selects.
	os      string
	workers int // in production
	fields  sandbox.Object
}

var teams = []team{
	{"ledger", "amazonec2", "ubuntu", 6, nil},
	{"search", "amazonec2", "ubuntu", 5, sandbox.Object{"securityGroups": []string{"search-nodes"}}},
	{"media", "amazonec2", "ubuntu", 4, sandbox.Object{"securityGroups": []string{"media-nodes"}}},
	{"claims", "azure", "debian", 4, sandbox.Object{"image": "debian:debian-12:12-gen2:latest"}},
	{"storefront", "digitalocean", "debian", 5, sandbox.Object{"image": "debian-13-x64"}},
	{"billing", "vsphere", "rocky", 3, sandbox.Object{"cloneFrom": "/Main/vm/templates/rocky-9"}},
}

// credentials has one for each cloud, which its teams share.
var credentials = map[string]sandbox.Credential{
	"amazonec2":    {Name: "AWS production", Driver: "amazonec2", Fields: map[string]string{"accessKey": "AKIAEXAMPLE", "defaultRegion": "eu-west-1"}},
	"azure":        {Name: "Azure claims", Driver: "azure", Fields: map[string]string{"clientId": "rancher-nodes", "environment": "AzurePublicCloud"}},
	"digitalocean": {Name: "DigitalOcean storefront", Driver: "digitalocean"},
	"vsphere":      {Name: "vCenter Main", Driver: "vmwarevsphere", Fields: map[string]string{"vcenter": "vcenter.example.com", "username": "rancher"}},
}

// fleet is the demo's clusters, and their configs by "<cluster>-<pool>".
type fleet struct {
	clusters []sandbox.Cluster
	configs  map[string]*wire.MachineConfig
}

// unmanagedPool has a config that Helm made, which Paddock can adopt.
const unmanagedPool = "media-prod-control"

// createFleet makes the configs. Its clusters are not in Rancher yet.
func createFleet(ctx context.Context, configs *machineconfig.Service, rancher *sandbox.Rancher) (fleet, error) {
	f := fleet{configs: map[string]*wire.MachineConfig{}}
	for _, t := range teams {
		for _, env := range []string{"staging", "prod"} {
			cluster := t.cluster(env)
			cluster.Credential = rancher.AddCredential("cc-"+t.driver, credentials[t.driver])
			for i := range cluster.Pools {
				pool := &cluster.Pools[i]
				name := cluster.Name + "-" + pool.Name
				if name == unmanagedPool {
					if err := createUnmanaged(rancher, pool); err != nil {
						return f, err
					}
					continue
				}
				config, err := t.createConfig(ctx, configs, name, env, pool.Name)
				if err != nil {
					return f, fmt.Errorf("%s: %w", name, err)
				}
				f.configs[name], pool.Kind, pool.ConfigName = config, config.Kind, config.Name
			}
			f.clusters = append(f.clusters, cluster)
		}
	}
	return f, nil
}

func (t team) cluster(env string) sandbox.Cluster {
	workers := t.workers
	if env == "staging" {
		workers = 2
	}
	return sandbox.Cluster{
		Namespace: wire.DefaultNamespace, Name: t.name + "-" + env, Labels: map[string]string{"team": t.name, "env": env},
		Pools: []sandbox.Pool{
			{Name: "control", Machines: 3, Roles: []sandbox.Role{sandbox.Etcd, sandbox.ControlPlane}, Drain: true},
			{Name: "workers", Machines: workers, Drain: true},
		},
	}
}

func (t team) createConfig(ctx context.Context, configs *machineconfig.Service, name, env, pool string) (*wire.MachineConfig, error) {
	example, err := fs.ReadFile(examples.Requests, t.driver+".yaml")
	if err != nil {
		return nil, err
	}
	var request sandbox.Object
	if err := yaml.Unmarshal(example, &request); err != nil {
		return nil, err
	}
	block, _ := request[t.driver+"Config"].(sandbox.Object)
	delete(block, "tags") // they name the example's team
	maps.Copy(block, t.fields)
	request["generateName"] = name
	request["labels"] = map[string]string{"team": t.name, "env": env, "pool": pool, "image": t.os}
	content, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	node, err := document.ReadOne(content)
	if err != nil {
		return nil, err
	}
	return configs.Create(ctx, admin, node, waiting)
}

func createUnmanaged(rancher *sandbox.Rancher, pool *sandbox.Pool) error {
	pool.Kind, pool.ConfigName = "Amazonec2Config", "legacy-control"
	_, err := rancher.Create(pool.Kind, wire.DefaultNamespace, pool.ConfigName, sandbox.Object{
		"region": "eu-west-1", "instanceType": "m5.large", "ami": "ami-00112233445566778",
		"metadata": sandbox.Object{"annotations": sandbox.Object{"meta.helm.sh/release-name": "media"}},
	})
	return err
}
