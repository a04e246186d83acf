package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

var stagingThenProd = []object{{"name": "staging", "clusterSelector": "env=staging"}, {"name": "prod", "clusterSelector": "env=prod", "gate": "manual"}}

func TestAChangeGoesWaveByWaveOnceItIsApproved(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		e := estateOn(t, databaseURL)
		e.cluster("a", "prod", controlPool, workerPool(2))
		e.cluster("b", "staging", controlPool, workerPool(4))
		e.cluster("c", "staging", workerPool(1))
		spare := ec2("spare", nil)
		spare["labels"] = object{"image": "ubuntu"}
		e.configs["spare"] = e.Create(spare)
		dev, proposal := e.token("dev", wire.RoleEditor, namespace), newImage("ami-2", object{"waves": stagingThenProd})

		reviewed := changeIn(dev.Do("POST", "/changes?dryRun=true", proposal).Want(200))
		var order []string
		for _, step := range reviewed.Preview {
			order = append(order, step.Wave+" "+step.Config)
		}
		id := func(key string) string { return e.configs[key].ID }
		equal(t, "the order", order, []string{
			"staging " + id("c/workers"), "staging " + id("b/workers"), "staging " + id("b/control"), "prod " + id("a/workers"), "prod " + id("a/control"), "unused " + id("spare"),
		})
		dev.Do("POST", "/changes?allowRollout=true", proposal).Refused(403, wire.CodeForbidden)
		change := changeIn(dev.Do("POST", "/changes?planDigest="+reviewed.Plan.Digest, proposal).Want(201))
		equal(t, "the proposal", []any{change.State, change.ProposedBy, change.Plan.Machines, e.Get(e.configs["c/workers"]).Generation}, []any{wire.ChangeProposed, "dev", 13, int64(1)})
		equal(t, "a repeat", changeIn(dev.Do("POST", "/changes", proposal).Want(200)).ID, change.ID)
		dev.Do("POST", "/changes/"+change.ID+"/approve", nil).Refused(403, wire.CodeForbidden)

		e.command(change, "approve")
		gated := changeIn(e.Do("GET", "/changes/"+change.ID+"?wait=60s", nil).Want(200))
		equal(t, "the change at its gate", []any{gated.State, gated.WaitsFor, gated.Steps.Succeeded, e.ami("a/workers")}, []any{wire.ChangePaused, wire.WaitsForGate, 3, "ami-1"})
		e.command(change, "resume")
		e.ends(change, wire.ChangeSucceeded)

		steps := e.steps(change)
		for i := 1; i < len(steps); i++ { // each is behind the canary, its own cluster or an earlier wave
			equal(t, fmt.Sprint("that step ", i+1, " began after the one before had ended"), steps[i].StartedAt.Before(steps[i-1].EndedAt), false)
		}
		for key := range e.configs {
			equal(t, "the ami of "+key, e.ami(key), "ami-2")
		}
		equal(t, "the rolls of a pool", []any{e.truth("b/workers").Rolls, e.truth("b/workers").Settled}, []any{1, true})
		equal(t, "the events", e.changeEvents(change), []wire.EventType{
			wire.EventChangeProposed, wire.EventChangeApproved, wire.EventChangePaused, wire.EventChangeResumed, wire.EventChangeSucceeded,
		})
		write := apptest.Decode[wire.List[wire.Event]](e.Do("GET", "/events?consented=true&name="+e.configs["c/workers"].Name, nil).Want(200)).Items[0]
		equal(t, "a step's event", []any{write.Change, write.Actor.Name, write.Approvers}, []any{change.ID, "dev", []string{"admin"}})

		stale := ec2("c-workers", nil)
		e.Do("POST", "/apply?allowRollout=true", stale).Refused(409, wire.CodeFieldConflict, "ami")
		dev.Do("POST", "/changes", proposal).Refused(422, wire.CodeInvalid, "nothing to change")
	})
}

