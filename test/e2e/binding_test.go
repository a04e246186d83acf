package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

func startWithClock(t *testing.T) (*stack, *apptest.Clock) {
	t.Parallel()
	rancher, clock := sandboxtest.Memory(t), &apptest.Clock{}
	settings := apptest.Settings(t, "", rancher)
	settings.Clock = clock.Now
	return &stack{apptest.Start(t, settings), t, rancher}, clock
}

func (s *stack) editor() apptest.Client {
	s.t.Helper()
	request := object{"name": "dev", "grants": []wire.Grant{{Role: wire.RoleEditor, FleetNamespace: namespace}}}
	return s.As(apptest.Decode[struct{ Secret string }](s.Do("POST", "/tokens", request).Want(201)).Secret)
}

// outage takes Rancher away until the function that it gives is called.
func (s *stack) outage() (end func()) {
	s.rancher.SetFault(sandbox.Down)
	s.rancher.CutWatches()
	return func() { s.rancher.SetFault(sandbox.Healthy) }
}

func warns(config *wire.MachineConfig, code wire.Code) bool {
	return slices.ContainsFunc(config.Warnings, func(warning wire.Fault) bool { return warning.Code == code })
}

func TestADigestBindsAWriteToThePlanThatWasReviewed(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *stack) {
		config := s.Use(s.rancher, s.Create(ec2("a", nil)), "prod", 7)
		path, change := apptest.Path(config), ec2Patch(object{"ami": "ami-2"})
		reviewed := s.patch(config, "&dryRun=true", change).Plan
		equal(t, "the refusal's digest", s.Do("PATCH", path, change).Refused(409, wire.CodeRolloutRequired).Plan.Digest, reviewed.Digest)

		s.Use(s.rancher, config, "prod", 70)
		s.Await(config, "to have grown", func(now *wire.MachineConfig) bool { return now.Status.UsedBy[0].Machines == 70 })
		now := s.Do("PATCH", path+"?planDigest="+reviewed.Digest, change).Refused(409, wire.CodePlanChanged).Plan
		equal(t, "the new plan's machines, and the generation", []int64{int64(now.Machines), s.Get(config).Generation}, []int64{70, 1})
		s.Do("PATCH", path+"?planDigest=", change).Refused(400, wire.CodeUnreadable, "planDigest")

		wantState(t, s.patch(config, "&planDigest="+now.Digest, change), wire.StateReady)
		equal(t, "the ami", s.live(config)["ami"], "ami-2")
	})
}

func TestAFileHasOneDigestAlsoWhereItCreatesConfigs(t *testing.T) {
	s := start(t)
	used := s.createInUse("used")
	type result struct {
		Items []*wire.MachineConfig
		Plan  *wire.Plan
	}
	file := []object{ec2("new", nil), ec2("used", object{"ami": "ami-2"})}
	digest := apptest.Decode[result](s.Do("POST", "/apply?dryRun=true", file).Want(200)).Plan.Digest
	equal(t, "the digest in another order", s.Do("POST", "/apply", []object{file[1], file[0]}).Refused(409, wire.CodeRolloutRequired).Plan.Digest, digest)
	s.Do("POST", "/apply?planDigest="+digest, append(file, ec2("more", nil))).Refused(409, wire.CodePlanChanged)

	for range 2 { // the second is a repeat, which is owed its first answer
		applied := apptest.Decode[result](s.Do("POST", "/apply?wait=60s&planDigest="+digest, file, "Idempotency-Key", "once").Want(200))
		equal(t, "the applied digest, and the configs", []any{applied.Plan.Digest, len(s.list(""))}, []any{digest, 2})
	}
	equal(t, "the ami", s.live(used)["ami"], "ami-2")
}

func TestAnEditorCannotMoveWhatEnforceRestores(t *testing.T) {
	s := start(t)
	config, editor := s.patch(s.createInUse("a"), "", object{"driftPolicy": "enforce"}), s.editor()
	path := apptest.Path(config)
	editor.Do("PATCH", path+"?wait=60s", object{"suspended": true}).Want(200)
	s.outsideEdit(config, object{"ami": "ami-2"})
	s.Await(config, "to have drifted", func(now *wire.MachineConfig) bool { return len(now.Status.Drift) > 0 })

	editor.Do("POST", path+"/accept-drift", nil).Refused(403, wire.CodeForbidden, "operator")
	editor.Do("PATCH", path, ec2Patch(object{"ami": "ami-2"})).Refused(403, wire.CodeForbidden, "operator")
	repair := s.Do("POST", path+"/rollout?dryRun=true", nil).Want(200).Config()
	equal(t, "that a repair warns of the suspension", warns(repair, wire.CodeSuspended), true)
	editor.Do("PATCH", path, object{"suspended": false}).Want(200)
	s.awaitLive(config, "ami", "ami-1")
}

