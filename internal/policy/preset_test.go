package policy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

const smallPreset = `
config:
  labels: {env: prod, tier: web}
  digitalocean_config: {region: ams3, size: s-1vcpu-2gb, private_networking: yes, tags: shared}
locked: [region, private_networking, digitaloceanConfig.ipv6, labels.env, region]
fleetNamespaces: [team-a, team-b]
`

func fromPreset(name string, block string, fields object) object {
	return object{"generateName": "web", "fleetNamespace": "team-a", "preset": name, block: fields}
}

func TestAPresetFillsInARequest(t *testing.T) {
	s := start(t, nil)
	saved := s.Do("PUT", "/presets/small", smallPreset).Want(200)
	contains(t, string(saved.Body), `"driver":"digitalocean","config":{"digitaloceanConfig":{"privateNetworking":true,"region":"ams3",`)
	s.Do("PUT", "/presets/small", saved.Body).Want(200)
	equal(t, "the count of events after it was sent back", len(events(s.Client, "name=small")), 1)

	config := s.Do("POST", configs, fromPreset("small", dropletBlock, object{"size": "s-4vcpu-8gb", "region": "ams3"})).Want(201).Config()
	fields, _ := json.Marshal(config.Fields)
	equal(t, "the block", string(fields), `{"image":"ubuntu-22-04-x64","privateNetworking":true,"region":"ams3","size":"s-4vcpu-8gb","tags":"shared"}`)
	equal(t, "the labels", fmt.Sprint(config.Labels), "map[env:prod tier:web]")
	equal(t, "the locks", strings.Join(config.LockedFields, " "), "region privateNetworking ipv6 labels.env")

	bare := object{"generateName": "bare", "fleetNamespace": "team-a", "preset": "small"}
	for _, action := range []string{"create", "none"} {
		equal(t, "the action", string(s.Do("POST", "/apply", bare).Want(200).Configs()[0].Plan.Action), action)
	}

	s.Do("POST", configs, fromPreset("small", "linodeConfig", object{})).Refused(422, wire.CodeInvalid, "is for digitaloceanConfig")
	s.Do("PUT", "/policies/size", object{"expression": `fields.size != "s-1vcpu-2gb" || config.preset != "small"`}).Want(200)
	s.Do("POST", configs, bare).Refused(422, wire.CodePolicyDenied)
}

func TestLocksBindEveryUpdateWhateverBecomesOfThePreset(t *testing.T) {
	rancher := sandboxtest.Memory(t)
	s := start(t, rancher)
	s.Do("PUT", "/presets/small", smallPreset).Want(200)
	for _, fields := range []object{newYork, {"region": nil}, {"region": ""}, {"ipv6": true}, {"private_networking": false}} {
		s.Do("POST", configs, fromPreset("small", dropletBlock, fields)).Refused(422, wire.CodeInvalid, "locked by the preset small")
	}
	request := fromPreset("small", dropletBlock, nil)
	request["driftPolicy"] = "report"
	config := s.Create(request)
	path := apptest.Path(config)
	drift(s, rancher, config, "region", "sfo3")

	manifest := object{"apiVersion": wire.APIVersion, "kind": dropletKind, "metadata": object{"name": config.Name, "namespace": "team-a"}, "region": "nyc1"}
	for round, fate := range []func(){
		func() {},
		func() { s.Do("PUT", "/presets/small", object{"config": object{dropletBlock: newYork}}).Want(200) },
		func() { s.Do("DELETE", "/presets/small", nil).Want(204) },
		s.Restart,
	} {
		fate()
		for _, reply := range []*apptest.Reply{
			s.Do("PUT", path, fromPreset("small", dropletBlock, newYork)),
			s.Do("PUT", path, droplet("team-a", "web", nil)),
			s.Do("PATCH", path+"?override=true", object{dropletBlock: newYork}),
			s.Do("PATCH", path, object{"preset": nil, dropletBlock: object{"region": nil}}),
			s.Do("PATCH", path, object{"labels": nil}),
			s.Do("PATCH", path, object{"labels": object{"env": "test"}}),
			s.Do("PATCH", path+"?force=true", object{dropletBlock: object{"ipv6": true}}, applyPatch...),
			s.Do("POST", "/apply", fromPreset("small", dropletBlock, newYork)),
			s.Do("POST", "/apply", manifest),
			s.Do("POST", path+"/accept-drift", nil),
		} {
			reply.Refused(422, wire.CodeInvalid, "locked by the preset small")
		}
		s.Do("PATCH", path, object{"preset": "other"}).Refused(422, wire.CodeInvalid, "preset cannot change")
		updated := s.Do("PUT", path, fromPreset("small", dropletBlock, object{"tags": fmt.Sprint("round", round)})).Want(200).Config()
		equal(t, "the region", updated.Fields["region"].String(), "ams3")
	}
}

