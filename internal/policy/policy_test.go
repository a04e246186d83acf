package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

func stayInEurope(enforcement string) object {
	return object{"expression": `fields.region in ["ams3", "fra1"]`, "message": "Stay in Europe.", "enforcement": enforcement}
}

var newYork = object{"region": "nyc1"}

func TestAPolicyBindsEveryWayOfWriting(t *testing.T) {
	rancher := sandboxtest.Memory(t)
	s := start(t, rancher)
	abroad := droplet("team-a", "web", newYork)
	abroad["driftPolicy"] = "report"
	config := s.Create(abroad)
	path := apptest.Path(config)
	s.Do("PATCH", path+"?wait=60s", object{dropletBlock: object{"region": "ams3"}}).Want(200)
	drift(s, rancher, config, "region", "sfo3")
	s.Do("PUT", "/policies/europe", stayInEurope("hard")).Want(200)

	manifest := object{"apiVersion": wire.APIVersion, "kind": dropletKind, "metadata": object{"name": "new", "namespace": "team-a"}, "region": "nyc1"}
	for _, reply := range []*apptest.Reply{
		s.Do("POST", configs, abroad),
		s.Do("POST", dryCreate, abroad),
		s.Do("POST", configs+"?override=true", abroad),
		s.Do("PUT", path, abroad),
		s.Do("PATCH", path, object{dropletBlock: newYork}),
		s.Do("PATCH", path, object{dropletBlock: object{"region": nil}}),
		s.Do("PATCH", path+"?force=true", object{dropletBlock: newYork}, applyPatch...),
		s.Do("POST", "/apply", abroad),
		s.Do("POST", "/apply", []object{droplet("team-a", "fine", nil), manifest}),
		s.Do("POST", "/apply?keepNames=true", manifest),
		s.Do("POST", path+"/rollback", object{"generation": 1}),
		s.Do("POST", path+"/accept-drift", nil),
	} {
		reply.Refused(422, wire.CodePolicyDenied, "Policy europe: Stay in Europe.")
	}
	equal(t, "the generation", s.Get(config).Generation, 2)
	equal(t, "the list", names(s.Client, configs), config.Name)

	s.Do("DELETE", "/policies/europe", nil).Want(204)
	s.Do("POST", path+"/accept-drift", nil).Want(200)
}

func TestAdoptionOnlyWarnsAndSuspendingIsAlwaysAllowed(t *testing.T) {
	rancher := sandboxtest.Memory(t)
	s := start(t, rancher)
	s.Do("PUT", "/policies/europe", stayInEurope("hard")).Want(200)
	config := s.Do("POST", "/adopt", adoption(unmanagedDroplet(t, rancher, "team-a", "legacy", "nyc1"))).Want(200).Configs()[0]
	contains(t, warnings(config), "Stay in Europe.")

	path := apptest.Path(config)
	s.Do("PATCH", path, object{"labels": object{"a": "b"}}).Refused(422, wire.CodePolicyDenied)
	s.Do("PATCH", path, object{"suspended": true, "labels": object{"a": "b"}}).Refused(422, wire.CodePolicyDenied)
	equal(t, "suspended", s.Do("PATCH", path, object{"suspended": true}).Want(200).Config().Suspended, true)
	s.Do("PATCH", path, object{"suspended": false}).Want(200)
	s.Do("DELETE", path, nil).Want(202)
}

func TestTheThreeLevelsOfEnforcement(t *testing.T) {
	s := start(t, nil)
	editor, operator := member(s, wire.RoleEditor, "team-a"), member(s, wire.RoleOperator, "team-a")
	abroad := droplet("team-a", "web", newYork)

	s.Do("PUT", "/policies/europe", stayInEurope("advisory")).Want(200)
	contains(t, warnings(editor.Do("POST", configs, abroad).Want(201).Config()), "Policy europe: Stay in Europe.")
	equal(t, "the warnings", warnings(editor.Do("POST", configs, droplet("team-a", "web", nil)).Want(201).Config()), "")

	s.Do("PUT", "/policies/europe", stayInEurope("soft")).Want(200)
	editor.Do("POST", configs, abroad).Refused(422, wire.CodePolicyDenied, "override=true")
	editor.Do("POST", configs+"?override=true", abroad).Refused(403, wire.CodeForbidden, "operator")
	operator.Do("POST", configs, abroad).Refused(422, wire.CodePolicyDenied)
	config := operator.Do("POST", configs+"?override=true", abroad).Want(201).Config()
	created := events(s.Client, "type=machineconfig.created&name="+config.Name)[0]
	contains(t, created.Actor.Name, "operator-team-a")
	equal(t, "what was overridden", strings.Join(created.Overridden, " "), "europe")
	// An override covers one write.
	editor.Do("PATCH", apptest.Path(config), object{"labels": object{"a": "b"}}).Refused(422, wire.CodePolicyDenied)

	s.Do("PUT", "/policies/europe", stayInEurope("hard")).Want(200)
	s.Do("POST", configs+"?override=true", abroad).Refused(422, wire.CodePolicyDenied)

	changes := events(s.Client, "name=europe")
	equal(t, "the count of the policy's events", len(changes), 3)
	contains(t, changes[0].Message, "It is hard in every namespace")
}

