package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

func Example() {
	address, token, stop := exampleServer()
	defer stop()

	ctx := context.Background()
	paddock, err := client.New(address, token)
	if err != nil {
		log.Fatal(err)
	}
	config, err := paddock.CreateConfig(ctx, wire.ConfigRequest{
		GenerateName: "web",
		Block:        "digitaloceanConfig",
		Fields:       wire.Values{"region": wire.Text("ams3"), "monitoring": wire.Flag(true)},
	}, client.WriteOptions{Wait: 5 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	if err := paddock.Await(ctx, []*wire.MachineConfig{config}, client.AwaitOptions{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(config.MachineConfigRef.Kind, config.Status.State)
	// Output: DigitaloceanConfig Ready
}

// A change to a config in use is refused with its plan, and the plan's digest consents to it.
func Example_consent() {
	ctx := context.Background()
	paddock, id, stop := exampleConfigInUse()
	defer stop()

	patch := wire.ConfigPatch{Block: "digitaloceanConfig", Fields: wire.Values{"size": wire.Text("s-4vcpu-8gb")}}
	config, err := paddock.MergePatch(ctx, id, patch, client.WriteOptions{})
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Code == wire.CodeRolloutRequired {
		fmt.Println("This replaces", refusal.Plan.Machines, "machines.")
		config, err = paddock.MergePatch(ctx, id, patch, client.WriteOptions{PlanDigest: refusal.Plan.Digest})
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(config.Fields["size"])
	// Output:
	// This replaces 3 machines.
	// s-4vcpu-8gb
}

func ExampleError() {
	paddock, _, stop := exampleConfigInUse()
	defer stop()

	_, err := paddock.Apply(context.Background(), client.Raw("generateName: db\ndigitaloceanConfig:\n  sise: s-4vcpu-8gb\n"), client.WriteOptions{})
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		for _, fault := range refusal.Faults {
			fmt.Println(fault.Line, fault.Pointer, fault.Code)
		}
	}
	// Output: 3 /digitaloceanConfig/sise unknown-field
}

func ExampleList_All() {
	paddock, _, stop := exampleConfigInUse()
	defer stop()

	for config, err := range paddock.Configs(wire.Filter{Driver: "digitalocean"}).All(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(config.GenerateName, config.Status.UsedBy[0].Key())
	}
	// Output: web prod/workers
}

func ExampleClient_Follow() {
	ctx := context.Background()
	paddock, id, stop := exampleConfigInUse()
	defer stop()

	position, err := paddock.LastSequence(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := paddock.Suspend(ctx, id, client.WriteOptions{}); err != nil {
		log.Fatal(err)
	}
	for event, err := range paddock.Follow(ctx, wire.EventFilter{Type: string(wire.EventUpdated)}, position) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Actor.Name, "changed", event.Changes[0].Field)
		break
	}
	// Output: admin changed suspended
}

func ExampleCollection() {
	paddock, _, stop := exampleConfigInUse()
	defer stop()

	policy, err := paddock.Policies().Put(context.Background(), "regions", wire.Policy{Expression: `fields.region == "ams3"`}, client.AdminOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(policy.Name, policy.Enforcement)
	// Output: regions hard
}
