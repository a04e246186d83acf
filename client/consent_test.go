package client_test

import (
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/sandbox"
)

func TestADigestConsentsToOnePlanAndARefusalKeepsTheNewOne(t *testing.T) {
	w := start(t)
	config := w.server.Use(w.rancher, w.create("web"), "prod", 7)
	shown := must(w.MergePatch(t.Context(), config.ConfigID(), resize("c-2"), client.WriteOptions{DryRun: true}))(t).Plan

	w.server.Use(w.rancher, config, "prod", 70)
	w.server.Await(config, "to have grown", func(now *wire.MachineConfig) bool { return now.Status.UsedBy[0].Machines == 70 })
	_, err := w.MergePatch(t.Context(), config.ConfigID(), resize("c-2"), client.WriteOptions{PlanDigest: shown.Digest})
	refusal := failsWith[*client.Error](t, err)
	equal(t, "the refusal", []any{refusal.Status, refusal.Code, refusal.Plan.Machines}, []any{409, wire.CodePlanChanged, 70})

	stored := must(w.MergePatch(t.Context(), config.ConfigID(), resize("c-2"), client.WriteOptions{PlanDigest: refusal.Plan.Digest}))(t)
	equal(t, "the generation", stored.Generation, 2)
}

func TestAwaitOutlastsTroubleAndTellsOfADeletionThatLapsed(t *testing.T) {
	w := start(t, func(settings *app.Settings) { settings.ConsentTTL = time.Second })
	config := w.create("web")
	w.rancher.SetFault(sandbox.Down)
	deleted := must(w.DeleteConfig(t.Context(), config.ConfigID(), plainly))(t)
	lapses, troubles := time.Now().Add(time.Second), 0

	w.next(answer(502, ""))
	err := w.another(client.WithRetries(0)).Await(t.Context(), []*wire.MachineConfig{deleted}, client.AwaitOptions{
		Progress: func(_ []*wire.MachineConfig, trouble error) {
			if trouble != nil {
				troubles++
			}
			if time.Now().After(lapses) {
				w.rancher.SetFault(sandbox.Healthy)
			}
		},
	})
	equal(t, "whether it was kept", client.Kept(failsWith[*client.StuckError](t, err).Configs[0]), true)
	equal(t, "the troubles reported", troubles, 1)
	must(w.rancher.Get(config.Kind, config.FleetNamespace, config.Name))(t)
}