func TestAPolicyAppliesInItsNamespacesAndEveryBreachIsListed(t *testing.T) {
	s := start(t, nil)
	s.Do("PUT", "/policies/one", object{"expression": "false", "fleetNamespaces": []string{"team-a"}}).Want(200)
	s.Do("PUT", "/policies/two", object{"expression": "false", "fleetNamespaces": []string{"team-a", "team-b"}}).Want(200)
	for namespace, want := range map[string]int{"team-a": 2, "team-b": 1} {
		problem := s.Do("POST", configs, droplet(namespace, "web", nil)).Refused(422, wire.CodePolicyDenied)
		equal(t, "the count of faults in "+namespace, len(problem.Errors), want)
	}
	s.Do("POST", configs, droplet("team-c", "web", nil)).Want(201)
	s.Do("PUT", "/policies/two", object{"expression": "false", "fleetNamespaces": []string{"*"}}).Want(200)
	s.Do("POST", configs, droplet("team-c", "web", nil)).Refused(422, wire.CodePolicyDenied)
}

func TestWhatAPolicySees(t *testing.T) {
	s := start(t, nil)
	editor := member(s, wire.RoleEditor, "team-a")
	request := droplet("team-a", "web", object{"accessToken": "dop-secret", "userdata": "#cloud-config\n", "size": "s-2vcpu-4gb"})
	request["labels"] = object{"team": "ledger"}
	path := apptest.Path(editor.Do("POST", configs, request).Want(201).Config())

	both := []string{
		`driver == "digitalocean" && config.driver == driver && config.kind == "DigitaloceanConfig"`,
		`fields.accessToken == "(secret)" && fields.userdata == "(secret)" && fields.sshKeyContents == ""`,
		`config.digitaloceanConfig.accessToken == "(secret)" && config.digitaloceanConfig.userdata == "(secret)"`,
		`fields.sshUser == "root" && !has(config.digitaloceanConfig.sshUser) && !fields.backups && fields.tags == ""`,
		`fields.image == "ubuntu-22-04-x64" && config.fields == fields`,
		`config.labels == {"team": "ledger"} && config.annotations == {} && config.status.usedBy == []`,
		`config.generateName == "web" && config.name.startsWith("nc-web-") && config.id == "team-a/" + config.name`,
		`config.fleetNamespace == "team-a" && config.preset == "" && config.driftPolicy == "auto" && !config.suspended`,
		`caller.name.contains("editor-team-a") && caller.entrance == "api" && caller.role == "editor"`,
		`caller.grants == [{"role": "editor", "fleetNamespace": "team-a"}]`,
	}
	create := func() *apptest.Reply { return editor.Do("POST", dryCreate, request) }
	update := func() *apptest.Reply {
		return editor.Do("PATCH", path+"?dryRun=true", object{dropletBlock: object{"size": "s-4vcpu-8gb"}})
	}
	check := func(write func() *apptest.Reply, expressions ...string) {
		for _, expression := range slices.Concat(both, expressions) {
			s.Do("PUT", "/policies/p", object{"expression": expression, "message": expression}).Want(200)
			write().Want(200)
			s.Do("PUT", "/policies/p", object{"expression": "!(" + expression + ")"}).Want(200)
			write().Refused(422, wire.CodePolicyDenied)
		}
	}
	check(create, `old == null && config.generation == 1`)
	check(update,
		`old.fields.size == "s-2vcpu-4gb" && fields.size == "s-4vcpu-8gb" && old.generation + 1 == config.generation`,
		`old.fields.sshUser == "root" && old.fields.accessToken == "(secret)" && old.digitaloceanConfig.userdata == "(secret)"`)
}

func TestAnErrorInEvaluationCountsAsFalse(t *testing.T) {
	s := start(t, nil)
	s.Do("PUT", "/policies/team", object{"expression": `config.labels.team != "x"`, "message": "Name a team."}).Want(200)
	s.Do("POST", configs, droplet("team-a", "web", nil)).
		Refused(422, wire.CodePolicyDenied, "Name a team.", "could not be evaluated", `the key "team" is missing`)
}

