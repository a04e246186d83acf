package demo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/examples"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/bind"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/policy"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/machineconfig"
)

var admin = core.Caller{
	Actor:  wire.Actor{Name: "admin", Entrance: "command"},
	Grants: []wire.Grant{{Role: wire.RoleAdmin, FleetNamespace: wire.AllNamespaces}},
}

// seed makes a config for each cloud, two clusters that use some, a drifted one and an unmanaged one.
func seed(ctx context.Context, server *app.App, rancher *sandbox.Rancher) error {
	byDriver, err := createExamples(ctx, server.Configs)
	if err != nil {
		return err
	}
	const namespace = wire.DefaultNamespace
	ec2, vsphere := byDriver["amazonec2"], byDriver["vsphere"]
	_, err = rancher.Create(ec2.Kind, namespace, "legacy-control", sandbox.Object{
		"region": "eu-west-1", "instanceType": "m5.large",
		"metadata": sandbox.Object{"annotations": sandbox.Object{"meta.helm.sh/release-name": "ledger"}},
	})
	if err := errors.Join(err,
		rancher.PutCluster(namespace, "ledger",
			sandbox.Pool{Name: "workers", Kind: ec2.Kind, ConfigName: ec2.Name, Machines: 12},
			sandbox.Pool{Name: "control", Kind: ec2.Kind, ConfigName: "legacy-control", Machines: 3}),
		rancher.PutCluster(namespace, "billing", sandbox.Pool{Name: "control", Kind: vsphere.Kind, ConfigName: vsphere.Name, Machines: 3}),
	); err != nil {
		return err
	}
	if _, err := rancher.Patch(vsphere.Kind, namespace, vsphere.Name, sandbox.Object{"cpuCount": "8"}); err != nil {
		return err
	}
	if err := saveRules(ctx, server.Rules); err != nil {
		return err
	}
	return errors.Join(awaitUse(ctx, server.Configs, ec2, wire.StateReady), awaitUse(ctx, server.Configs, vsphere, wire.StateDrifted))
}

func createExamples(ctx context.Context, configs *machineconfig.Service) (map[string]*wire.MachineConfig, error) {
	files, err := fs.Glob(examples.Requests, "*.yaml")
	if err != nil {
		return nil, err
	}
	byDriver := map[string]*wire.MachineConfig{}
	for _, file := range files {
		request, err := readExample(examples.Requests, file)
		if err != nil {
			return nil, err
		}
		config, err := configs.Create(ctx, admin, request, machineconfig.Options{Wait: wire.MaxWait})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		byDriver[config.Driver] = config
	}
	return byDriver, nil
}

func readExample(files fs.FS, name string) (*document.Node, error) {
	content, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	return document.ReadOne(content)
}

func readRule[T any](name string) (rule T, err error) {
	node, err := readExample(examples.Rules, name)
	if err != nil {
		return rule, err
	}
	return bind.Read[T](node)
}

func saveRules(ctx context.Context, rules *policy.Book) error {
	preset, presetErr := readRule[policy.Preset]("presets/ec2-standard.yaml")
	imdsv2, policyErr := readRule[policy.Policy]("policies/imdsv2.yaml")
	if err := errors.Join(presetErr, policyErr); err != nil {
		return err
	}
	// A first try of the demo should earn a warning at most.
	imdsv2.Enforcement = machineconfig.Advisory
	_, _, presetErr = rules.Presets.Put(ctx, admin, "ec2-standard", preset, false)
	_, _, policyErr = rules.Policies.Put(ctx, admin, "imdsv2", imdsv2, false)
	return errors.Join(presetErr, policyErr)
}

// awaitUse returns once the watches have shown what the simulator was given.
func awaitUse(ctx context.Context, configs *machineconfig.Service, config *wire.MachineConfig, state wire.State) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		now, err := configs.Get(ctx, admin, config.ConfigID())
		if err != nil || len(now.Status.UsedBy) > 0 && now.Status.State == state {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}
