package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
)

func (w *world) changeAt(b *tab) *wire.StagedChange {
	w.t.Helper()
	return apptest.Decode[*wire.StagedChange](w.Do("GET", b.path(), nil).Want(http.StatusOK))
}

// propose gives the page of a change of every config that is labelled image=ubuntu.
func (w *world) propose(query, image string) string {
	w.t.Helper()
	body := fmt.Sprintf(`{title: %q, select: {labelSelector: image=ubuntu}, patch: {amazonec2Config: {ami: %s}}, strategy: {soak: 0s}}`, markup, image)
	return "/changes/" + apptest.Decode[wire.StagedChange](w.Do("POST", "/changes?"+query, body).Want(http.StatusCreated)).ID
}

func TestAChangeGoesFromTheListThroughItsGateAndIsUndone(t *testing.T) {
	w := newEstate(t)
	staging, prod := w.cluster("staging", "staging", workers(1)), w.cluster("prod", "prod", workers(2))
	w.Create("{generateName: droplet, labels: {image: ubuntu}, digitaloceanConfig: {}}")
	editor := w.tab(w.token(wire.RoleEditor, "*").Secret)
	editor.wantNowhere("Change these")
	editor.open("/?labelSelector=image%3Dubuntu")
	editor.follow("#change-these", http.StatusOK)
	editor.follow(`[href*="driver=amazonec2"]`, http.StatusOK)
	editor.wantText("#selection", "2 configs")
	editor.fill("title", "New image")
	editor.follow("#submit", http.StatusUnprocessableEntity)
	editor.wantText("#form-messages", "at least one field")

	editor.fill("patch.amazonec2Config.ami", newImage)
	editor.fill("patch.amazonec2Config.monitoring", "true")
	editor.addRow("unset", "iamInstanceProfile")
	editor.fill("strategy.soak", "0s")
	editor.addRow("strategy.waves", "first", "env=staging")
	editor.addRow("strategy.waves", "second", "env=prd", "manual")
	editor.follow("#submit", http.StatusUnprocessableEntity)
	editor.wantText(field("strategy.waves"), "Wave second matches no cluster")
	editor.inspect("propose")
	editor.fill("strategy.waves:1", "env=prod")
	editor.fill("unset:0", "ami")
	editor.follow("#submit", http.StatusUnprocessableEntity)
	editor.wantText(field("unset"), "not one that you also set")
	editor.fill("unset:0", "iamInstanceProfile")
	editor.follow("#submit", http.StatusOK)
	editor.wantText("main", "Wave first", "Manual gate", "2 machines in 1 pool of 1 cluster", oldImage, newImage, "monitoring")
	editor.wantNowhere("Approve now")
	editor.inspect("change-review")
	editor.follow("[value=check]", http.StatusOK)
	editor.follow("#submit", http.StatusOK)

	w.must(w.rancher.EditPool(wire.DefaultNamespace, "prod", "workers", map[string]any{"quantity": 3}))
	w.Await(prod, "to grow", func(now *wire.MachineConfig) bool {
		return now.Status.Machines.UpToDate == 3 && now.Status.UsedBy[0].Machines == 3
	})
	editor.follow("#submit", http.StatusConflict)
	editor.wantText("main", "Something changed", "3 machines in 1 pool")
	editor.follow("#submit", http.StatusOK)
	editor.wantText("#standing", "Waiting for an operator")
	editor.wantNowhere("/approve")

	b := w.admin()
	b.wantText("#awaited", "1")
	b.inspectAt("inbox", "/changes")
	b.follow("#proposed .name", http.StatusOK)
	b.inspect("proposal")
	b.follow("#approve", http.StatusOK)
	b.wantText("#submit", "Approve and replace 4 machines")
	b.inspect("approve")
	b.follow("#submit", http.StatusOK)
	b.wantText("#commands", "Open the gate")
	if got := w.inRancher(staging); got["ami"] != newImage || got["monitoring"] != true || got["iamInstanceProfile"] == "nodes" || w.inRancher(prod)["ami"] != oldImage {
		t.Fatalf("at the gate, staging has %v and prod %v", w.inRancher(staging), w.inRancher(prod))
	}
	b.inspect("gate")
	b.follow("[value=resume]", http.StatusOK)
	b.wantText("#standing", "2 steps succeeded")

	b.follow("#undo", http.StatusOK)
	b.follow("#approve", http.StatusOK)
	b.wantText("#standing", "2 steps succeeded")
	if got := w.inRancher(prod)["ami"]; got != oldImage {
		t.Errorf("after the undo, prod has %v", got)
	}
}