func TestAConsentLapsesInAnOutage(t *testing.T) {
	s, clock := startWithClock(t)
	config := s.createInUse("a")
	end := s.outage()
	s.Do("PATCH", apptest.Path(config)+"?allowRollout=true", ec2Patch(object{"ami": "ami-2"})).Want(200)
	clock.Advance(time.Hour)
	end()
	equal(t, "the reason", s.AwaitState(config, wire.StateHeld, "lapsed").Status.Reason, "ConsentLapsed")
	equal(t, "the ami", s.live(config)["ami"], "ami-1")
	wantState(t, s.act(config, "rollout"), wire.StateReady)
	equal(t, "the ami after a new consent", s.live(config)["ami"], "ami-2")
}

func TestAConsentDoesNotOutliveItsCluster(t *testing.T) {
	s := start(t)
	config := s.patch(s.createInUse("a"), "", object{"suspended": true})
	s.patch(config, "&allowRollout=true", ec2Patch(object{"ami": "ami-2"}))
	s.ok(s.rancher.DeleteCluster(namespace, "prod"))
	s.addPool(config, "prod")
	s.patch(config, "", object{"suspended": false})
	s.AwaitState(config, wire.StateHeld, "lapsed")
	equal(t, "the ami", s.live(config)["ami"], "ami-1")
}

func TestADeletionLapsesAndSparesAnUnmarkedObject(t *testing.T) {
	s, clock := startWithClock(t)
	late, unmarked := s.Create(ec2("late", nil)), s.Create(ec2("unmarked", nil))
	end := s.outage()
	s.Do("DELETE", apptest.Path(late), nil).Want(202)
	clock.Advance(time.Hour)
	s.Do("DELETE", apptest.Path(unmarked), nil).Want(202)
	s.outsideEdit(unmarked, object{"metadata": object{"annotations": nil, "labels": nil}})
	end()
	for _, config := range []*wire.MachineConfig{late, unmarked} {
		s.awaitEvent(config, wire.EventKept)
		s.AwaitState(config, wire.StateReady, "")
		equal(t, "that "+config.GenerateName+" exists", s.exists(config), true)
		s.Do("DELETE", apptest.Path(config), nil).Want(202)
		s.awaitGone(config)
	}
}

func TestConsentToANewObjectListsAllOfIt(t *testing.T) {
	s := start(t)
	config := s.Do("POST", "/machine-configs", object{"suspended": true, "generateName": "a", "amazonec2Config": ec2("", nil)["amazonec2Config"]}).Want(201).Config()
	s.Use(s.rancher, config, "prod", 3)
	plan := s.patch(config, "&allowRollout=true", object{"suspended": false, "amazonec2Config": object{"ami": "ami-2"}}).Plan
	listed := wire.Values{}
	for _, change := range plan.Changes {
		listed[change.Field] = change.To
	}
	delete(listed, "suspended")
	equal(t, "the plan", []any{plan.Creates, listed}, []any{true, s.Get(config).Fields})
	s.awaitLive(config, "ami", "ami-2")
}

func TestTakingBackAChangeNeedsNoConsent(t *testing.T) {
	for _, landed := range []bool{false, true} {
		t.Run(fmt.Sprint("landed=", landed), func(t *testing.T) {
			s := start(t)
			config := s.createInUse("a")
			reached, takenBack := make(chan struct{}), make(chan struct{})
			var first atomic.Bool
			s.rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method != "PATCH" || first.Swap(true) {
					next.ServeHTTP(w, r)
					return
				}
				if landed {
					next.ServeHTTP(httptest.NewRecorder(), r)
				}
				close(reached)
				<-takenBack
				w.WriteHeader(http.StatusBadGateway)
			})
			s.Do("PATCH", apptest.Path(config)+"?allowRollout=true", ec2Patch(object{"ami": "ami-2"})).Want(200)
			<-reached
			back := s.editor().Do("PATCH", apptest.Path(config), ec2Patch(object{"ami": "ami-1"}))
			close(takenBack)
			equal(t, "the machines replaced", back.Want(200).Config().Plan.Machines, 0)

			state, ami := wire.StateReady, "ami-1"
			if landed {
				state, ami = wire.StateHeld, "ami-2"
			}
			s.AwaitState(config, state, "")
			equal(t, "the ami", s.live(config)["ami"], any(ami))
		})
	}
}

