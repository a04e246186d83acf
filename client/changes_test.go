package client_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
)

func resizing(cluster, size string) wire.ChangeRequest {
	return wire.ChangeRequest{Title: "Resize", Select: &wire.Select{Cluster: cluster}, Patch: resize(size), Strategy: &wire.Strategy{Soak: "0s"}}
}

func tourChanges(t *testing.T, w *world) {
	ctx, really := t.Context(), client.ChangeOptions{}
	w.running("shop")
	state := func(change *wire.StagedChange, err error) wire.ChangeState { return must(change, err)(t).State }

	planned := must(w.ProposeChange(ctx, resizing("shop", "c-32"), client.ProposalOptions{DryRun: true}))(t)
	equal(t, "the machines of the first step", planned.Preview[0].Pools[0].Machines, 2)
	_, err := w.ProposeChange(ctx, resizing("shop", "c-16"), client.ProposalOptions{PlanDigest: planned.Plan.Digest})
	equal(t, "another plan's code", failsWith[*client.Error](t, err).Code, wire.CodePlanChanged)
	id := must(w.ProposeChange(ctx, resizing("shop", "c-32"), client.ProposalOptions{PlanDigest: planned.Plan.Digest}))(t).ID
	equal(t, "a dry approval", state(w.ApproveChange(ctx, id, client.ChangeOptions{DryRun: true})), wire.ChangeRunning)
	equal(t, "the proposal", must(w.Changes(wire.DefaultNamespace, wire.ChangeProposed, wire.ChangePaused).Take(ctx, "", 0))(t).Items[0].ID, id)

	w.rancher.SetCloud(sandbox.CloudRule{Field: "size", Value: "c-32", Outcome: sandbox.Refuse, Message: "This size is sold out"})
	must(w.ApproveChange(ctx, id, really))(t)
	_, err = w.AwaitChange(ctx, id, nil)
	if stopped := failsWith[*client.StoppedError](t, err); !strings.Contains(stopped.Error(), "This size is sold out") {
		t.Errorf("the error lacks the cloud's words: %v", stopped)
	}
	equal(t, "the undone steps", len(must(w.Steps(id, wire.StepUndone).Take(ctx, "", 0))(t).Items), 1)

	w.rancher.SetCloud()
	must(w.PauseChange(ctx, id, really))(t)
	equal(t, "the state after a retry", state(w.RetryStep(ctx, id, 1, really)), wire.ChangePaused)
	equal(t, "a dry skip", must(w.SkipStep(ctx, id, 1, client.ChangeOptions{DryRun: true}))(t).Steps.Skipped, 1)
	equal(t, "the resumed state", state(w.ResumeChange(ctx, id, really)), wire.ChangeRunning)
	equal(t, "the last state", state(w.AwaitChange(ctx, id, nil)), wire.ChangeSucceeded)

	undo := must(w.UndoChange(ctx, id, client.ProposalOptions{}))(t)
	equal(t, "what is undone", undo.Undoes, id)
	equal(t, "the message", must(w.CancelChange(ctx, undo.ID, "It works", really))(t).Message, "Cancelled by admin. It works.")

	nightly := wire.RolloutRule{Windows: []wire.Window{{Start: "02:00", Duration: "4h", TimeZone: "UTC"}}}
	tourCollection(t, w.RolloutRules(), "nightly", wire.RolloutRuleEntry{RolloutRule: nightly}, func(rule wire.RolloutRuleEntry) {
		equal(t, "the hour of an opening", must(w.Openings(ctx, rule.Name))(t)[1].From.UTC().Hour(), 2)
	})
}

func TestAwaitChangeOutlastsAServerThatIsAway(t *testing.T) {
	w := start(t)
	request := resizing("", "c-4")
	request.Select.Name = w.create("web").Name
	id := must(w.ProposeChange(t.Context(), request, client.ProposalOptions{}))(t).ID

	looks, troubles := 0, 0
	change, err := w.another(client.WithRetries(0)).AwaitChange(t.Context(), id, func(_ *wire.StagedChange, trouble error) {
		if looks++; looks == 1 {
			w.next(answer(http.StatusBadGateway, ""))
		} else if trouble != nil {
			troubles++
			must(w.ApproveChange(t.Context(), id, client.ChangeOptions{}))(t)
		}
	})
	equal(t, "the state and the troubles", []any{must(change, err)(t).State, troubles}, []any{wire.ChangeSucceeded, 1})
}