func TestABadImageCostsNoRunningMachine(t *testing.T) {
	for outcome, says := range map[sandbox.Outcome]string{sandbox.Refuse: "InvalidAMIID.NotFound", sandbox.Hang: "no progress"} {
		t.Run(string(outcome), func(t *testing.T) {
			e := startEstate(t)
			e.cluster("a", "prod", controlPool, workerPool(3))
			e.cluster("b", "prod", workerPool(4))
			e.rancher.SetCloud(sandbox.CloudRule{Field: "ami", Value: "ami-bad", Outcome: outcome, Message: "InvalidAMIID.NotFound"})
			running := e.truth("a/workers").Running

			change := e.run(newImage("ami-bad", nil))
			if outcome == sandbox.Hang {
				sandboxtest.AwaitPool(t, e.rancher, namespace, "a", "workers", func(truth sandbox.Truth) bool { return len(truth.Machines) == 4 })
				e.awaitChange(change, "to pass its deadline", func(now *wire.StagedChange) bool {
					if now.State == wire.ChangeRunning {
						e.clock.Advance(time.Minute)
					}
					return now.State == wire.ChangeHalted
				})
			}
			halted := e.ends(change, wire.ChangeHalted)
			if !strings.Contains(strings.ToLower(halted.Message), strings.ToLower(says)) {
				t.Errorf("the change says %q, want %q", halted.Message, says)
			}
			equal(t, "the steps", e.states(change), []wire.StepState{wire.StepUndone, wire.StepWaiting, wire.StepWaiting})
			equal(t, "the canary's pool", []any{e.truth("a/workers").Running, e.ami("a/workers")}, []any{running, "ami-1"})
			equal(t, "the rolls elsewhere", e.truth("a/control").Rolls+e.truth("b/workers").Rolls, 0)
			e.Do("POST", "/changes/"+change.ID+"/resume", nil).Refused(409, wire.CodeWrongState, "Retry or skip")

			e.rancher.SetCloud()
			e.command(change, "steps/1/retry")
			e.ends(change, wire.ChangeSucceeded)
			equal(t, "the ami after a retry", e.ami("a/workers"), "ami-bad")
		})
	}
}

func TestAnImageThatSickensIsCaughtByTheSoak(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(1))
	e.cluster("b", "prod", workerPool(2))
	e.rancher.SetCloud(sandbox.CloudRule{Field: "ami", Value: "ami-bad", Outcome: sandbox.Sicken})
	change := e.run(newImage("ami-bad", object{"soak": "5m", "holdCanary": false}))
	halted := e.ends(change, wire.ChangeHalted)
	equal(t, "the steps", e.states(change), []wire.StepState{wire.StepUndone, wire.StepWaiting})
	equal(t, "the message, the ami and the other pool", []any{strings.Contains(halted.Message, "unhealthy"), e.ami("a/workers"), e.truth("b/workers").Rolls}, []any{true, "ami-1", 0})
}

func TestAHaltedChangeCanBeTakenBack(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(2))
	e.rancher.SetCloud(sandbox.CloudRule{Field: "ami", Value: "ami-bad", Outcome: sandbox.Refuse})
	running := e.truth("a/workers").Running
	change := e.run(newImage("ami-bad", object{"onFailure": "halt"}))
	e.ends(change, wire.ChangeHalted)
	equal(t, "the step and the ami", []any{e.states(change)[0], e.ami("a/workers")}, []any{wire.StepFailed, "ami-bad"})

	other := changeIn(e.Do("POST", "/changes", newImage("ami-3", nil)).Want(201))
	e.Do("POST", "/changes/"+other.ID+"/approve", nil).Refused(409, wire.CodeChangeConflict, change.ID)
	undo := changeIn(e.Do("POST", "/changes/"+change.ID+"/undo", nil).Want(201))
	equal(t, "the undo", []any{undo.State, undo.Undoes}, []any{wire.ChangeProposed, change.ID})
	e.command(undo, "approve")
	e.ends(undo, wire.ChangeSucceeded)
	e.ends(change, wire.ChangeCancelled)
	equal(t, "the pool", []any{e.truth("a/workers").Running, e.ami("a/workers")}, []any{running, "ami-1"})
}