func TestAHaltedChangeShowsTheCloudsWordsAndIsDecidedWithoutScripts(t *testing.T) {
	w := newEstate(t)
	w.cluster("small", "prod", workers(1))
	w.cluster("large", "prod", workers(2))
	path := w.propose("allowRollout=true", badImage)
	b := w.admin()
	b.open(path)
	b.wantText("#trouble", "Step 1 failed: small / workers", cloudsWords, "The old values are back")
	b.wantText("#lanes", "Undone", "Waiting")
	b.inspect("halted")
	b.inspectAt("steps", path+"/steps")
	b.inspectAt("step", path+"/steps/1")
	b.wantText("#step", cloudsWords, oldImage, badImage)

	viewer := signedInVisitor(t, w.Server, w.token(wire.RoleViewer, "*").Secret)
	if seen := viewer.want(http.StatusOK, "GET", path, nil); strings.Contains(seen, `name="do"`) || strings.Contains(seen, "/cancel") {
		t.Error("a viewer is offered a button")
	}
	for _, at := range []string{path, path + "/approve", path + "/cancel", "/changes/new"} {
		viewer.want(http.StatusForbidden, "POST", at, url.Values{"csrf": {viewer.csrf}, "do": {"skip"}, "step": {"1"}})
	}
	signedInVisitor(t, w.Server, w.token(wire.RoleOperator, "team-a").Secret).want(http.StatusNotFound, "GET", path, nil)

	w.rancher.SetTimes(sandbox.Times{Boot: time.Hour})
	b.withoutScripts()
	b.open(path)
	b.follow("[value=skip]", http.StatusOK)
	b.follow("[value=pause]", http.StatusOK)
	b.wantText("#standing", "Paused by")
	b.follow("#cancel", http.StatusOK)
	b.fill("reason", "The image is gone")
	b.follow("#submit", http.StatusOK)
	if got := w.changeAt(b); got.State != wire.ChangeCancelled || got.Steps.Skipped != 1 || !strings.Contains(got.Message, "The image is gone") {
		t.Errorf("the change is %+v", got)
	}
}

func TestAWaveOfManyClustersIsDrawnAsSquares(t *testing.T) {
	w := newEstate(t)
	for i := range 26 {
		w.cluster(fmt.Sprint("site-", i), "prod", workers(1))
	}
	w.rancher.SetTimes(sandbox.Times{Boot: time.Hour})
	b := w.admin()
	b.open(w.propose("allowRollout=true", newImage))
	b.wantText("#under-way", "site-0 / workers", "1 starting", "1 old")
	b.inspect("squares")
	if rolling, waiting := b.count(".square.rolling"), b.count(".square.waiting"); rolling != 1 || waiting != 25 {
		t.Errorf("%d squares are rolling and %d waiting", rolling, waiting)
	}
}

func TestAnEditorProposesTheEditRollbackOrImportThatNeedsConsent(t *testing.T) {
	w := newEstate(t)
	config := w.cluster("prod", "prod", workers(2))
	w.Create(fmt.Sprintf("{generateName: namesake, labels: {of: %s}, amazonec2Config: %s}", config.Name, ec2Block))
	w.patch(config, "allowRollout=true&wait=30s&waitFor=machines", `{"amazonec2Config": {"rootSize": "50"}}`)
	b := w.tab(w.token(wire.RoleEditor, "*").Secret)
	proposes := func(fields string) {
		t.Helper()
		b.follow("#submit", http.StatusOK)
		b.wantNowhere("typed-secret")
		b.follow("#submit", http.StatusOK)
		if got := w.changeAt(b); got.State != wire.ChangeProposed || got.Steps.Total != 1 || strings.Join(got.Summary.Fields, " ") != fields {
			t.Errorf("want one step that sets %s, got %+v", fields, got)
		}
	}

	b.open(page(config) + "/edit")
	b.fill("amazonec2Config.ami", newImage)
	b.fill("amazonec2Config.accessKey:choice", "replace")
	b.fill("amazonec2Config.accessKey", "AKIAIOSFODNN7EXAMPLE")
	b.fill("amazonec2Config.secretKey:choice", "replace")
	b.fill("amazonec2Config.secretKey", "typed-secret")
	b.follow("#submit", http.StatusOK)
	b.follow("#propose", http.StatusOK)
	b.wantText("#given", newImage)
	b.wantNowhere("typed-secret")
	b.inspect("propose-this")
	proposes("accessKey ami secretKey")

	b.open(page(config) + "/rollback")
	b.follow("#propose", http.StatusOK)
	proposes("rootSize")

	b.open("/import")
	b.fill("text", strings.Replace(string(w.Do("GET", "/export?cluster=prod", nil).Want(http.StatusOK).Body), "m6i.large", "m6i.xlarge", 1))
	b.click("#show-plan")
	b.follow("#propose", http.StatusOK)
	proposes("instanceType")
	if now := w.Get(config); now.Generation != 2 {
		t.Errorf("proposing made revision %d", now.Generation)
	}
}

