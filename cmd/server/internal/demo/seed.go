package demo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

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

var waiting = machineconfig.Options{Wait: wire.MaxWait}

// tour names the configs with which a newcomer is invited to start.
type tour struct{ Drifting, Failing configID }

// seed makes the fleet with one drifted config and one unmanaged, a config for each other cloud,
// a preset, a policy, two proposals, and images that the clouds refuse.
func seed(ctx context.Context, server *app.App, rancher *sandbox.Rancher) (tour, error) {
	if err := createExamples(ctx, server.Configs); err != nil {
		return tour{}, err
	}
	f, err := createFleet(ctx, server.Configs, rancher)
	if err != nil {
		return tour{}, err
	}
	if err := errors.Join(rancher.AddClusters(f.clusters...), saveRules(ctx, server.Rules)); err != nil {
		return tour{}, err
	}
	for _, config := range f.configs {
		if err := awaitUse(ctx, server.Configs, config, wire.StateReady); err != nil {
			return tour{}, err
		}
	}
	// Paddock would repair a config that it did not know to be in use.
	if err := drift(ctx, server.Configs, rancher, f.configs["billing-staging-workers"]); err != nil {
		return tour{}, err
	}
	if err := seedChanges(ctx, server, len(f.configs)+1); err != nil { // one pool's config is unmanaged
		return tour{}, err
	}
	rancher.SetCloud(breakage(image{"ami", brokenImage}, sandbox.Refuse), breakage(image{"image", brokenDropletImage}, sandbox.Refuse))
	id := func(name string) configID {
		return configID{f.configs[name].Kind, f.configs[name].FleetNamespace, f.configs[name].Name}
	}
	return tour{Drifting: id("search-staging-workers"), Failing: id("ledger-staging-workers")}, nil
}

// createExamples makes a config for each cloud on which no team runs.
func createExamples(ctx context.Context, configs *machineconfig.Service) error {
	files, err := fs.Glob(examples.Requests, "*.yaml")
	if err != nil {
		return err
	}
	for _, file := range files {
		if slices.ContainsFunc(teams, func(t team) bool { return t.driver+".yaml" == file }) {
			continue
		}
		request, err := readExample(examples.Requests, file)
		if err == nil {
			_, err = configs.Create(ctx, admin, request, waiting)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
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

// drift edits a config in Rancher and hurries the roll through, so that the demo starts at rest.
func drift(ctx context.Context, configs *machineconfig.Service, rancher *sandbox.Rancher, config *wire.MachineConfig) error {
	rancher.SetTimes(sandbox.Times{Render: time.Millisecond, Boot: time.Millisecond})
	if _, err := rancher.Patch(config.Kind, config.FleetNamespace, config.Name, sandbox.Object{"cpuCount": "8"}); err != nil {
		return err
	}
	if err := awaitUse(ctx, configs, config, wire.StateDrifted); err != nil {
		return err
	}
	return await(ctx, "the machines to settle", func() (bool, error) {
		pools, err := rancher.Truths()
		return !slices.ContainsFunc(pools, func(pool sandbox.Truth) bool { return !pool.Settled }), err
	})
}

// awaitUse returns once the watches have shown what the simulator was given.
func awaitUse(ctx context.Context, configs *machineconfig.Service, config *wire.MachineConfig, state wire.State) error {
	return await(ctx, config.Name+" to be in use and "+string(state), func() (bool, error) {
		now, err := configs.Get(ctx, admin, config.ConfigID())
		return err == nil && len(now.Status.UsedBy) > 0 && now.Status.State == state, err
	})
}

func await(ctx context.Context, what string, condition func() (bool, error)) error {
	err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return condition() })
	if err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}
