package api_test

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
)

// heldSecret can be user data too.
const heldSecret = "#!the-stored-secret"

// unsteady is what differs between any two dry runs: times, and the random end of a name.
var unsteady = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|nc-fresh-\w{5}`)

func TestAViewersDryRunAnswersNoGuess(t *testing.T) {
	s := newRoleStage(t, "ledger", "payroll")
	viewer := s.As(s.tokens["viewer"])
	document := func(name, more, field, value string) string {
		return fmt.Sprintf("{generateName: %s, fleetNamespace: ledger, %s digitaloceanConfig: {region: ams3, %s: %q}}", name, more, field, value)
	}
	for _, field := range []string{"accessToken", "userdata"} {
		name := s.unique("held")
		held := s.Use(s.rancher, s.Create(document(name, "", field, heldSecret)), s.unique("cluster"), 3)
		drifted := s.Use(s.rancher, s.Create(roleRequest(s.unique("drifted"), "ams3")), s.unique("cluster"), 3)
		if _, err := s.rancher.Patch(drifted.Kind, "ledger", drifted.Name, sandbox.Object{field: heldSecret}); err != nil {
			t.Fatal(err)
		}
		s.AwaitState(drifted, wire.StateDrifted, "")
		// Answers are compared whole, so the pools' health must have come to rest. This Rancher has no machines.
		for _, config := range []*wire.MachineConfig{held, drifted} {
			s.Await(config, "to have its pool judged", func(now *wire.MachineConfig) bool {
				return now.Status.Machines != nil && now.Status.Machines.Reason == wire.ReasonNotServed
			})
		}
		s.Do("PUT", "/presets/secret", fmt.Sprintf("{config: {digitaloceanConfig: {%s: %q}}}", field, heldSecret)).Want(http.StatusOK)
		s.Do("PUT", "/presets/locked", fmt.Sprintf("{config: {digitaloceanConfig: {%s: %q}}, locked: [%[1]s]}", field, heldSecret)).Want(http.StatusOK)

		for _, c := range []struct{ method, path, name, more string }{
			{"POST", "/apply", name, ""},
			{"PUT", apptest.Path(held), name, ""},
			{"PATCH", apptest.Path(held), name, ""},
			{"PATCH", apptest.Path(drifted), drifted.GenerateName, ""},
			{"POST", "/machine-configs", "fresh", "preset: secret,"},
			{"POST", "/apply", "fresh", "preset: locked,"},
		} {
			answer := func(guess string) []byte {
				body := viewer.Do(c.method, c.path+"?dryRun=true", document(c.name, c.more, field, guess)).Want(http.StatusOK).Body
				return unsteady.ReplaceAll(body, nil)
			}
			right, wrong := answer(heldSecret), answer("#!a-wrong-guess")
			if !bytes.Equal(right, wrong) || bytes.Contains(wrong, []byte(heldSecret)) || !bytes.Contains(wrong, []byte(wire.CodeNotCompared)) {
				t.Errorf("%s %s %s answers a guess at %s, or does not say that it was not compared:\n%s\n%s", c.method, c.path, c.more, field, right, wrong)
			}
		}
	}
	if guesses := apptest.Decode[wire.List[wire.Event]](s.Do("GET", "/events?type=secret.guessed", nil).Want(http.StatusOK)).Items; len(guesses) > 0 {
		t.Errorf("a viewer's dry runs were stored as %d guesses", len(guesses))
	}
}

func TestAViewerGetsNoDigestToHoldAGuessAgainst(t *testing.T) {
	s := newRoleStage(t, "ledger", "payroll")
	viewer, config := s.As(s.tokens["viewer"]), s.Create(roleRequest("pool", "ams3"))
	patch := "{digitaloceanConfig: {accessToken: '" + heldSecret + "'}}"
	proposed := apptest.Decode[wire.StagedChange](s.Do("POST", "/changes", "{title: Rotate, select: {name: "+config.Name+"}, patch: "+patch+"}").Want(http.StatusCreated))
	if seen := apptest.Decode[wire.StagedChange](viewer.Do("GET", "/changes/"+proposed.ID, nil).Want(http.StatusOK)); seen.Plan.Digest != "" {
		t.Error("a viewer reads the digest of a proposed secret")
	}
	s.Do("PATCH", apptest.Path(config), patch).Want(http.StatusOK)
	s.Do("PATCH", apptest.Path(config), "{digitaloceanConfig: {accessToken: null}}").Want(http.StatusOK)
	if plan := viewer.Do("POST", apptest.Path(config)+"/rollback?dryRun=true", nil).Want(http.StatusOK).Config().Plan; plan.Digest != "" || len(plan.Changes) != 1 {
		t.Errorf("a viewer's plan to go back to an earlier secret is %+v", plan)
	}
}

func TestAViewersNamespaceCanBePreviewedAndNeverStaged(t *testing.T) {
	s := newRoleStage(t, "ledger", "payroll")
	_, token := s.token("viewer, fleetNamespace: ledger}, {role: editor, fleetNamespace: fleet-default")
	s.As(token).Do("POST", "/apply?dryRun=true", roleRequest("pool", "ams3")).Want(http.StatusOK)
	s.As(token).Do("POST", "/changes", "{title: Sneak, documents: ["+roleRequest("pool", "ams3")+"]}").Want(http.StatusForbidden)
	s.As(token).Do("POST", "/apply?dryRun=true", "["+roleRequest("pool", "ams3")+", {generateName: other, fleetNamespace: payroll, digitaloceanConfig: {}}]").Want(http.StatusForbidden)
}