func TestARolloutRuleIsWrittenShownAndObeyed(t *testing.T) {
	w := newEstate(t)
	config := w.cluster("prod", "prod", workers(1))
	opens := time.Now().UTC().AddDate(0, 0, 2)
	b := w.admin()
	b.open("/admin/rollout-rules/new")
	b.fill("name", "prod")
	b.fill("clusterSelector", "env=prod")
	b.fill("approvals", "1")
	b.addRow("windows", opens.Format("Mon")+", "+opens.AddDate(0, 0, 1).Format("Mon"), "02:00", "4h", "Nowhere")
	b.addRow("freezes", "2020-01-01T00:00:00Z", "2020-01-02T00:00:00Z")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.wantText(field("windows"), "the name of a zone")
	b.inspect("rollout-rule")
	b.fill("windows:3", "UTC")
	b.follow("#submit", http.StatusOK)
	b.wantText("tbody", opens.Format("Mon 2 Jan")+" 02:00 to ")
	b.inspect("rollout-rules")
	b.follow(`[aria-label="Edit prod"]`, http.StatusOK)
	b.follow("#submit", http.StatusOK)
	if events := w.events("name=prod&entrance=web"); len(events) != 1 {
		t.Errorf("making the rule and saving it untouched left %d events", len(events))
	}

	review := func(b *tab) {
		b.open(page(config) + "/edit")
		b.fill("amazonec2Config.ami", newImage)
		b.follow("#submit", http.StatusOK)
		b.wantText("#barred", "The rollout rule prod")
	}
	operator := w.tab(w.token(wire.RoleOperator, "*").Secret)
	review(operator)
	operator.wantNowhere(`id="submit"`)
	operator.follow("#propose", http.StatusOK)
	operator.follow("#submit", http.StatusOK)
	operator.wantText(".opening", opens.Format("Mon 2 Jan 2006")+", 02:00 UTC")
	operator.follow("#submit", http.StatusOK)
	operator.wantNowhere("/approve")

	review(b)
	b.inspect("barred")
	b.fill("breakGlass", "An outage")
	b.consent("prod", http.StatusOK)
	w.awaitInRancher(config, "ami", newImage)
	b.open("/audit?consented=true")
	b.wantText("#results", "Set the rollout rules aside: An outage")
}

func TestAnApproverSeesWhatAChangeDoesToUserDataAndAViewerDoesNot(t *testing.T) {
	w := newWorld(t)
	config := w.Create(`{generateName: a, digitaloceanConfig: {accessToken: first-token, userdata: "#cloud-config\npackages: [htop]\n"}}`)
	body := `{title: Tools, select: {name: ` + config.Name + `}, patch: {digitaloceanConfig: {accessToken: second-token, userdata: "#cloud-config\npackages: [nmap]\n"}}}`
	path := "/changes/" + apptest.Decode[wire.StagedChange](w.Do("POST", "/changes", body).Want(http.StatusCreated)).ID
	operator, viewer := w.tab(w.token(wire.RoleOperator, "*").Secret), w.tab(w.token(wire.RoleViewer, "*").Secret)
	operator.open(path + "/approve")
	operator.wantText(".settings", "packages: [htop]", "packages: [nmap]")
	operator.wantNowhere("first-token", "second-token")
	viewer.open(path)
	viewer.wantNowhere("htop", "nmap")
}