func TestAStoredPolicyThatNoLongerCompilesStopsOnlyItsOwnNamespaces(t *testing.T) {
	s := start(t, nil)
	stored := core.Resource{Kind: "policy", Name: "old", Body: []byte(`{"expression": "gone()", "enforcement": "hard", "fleetNamespaces": ["team-a"]}`)}
	err := core.Commit(t.Context(), s.App.Store, stored)
	if err != nil {
		t.Fatal(err)
	}
	s.Do("POST", configs, droplet("team-a", "web", nil)).Refused(422, wire.CodePolicyDenied, "could not be evaluated")
	s.Do("POST", configs, droplet("team-b", "web", nil)).Want(201)
}

func TestAFaultyPolicyIsRefusedWhenSaved(t *testing.T) {
	s := start(t, nil)
	s.Do("PUT", "/policies/p", object{"expression": "feilds.x", "enforcement": "strict", "fleetNamespaces": []string{"ok", "Not OK"}}).
		Refused(422, wire.CodeInvalid, "/expression", "line 1, column 1", "the variables are driver, fields", "/enforcement", "/fleetNamespaces/1")
	for expression, want := range map[string]string{
		"":      "it is empty",
		"1 + 1": "true or false",
		"fields.all(a, fields.all(b, fields.all(c, fields.all(d, a == d))))": "too long to run",
	} {
		s.Do("PUT", "/policies/p", object{"expression": expression}).Refused(422, wire.CodeInvalid, want)
	}
	s.Do("PUT", "/policies/p", object{"expression": "true", "message": strings.Repeat("x", 1001)}).Refused(422, wire.CodeInvalid, "/message")
	s.Do("PUT", "/policies/p?dryRun=true", object{"expression": "true"}).Want(200)
	equal(t, "the list", names(s.Client, "/policies"), "")
}

func TestAPolicyCanBeTriedAgainstTheExistingConfigs(t *testing.T) {
	s := start(t, nil)
	// More than one page of configs.
	s.Do("POST", "/apply", droplets("team-a", "web", wire.MaxLimit+1)).Want(200)
	abroad := s.Do("POST", configs, droplet("team-b", "web", newYork)).Want(201).Config()
	try := func(body any) wire.Trial {
		return apptest.Decode[wire.Trial](s.Do("POST", "/policies/europe/try", body).Want(200))
	}

	trial := try(stayInEurope("hard"))
	equal(t, "the trial", fmt.Sprint(trial), fmt.Sprint(wire.Trial{
		Checked: 1002, Broken: 1, Violations: []wire.Violation{{ID: abroad.ID, FleetNamespace: "team-b", Name: abroad.Name}},
	}))
	s.Do("POST", "/policies/europe/try", nil).Refused(404, wire.CodeNotFound)
	s.Do("POST", "/policies/europe/try", object{"expression": "("}).Refused(422, wire.CodeInvalid, "/expression")

	teamB := []string{"team-b"}
	equal(t, "broken", try(object{"expression": `caller.role == "editor" && old == config`, "fleetNamespaces": teamB}).Broken, 0)
	stored := s.Do("PUT", "/policies/europe", object{"expression": "fields.regoin == 1", "fleetNamespaces": teamB}).Want(200)
	for _, trial := range []wire.Trial{try(nil), try(stored.Body)} {
		equal(t, "checked", trial.Checked, 1)
		contains(t, trial.Violations[0].Error, `the key "regoin" is missing`)
	}

	operator := member(s, wire.RoleOperator, "*")
	operator.Do("POST", "/policies/europe/try", stayInEurope("hard")).Refused(403, wire.CodeForbidden)
	operator.Do("GET", "/policies", nil).Refused(403, wire.CodeForbidden)
}

func TestATrialSaysWhenItsListIsCut(t *testing.T) {
	s := start(t, nil)
	s.Do("POST", "/apply", droplets("team-a", "pool", 3)).Want(200)
	for query, want := range map[string]string{"": "3 3 false", "?limit=3": "3 3 false", "?limit=2": "3 2 true"} {
		trial := apptest.Decode[wire.Trial](s.Do("POST", "/policies/p/try"+query, `expression: "false"`).Want(200))
		equal(t, "the trial"+query, fmt.Sprint(trial.Broken, len(trial.Violations), trial.Truncated), want)
	}
}

func TestAPolicyWithFourNestedLoopsIsRefused(t *testing.T) {
	s := start(t, nil)
	const three = "config.labels.all(a, config.labels.all(b, config.labels.all(c, %s)))"
	s.Do("PUT", "/policies/p", object{"expression": fmt.Sprintf(three, "true")}).Want(200)
	s.Do("PUT", "/policies/p", object{"expression": fmt.Sprintf(three, "[1, 2].all(d, true)")}).Refused(422, wire.CodeInvalid, "/expression", "three loops")
}