func TestATeamSeesOnlyItsOwnPresetsAndNamespaces(t *testing.T) {
	s := start(t, nil)
	empty := object{dropletBlock: object{}}
	s.Do("PUT", "/presets/small", smallPreset).Want(200)
	s.Do("PUT", "/presets/all", object{"config": empty}).Want(200)
	s.Do("PUT", "/presets/theirs", object{"config": empty, "fleetNamespaces": []string{"team-b"}}).Want(200)
	equal(t, "the admin's list", names(s.Client, "/presets"), "all small theirs")
	equal(t, "the list for team-a", names(s.Client, "/presets?fleetNamespace=team-a"), "all small")

	editor := member(s, wire.RoleEditor, "team-a")
	for _, team := range []apptest.Client{editor, member(s, wire.RoleViewer, "team-a")} {
		equal(t, "the list", names(team, "/presets"), "all small")
		equal(t, "the list for another team", names(team, "/presets?fleetNamespace=team-b"), "")
		for _, path := range []string{"/presets", "/presets/small", "/presets/small/schema"} {
			body := string(team.Do("GET", path, nil).Want(200).Body)
			contains(t, body, "team-a")
			equal(t, "whether "+path+" names team-b", strings.Contains(body, "team-b"), false)
		}
		team.Do("GET", "/presets/theirs", nil).Refused(404, wire.CodeNotFound)
		team.Do("GET", "/presets/theirs/schema", nil).Refused(404, wire.CodeNotFound)
		team.Do("PUT", "/presets/small", smallPreset).Refused(403, wire.CodeForbidden)
		team.Do("DELETE", "/presets/small", nil).Refused(403, wire.CodeForbidden)
	}
	for _, name := range []string{"theirs", "absent"} {
		editor.Do("POST", configs, fromPreset(name, dropletBlock, nil)).Refused(422, wire.CodeInvalid, "There is no preset")
	}
}

func TestAPresetIsRefusedOnlyForWhatNoRequestCouldMend(t *testing.T) {
	s := start(t, nil)
	for preset, want := range map[string]string{
		`{}`:                       "/config config must be part of a request",
		`config: [a]`:              "/config config must be part of a request",
		`config: {labels: {a: b}}`: "exactly one driver block",
		`config: {azureConfig: {}, linodeConfig: {}}`:           "exactly one driver block",
		`config: {generateName: a, linodeConfig: {}}`:           "/config/generateName generateName belongs to each request",
		`config: {amazonec2Config: {zone: eu-west-1b}}`:         "/config/amazonec2Config/zone",
		`config: {amazonec2Config: {regoin: eu-west-1}}`:        "Did you mean region?",
		`config: {linodeConfig: {token: (secret)}}`:             "there is none",
		`{config: {linodeConfig: {}}, locked: [image, regoin]}`: "/locked/1",
		`{config: {linodeConfig: {}}, locked: [labels]}`:        "as in labels.team",
		`{config: {linodeConfig: {}}, locked: [suspended]}`:     "cannot be locked",
		`{config: {amazonec2Config: {}}, locked: [ami]}`:        "ami is required",
		`{config: {linodeConfig: {}}, fleetNamespaces: [A]}`:    "/fleetNamespaces/0",
	} {
		s.Do("PUT", "/presets/p", preset).Refused(422, wire.CodeInvalid, want)
	}
	huge := object{"config": object{dropletBlock: object{"userdata": "#!/bin/sh\n" + strings.Repeat("#", 1<<20)}}}
	s.Do("PUT", "/presets/p", huge).Refused(413, wire.CodeTooLarge)

	s.Do("PUT", "/presets/p?dryRun=true", `config: {amazonec2Config: {keypairName: shared}}`).Want(200)
	for _, driver := range drivers.NewCatalog(nil).All() {
		s.Do("PUT", "/presets/p?dryRun=true", object{"config": object{driver.Block: object{}}}).Want(200)
	}
	equal(t, "the list", names(s.Client, "/presets"), "")
}

func TestAPresetsSchemaSaysWhatIsLeftToFillIn(t *testing.T) {
	s := start(t, nil)
	s.Do("PUT", "/presets/ec2", `
config:
  labels: {env: prod}
  amazonec2Config: {region: eu-west-1, zone: b, vpcId: vpc-1, subnetId: subnet-1, securityGroups: [nodes], rootSize: 80}
locked: [region, vpcId, labels.env]
fleetNamespaces: [team-a]`).Want(200)
	schema := apptest.Decode[drivers.JSONSchema](s.Do("GET", "/presets/ec2/schema", nil).Want(200))
	block := schema.Properties["amazonec2Config"]
	equal(t, "what is required", fmt.Sprint(schema.Required, block.Required), "[generateName preset fleetNamespace amazonec2Config] [ami]")
	equal(t, "the locked region", block.Properties["region"], nil)
	equal(t, "the default rootSize", block.Properties["rootSize"].Default.String(), "80")
	equal(t, "the choices for a locked label", fmt.Sprint(schema.Properties["labels"].Properties["env"].Enum), "[prod]")

	// A form sends every default back.
	request, fields := defaultsOf(&schema), defaultsOf(block)
	request["generateName"], request["amazonec2Config"], fields["ami"] = "web", fields, "ami-1"
	equal(t, "the namespace", s.Do("POST", configs, request).Want(201).Config().FleetNamespace, "team-a")
}

func defaultsOf(schema *drivers.JSONSchema) object {
	defaults := object{}
	for name, property := range schema.Properties {
		if property.Default.IsSet() {
			defaults[name] = property.Default
		}
	}
	return defaults
}