func TestAStaleStepIsNotWrittenAndABlockedOneWaits(t *testing.T) {
	e := startEstate(t)
	for i, name := range []string{"edited", "suspended", "sick", "fine"} {
		e.cluster(name, "prod", workerPool(i+1))
	}
	change := changeIn(e.Do("POST", "/changes", newImage("ami-2", nil)).Want(201))
	e.patch(e.configs["edited/workers"], "&allowRollout=true&waitFor=machines", ec2Patch(object{"rootSize": 50}))
	e.patch(e.configs["suspended/workers"], "", object{"suspended": true})
	sick := e.truth("sick/workers").Running[0]
	e.ok(e.rancher.SetNodeHealth(namespace, sick, sandbox.NodeSick))
	e.Await(e.configs["sick/workers"], "to be Degraded", func(now *wire.MachineConfig) bool { return now.Status.Machines.Health == wire.HealthDegraded })

	e.command(change, "approve")
	e.awaitChange(change, "to have done what it can", func(now *wire.StagedChange) bool { return now.Steps.Succeeded == 1 && now.Steps.UnderWay() == 0 })
	steps := e.steps(change)
	equal(t, "the steps", []any{steps[0].State, steps[1].WaitsFor, steps[2].WaitsFor}, []any{wire.StepStale, wire.WaitsForResume, wire.WaitsForHealth})

	e.patch(e.configs["suspended/workers"], "", object{"suspended": false})
	e.ok(e.rancher.SetNodeHealth(namespace, sick, sandbox.NodeWell))
	equal(t, "the steps that succeeded", e.ends(change, wire.ChangeHalted).Steps.Succeeded, 3)
	equal(t, "the stale config's ami", e.ami("edited/workers"), "ami-1")
	equal(t, "the change once it is skipped", e.command(change, "steps/1/skip").State, wire.ChangeSucceeded)
}

func TestAValueThatAFrozenSchemaDropsProvesNothing(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", sandbox.Pool{Name: "workers", Machines: 1, FrozenFields: []string{"region", "zone"}})
	e.cluster("b", "prod", workerPool(2))
	change := e.ends(e.run(newImage("ami-2", nil)), wire.ChangeSucceeded)
	steps := e.steps(change)
	equal(t, "the canary, and the other's warning", []any{steps[0].Config, steps[1].Warnings[len(steps[1].Warnings)-1].Code}, []any{e.configs["b/workers"].ID, wire.CodeFrozenSchema})
	equal(t, "whether the step says so, and the rolls", []any{strings.Contains(steps[1].Message, "reach no machine"), e.truth("a/workers").Rolls}, []any{true, 0})
}

func TestNoClockRunsWhileRancherIsAway(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(1))
	change := e.run(newImage("ami-2", object{"soak": "5m"}))
	e.awaitChange(change, "to soak", func(now *wire.StagedChange) bool { return now.Steps.Soaking == 1 })
	stepWaitsFor := func(what wire.WaitsFor) {
		testenv.Eventually(t, "the step to wait for "+string(what), func() bool { return e.steps(change)[0].WaitsFor == what })
	}
	end := e.outage()
	stepWaitsFor(wire.WaitsForSight)
	e.clock.Advance(2 * time.Hour)
	end()
	stepWaitsFor(wire.WaitsForSoak)
	e.clock.Advance(5 * time.Minute)
	e.ends(change, wire.ChangeSucceeded)
}

func TestARuleBindsEveryWayOfReplacingMachines(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(1))
	e.cluster("b", "staging", workerPool(1))
	prod, opens := e.configs["a/workers"], e.clock.Now().UTC().Add(3*time.Hour).Truncate(time.Minute)
	e.patch(prod, "", object{"driftPolicy": "enforce"})
	window := object{"start": opens.Format("15:04"), "duration": "1h", "timeZone": "UTC"}
	e.Do("PUT", "/rollout-rules/prod", object{"clusterSelector": "env=prod", "approvals": 1, "windows": []object{window}}).Want(200)
	equal(t, "the next opening", apptest.Decode[wire.List[wire.Opening]](e.Do("GET", "/rollout-rules/prod/openings", nil).Want(200)).Items[0].From, opens)

	ops, bigger := e.token("ops", wire.RoleOperator, namespace), ec2Patch(object{"rootSize": 50})
	ops.Do("PATCH", apptest.Path(prod)+"?allowRollout=true", bigger).Refused(409, wire.CodeChangeRequired, "prod")
	ops.Do("PATCH", apptest.Path(prod)+"?allowRollout=true&breakGlass=outage", bigger).Refused(403, wire.CodeForbidden)
	ops.Do("PATCH", apptest.Path(e.configs["b/workers"])+"?allowRollout=true&wait=60s&waitFor=machines", bigger).Want(200)
	e.patch(prod, "&allowRollout=true&breakGlass=disk+full&waitFor=machines", bigger)
	equal(t, "the audited reason", apptest.Decode[wire.List[wire.Event]](e.Do("GET", "/events?consented=true", nil)).Items[0].BreakGlass, "disk full")

	e.outsideEdit(prod, object{"rootSize": "60"})
	e.AwaitState(prod, wire.StateDrifted, "")
	wantState(t, e.act(prod, "sync"), wire.StateDrifted)
	e.clock.Advance(3 * time.Hour)
	e.awaitLive(prod, "rootSize", "50")
	e.AwaitState(prod, wire.StateReady, "")
	e.clock.Advance(2 * time.Hour)

	change := changeIn(ops.Do("POST", "/changes?allowRollout=true", newImage("ami-2", nil)).Want(201))
	again := changeIn(e.token("ops", wire.RoleOperator, namespace).Do("POST", "/changes/"+change.ID+"/approve", nil).Want(200))
	equal(t, "the change with its proposer's approvals", []any{again.State, again.ApprovalsNeeded}, []any{wire.ChangeProposed, 1})
	e.command(change, "approve")
	e.awaitChange(change, "to have done staging", func(now *wire.StagedChange) bool {
		return now.Steps.Succeeded == 1 && now.WaitsFor == wire.WaitsForWindow
	})
	equal(t, "when it goes on, and the ami", []any{e.waitsFor(change, wire.WaitsForWindow).WaitsUntil, e.ami("a/workers")}, []any{opens.Add(24 * time.Hour), "ami-1"})
	e.clock.Advance(22 * time.Hour)
	e.ends(change, wire.ChangeSucceeded)
}

