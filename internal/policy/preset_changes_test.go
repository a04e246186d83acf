package policy_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

func TestTheAuditLogNamesWhatChangedInAPreset(t *testing.T) {
	s := start(t, nil)
	s.Do("PUT", "/presets/p", `config: {digitaloceanConfig: {region: ams3, size: s-2vcpu-4gb, accessToken: first-hidden, tags: a}}`).Want(200)
	s.Do("PUT", "/presets/p", `{locked: [size], config: {labels: {team: a}, digitaloceanConfig: {region: fra1, size: s-2vcpu-4gb, accessToken: second-hidden}}}`).Want(200)
	message := events(s.Client, "type=preset.updated")[0].Message
	contains(t, message, "Changed config (accessToken, region, tags removed, labels.team added), locked.")
	equal(t, "whether it shows a secret", strings.Contains(message, "hidden"), false)
}

func TestADryRunDoesNotTellWhetherAPresetHoldsASecret(t *testing.T) {
	s := start(t, nil)
	put := func(query, token string) string {
		return string(s.Do("PUT", "/presets/p"+query, object{"config": object{dropletBlock: object{"accessToken": token}}}).Want(200).Body)
	}
	put("", storedToken)
	s.Restart() // so that time has passed
	equal(t, "the reply to a wrong value", put("?dryRun=true", "wrong"), put("?dryRun=true", storedToken))
}

func TestOnlyPresetsThatTheCallerCanCreateFromAreUsable(t *testing.T) {
	s := start(t, nil)
	for name, more := range map[string]string{"anywhere": "}", "both": "}, fleetNamespaces: [team-a, team-b]", "seen": "}, fleetNamespaces: [team-b]", "enforced": ", driftPolicy: enforce}"} {
		s.Do("PUT", "/presets/"+name, `{config: {digitaloceanConfig: {region: ams3}`+more+`}`).Want(200)
	}
	token := s.Do("POST", "/tokens", `{name: mixed, grants: [{role: editor, fleetNamespace: team-a}, {role: viewer, fleetNamespace: team-b}]}`).Want(201)
	mixed := s.As(apptest.Decode[struct{ Secret string }](token).Secret)
	equal(t, "what may be read", names(mixed, "/presets"), "anywhere both enforced seen")
	equal(t, "what may be used", names(mixed, "/presets?usable=true"), "anywhere both")
	equal(t, "what may be used as a viewer", names(mixed, "/presets?usable=true&fleetNamespace=team-b"), "")
	equal(t, "what an operator may use", names(member(s, wire.RoleOperator, "team-a"), "/presets?usable=true"), "anywhere both enforced")
	for _, preset := range apptest.Decode[wire.List[struct {
		Name            string
		FleetNamespaces []string
	}]](mixed.Do("GET", "/presets?usable=true", nil)).Items {
		equal(t, "its namespaces", fmt.Sprint(preset.FleetNamespaces), "[team-a]")
		mixed.Do("POST", configs, fromPreset(preset.Name, dropletBlock, nil)).Want(201)
	}
}

func TestSavingAPresetKeepsWhatRancherHasLost(t *testing.T) {
	rancher := sandboxtest.Memory(t)
	s := start(t, rancher)
	must := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	extra := sandbox.Field{Name: "extra", Type: "string"}
	must(rancher.AddField(dropletKind, extra), s.App.Surveyor.Survey(t.Context()))
	s.Do("PUT", "/presets/p", `{locked: [extra, tags], config: {digitaloceanConfig: {region: ams3, tags: kept, monitoring: true, extra: also}}}`).Want(200)
	must(rancher.RemoveField(dropletKind, "extra"), rancher.RemoveField(dropletKind, "tags"), rancher.RemoveField(dropletKind, "monitoring"), s.App.Surveyor.Survey(t.Context()))

	read := string(s.Do("GET", "/presets/p", nil).Want(200).Body)
	s.Do("PUT", "/presets/p", strings.Replace(read, "ams3", "fra1", 1)).Want(200)
	s.Do("PUT", "/presets/p", strings.Replace(read, "kept", "other", 1)).Refused(422, wire.CodeInvalid, "tags does not exist")
	equal(t, "what may be used", names(s.Client, "/presets?usable=true"), "")

	must(rancher.AddField(dropletKind, extra), s.App.Surveyor.Survey(t.Context()))
	read = string(s.Do("GET", "/presets/p", nil).Want(200).Body)
	contains(t, read, `{"extra":"also","monitoring":true,"region":"fra1","tags":"kept"}`)
	contains(t, read, `"locked":["tags","extra"]`)
	s.Do("PUT", "/presets/p", `config: {digitaloceanConfig: {region: ams3}}`).Want(200)
	equal(t, "what may be used without them", names(s.Client, "/presets?usable=true"), "p")
}