func TestABareRollbackGoesToTheLastOtherValues(t *testing.T) {
	s := start(t)
	config := s.createInUse("a")
	path := apptest.Path(config) + "/rollback?wait=60s&allowRollout=true"
	s.Do("POST", path, nil).Refused(422, wire.CodeInvalid, "nothing to roll back")
	s.patch(config, "&allowRollout=true", ec2Patch(object{"ami": "ami-bad"}))
	for i := range 25 { // more than one page of revisions
		s.patch(config, "", object{"suspended": i%2 == 0})
	}
	back := s.Do("POST", path, nil).Want(200).Config()
	equal(t, "the ami, and a warning that it waits", []any{back.Fields["ami"], warns(back, wire.CodeSuspended)}, []any{text("ami-1"), true})

	resumed := s.patch(config, "", object{"suspended": false})
	equal(t, "what the resume lets through", resumed.Plan.Changes[1], wire.Change{Field: "ami", From: text("ami-bad"), To: text("ami-1"), Waiting: true})
	equal(t, "the ami in Rancher", s.live(config)["ami"], "ami-1")
}

func TestTheAuditLogFindsEveryConsent(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *stack) {
		config := s.createInUse("a")
		s.patch(config, "&allowRollout=true", object{"labels": object{"needs": "none"}})
		s.patch(config, "&allowRollout=true", ec2Patch(object{"ami": "ami-2"}))
		s.Do("POST", apptest.Path(config)+"/rollback?wait=60s&allowRollout=true", nil).Want(200)
		s.outsideEdit(config, object{"ami": "ami-3"})
		s.AwaitState(config, wire.StateDrifted, "")
		s.act(config, "rollout")
		s.ok(s.rancher.PutCluster(namespace, "test", sandbox.Pool{Name: "p", Kind: ec2Kind, ConfigName: "kept", Machines: 1}))
		named := ec2("kept", nil)
		named["name"] = "kept"
		s.Do("POST", "/apply?keepNames=true&allowRollout=true", named).Want(200)

		var found []wire.EventType
		for _, event := range apptest.Decode[wire.List[wire.Event]](s.Do("GET", "/events?consented=true", nil).Want(200)).Items {
			found = append(found, event.Type)
		}
		equal(t, "the consents", found, []wire.EventType{wire.EventCreated, wire.EventConsented, wire.EventUpdated, wire.EventUpdated})
	})
}

func TestAConsentMayNameThousandsOfPools(t *testing.T) {
	s := start(t)
	config := s.createInUse("a")
	pools := func(n int) string {
		return "?allowRollout=true&consentPools=" + strings.Repeat("fleet-default/a-cluster-with-a-long-name/workers,", n) + "prod/workers"
	}
	change := ec2Patch(object{"ami": "ami-2"})
	s.Do("PATCH", apptest.Path(config)+pools(30000), change).Refused(413, wire.CodeTooLarge, "planDigest")
	s.Do("PATCH", apptest.Path(config)+pools(10000), change).Want(200)
}

func TestAManifestWhoseNameRancherHasMakesNoSecondConfig(t *testing.T) {
	s := start(t)
	s.must(s.rancher.Create(doKind, namespace, "legacy", object{"size": "s-1vcpu-2gb"}))
	manifest := object{"apiVersion": wire.APIVersion, "kind": doKind, "metadata": object{"name": "legacy"}, "size": "s-2vcpu-4gb"}
	s.Do("POST", "/apply", manifest).Refused(409, wire.CodeNameTaken, "Adopt it first")
	equal(t, "the configs", len(s.list("")), 0)
}

func TestANamespaceThatRancherLacksIsRefused(t *testing.T) {
	s := start(t)
	s.ok(s.App.Surveyor.Survey(t.Context()))
	request := ec2("a", nil)
	request["fleetNamespace"] = "team-new"
	for _, path := range []string{"/machine-configs", "/apply"} {
		fault := s.Do("POST", path, request).Refused(422, wire.CodeInvalid, "no Fleet workspace").Errors[0]
		equal(t, "the fault", []any{fault.Pointer, fault.Code}, []any{"/fleetNamespace", wire.CodeUnknownNamespace})
	}
	s.ok(s.rancher.AddNamespace("team-new"))
	wantState(t, s.Create(request), wire.StateReady)
}