func TestAProposalLapses(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(1))
	change := changeIn(e.Do("POST", "/changes", newImage("ami-2", nil)).Want(201))
	e.clock.Advance(7 * 24 * time.Hour)
	e.Do("POST", "/changes/"+change.ID+"/approve", nil).Refused(409, wire.CodeWrongState)
	e.ends(change, wire.ChangeCancelled)
}

func TestABadProposalStoresNothing(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(1))
	with := func(key string, value any) object {
		proposal := newImage("ami-2", nil)
		proposal[key] = value
		return proposal
	}
	waves := func(selectors ...string) object {
		var waves []object
		for i, selector := range selectors {
			waves = append(waves, object{"name": fmt.Sprint("w", i), "clusterSelector": selector})
		}
		return with("strategy", object{"waves": waves})
	}
	for pointer, proposal := range map[string]object{
		"/title":                            with("title", " "),
		"/select":                           with("select", object{}),
		"/select No config":                 with("select", object{"labelSelector": "image=other"}),
		"/select/labelSelector":             with("select", object{"labelSelector": "a in"}),
		"/select/role":                      with("select", object{"role": "workers"}),
		"/patch/amazonec2Config/zone":       with("patch", ec2Patch(object{"zone": "eu-west-1b"})),
		"cannot set suspended":              with("patch", object{"suspended": true}),
		"/documents":                        with("documents", []object{ec2("b", nil)}),
		"/notBefore":                        with("notBefore", "Saturday"),
		"/strategy/soak":                    with("strategy", object{"soak": "5"}),
		"/strategy/maxConcurrent":           with("strategy", object{"maxConcurrent": 0}),
		"/strategy/waves/0/clusterSelector": waves("env=stagin"),
		"/strategy/waves/1/clusterSelector": waves("env", "env=prod"),
	} {
		e.Do("POST", "/changes?allowRollout=true", proposal).Refused(422, wire.CodeInvalid, pointer)
	}
	for name, day := range map[string]string{"weekend": "Sat", "weekday": "Tue"} {
		e.Do("PUT", "/rollout-rules/"+name, object{"windows": []object{{"days": []string{day}, "start": "02:00", "duration": "4h", "timeZone": "Europe/Oslo"}}}).Want(200)
	}
	e.Do("POST", "/changes", newImage("ami-2", nil)).Refused(422, wire.CodeInvalid, "no opening")
	e.Do("PUT", "/rollout-rules/bad", object{"windows": []object{{"start": "02:00", "duration": "4h", "timeZone": "Oslo"}}}).Refused(422, wire.CodeInvalid, "/windows/0/timeZone")
	equal(t, "the changes", len(apptest.Decode[wire.List[wire.StagedChange]](e.Do("GET", "/changes", nil).Want(200)).Items), 0)
}

func TestAChangeOfMoreThanTenThousandConfigsIsRefused(t *testing.T) {
	t.Parallel()
	server := apptest.Start(t, apptest.Settings(t, "", nil))
	var file strings.Builder
	for i := range document.MaxDocuments {
		fmt.Fprintf(&file, "---\n{generateName: n%d, digitaloceanConfig: {}}\n", i)
	}
	server.Do("POST", "/apply", file.String()).Want(200)
	server.Do("POST", "/machine-configs", `{generateName: more, digitaloceanConfig: {}}`).Want(201)
	server.Do("POST", "/changes", `{title: All, select: {driver: digitalocean}, patch: {labels: {a: b}}}`).Refused(413, wire.CodeTooLarge, "more than 10000")
	equal(t, "changes", apptest.Decode[wire.List[wire.StagedChange]](server.Do("GET", "/changes", nil)).Items, []wire.StagedChange{})
}

func TestAChangeOfDocumentsKeepsItsSecretsAndItsNamespace(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(1))
	const secret = "planted-secret-0123456789"
	keys := object{"accessKey": "AKIAIOSFODNN7EXAMPLE", "secretKey": secret}
	proposal := object{"title": "Keys", "strategy": object{"soak": "0s"}, "documents": []object{ec2("a-workers", keys), ec2("new", keys)}}
	first := e.Do("POST", "/changes?allowRollout=true", proposal, "Idempotency-Key", "once").Want(201)
	change := e.ends(changeIn(first), wire.ChangeSucceeded)
	equal(t, "a repeat", changeIn(e.Do("POST", "/changes?allowRollout=true", proposal, "Idempotency-Key", "once").Want(201)).ID, change.ID)
	equal(t, "the configs, and the secret in Rancher", []any{len(e.list("state=Ready")), e.live(e.configs["a/workers"])["secretKey"]}, []any{2, secret})

	said := string(first.Body) + e.Log.String()
	for _, path := range []string{"/changes", "/changes/" + change.ID, "/changes/" + change.ID + "/steps", "/events"} {
		said += string(e.Do("GET", path, nil).Want(200).Body)
	}
	files, _ := filepath.Glob(filepath.Join(e.Settings.DataDir, "*.db*"))
	for _, file := range files {
		content, err := os.ReadFile(file)
		e.ok(err)
		said += string(content)
	}
	equal(t, "whether there are database files, and the secret shows", []bool{len(files) > 0, strings.Contains(said, secret)}, []bool{true, false})

	stranger := e.token("stranger", wire.RoleOperator, "team-a")
	stranger.Do("GET", "/changes/"+change.ID, nil).Refused(404, wire.CodeNotFound)
	stranger.Do("POST", "/changes/"+change.ID+"/undo", nil).Refused(404, wire.CodeNotFound)
	for _, path := range []string{"/changes", "/events"} {
		equal(t, "whether a stranger sees it in "+path, strings.Contains(string(stranger.Do("GET", path, nil).Want(200).Body), change.ID), false)
	}
}

func TestAPolicyJudgesAStepAsItJudgedTheProposal(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(1))
	e.Do("PUT", "/policies/pipelines", object{"expression": `caller.entrance == "api"`}).Want(200)
	e.ends(e.run(newImage("ami-2", nil)), wire.ChangeSucceeded)
}

func TestOnlyAnAdminsChangeMovesALock(t *testing.T) {
	e := startEstate(t)
	e.Do("PUT", "/presets/standard", object{"config": ec2Patch(ec2("", nil)["amazonec2Config"].(object)), "locked": []string{"ami"}}).Want(200)
	config := e.Create(object{"generateName": "a", "preset": "standard", "labels": object{"image": "ubuntu"}})
	e.token("ops", wire.RoleOperator, namespace).Do("POST", "/changes", newImage("ami-2", nil)).Refused(422, wire.CodeInvalid, "locked", config.ID)
	e.ends(e.run(newImage("ami-2", nil)), wire.ChangeSucceeded)
	equal(t, "the ami", e.live(config)["ami"], "ami-2")
	e.Do("PATCH", apptest.Path(config), ec2Patch(object{"ami": "ami-1"})).Refused(422, wire.CodeInvalid, "locked")
	kept := e.Do("PUT", apptest.Path(config), object{"preset": "standard", "labels": object{"image": "ubuntu"}}).Want(200).Config()
	equal(t, "what the first request now does", kept.Plan.Action, wire.ActionNone)
}
