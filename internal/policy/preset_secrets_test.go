package policy_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

const (
	presetPassword = "password-of-the-preset"
	presetUserData = "#cloud-config\nruncmd: [join-token-of-the-preset]\n"
	presetVCenter  = "vcenter.example.com"
	otherVCenter   = "other.example.com"
)

func vspherePreset(vcenter, password, userData string) object {
	return object{"config": object{"vsphereConfig": object{
		"cloneFrom": "/Main/vm/ubuntu", "vcenter": vcenter, "username": "rancher", "password": password, "cloudConfig": userData,
	}}}
}

func TestAPresetsSecretsReachRancherAndNobodyElse(t *testing.T) {
	rancher := sandboxtest.Memory(t)
	s := start(t, rancher)
	saved := s.Do("PUT", "/presets/vm", vspherePreset(presetVCenter, presetPassword, presetUserData)).Want(200)
	contains(t, string(saved.Body), `"cloudConfig":"(secret)","password":"(secret)"`)
	kept := vspherePreset(presetVCenter, "(secret)", "(secret)")
	kept["locked"] = []string{"password"}
	replies := []*apptest.Reply{
		saved,
		s.Do("PUT", "/presets/vm", kept).Want(200),
		s.Do("PUT", "/presets/vm?dryRun=true", vspherePreset("https://not a host", presetPassword, presetUserData)).Want(422),
	}
	s.Do("PUT", "/presets/vm", vspherePreset(otherVCenter, "(secret)", "(secret)")).Refused(422, wire.CodeInvalid, "another address")
	s.Do("PUT", "/presets/vm", `config: {nutanixConfig: {password: (secret)}}`).Refused(422, wire.CodeInvalid, "there is none")

	config := s.Create(fromPreset("vm", "vsphereConfig", nil))
	held, err := rancher.Get(config.Kind, "team-a", config.Name)
	if err != nil {
		t.Fatal(err)
	}
	equal[any](t, "the password in Rancher", held["password"], presetPassword)
	equal[any](t, "the user data in Rancher", held["cloudConfig"], presetUserData)

	for _, path := range []string{"/presets", "/presets/vm", "/presets/vm/schema", "/events", configs, "/export", apptest.Path(config) + "/revisions"} {
		replies = append(replies, s.Do("GET", path, nil).Want(200))
	}
	said := s.Log.String() + string(member(s, wire.RoleViewer, "team-a").Do("GET", apptest.Path(config), nil).Want(200).Body)
	for _, reply := range replies {
		said += string(reply.Body)
	}
	if at := strings.Index(said, "-of-the-preset"); at >= 0 {
		t.Errorf("a secret came out: %s", said[max(0, at-300):at])
	}
}

func TestAPresetsSecretGoesOnlyToThePresetsAddress(t *testing.T) {
	s := start(t, nil)
	s.Do("PUT", "/presets/vm", vspherePreset(presetVCenter, presetPassword, presetUserData)).Want(200)
	editor := member(s, wire.RoleEditor, "team-a")
	editor.Do("POST", configs, fromPreset("vm", "vsphereConfig", object{"vcenter": otherVCenter})).Refused(422, wire.CodeInvalid, "another address")
	editor.Do("POST", configs, fromPreset("vm", "vsphereConfig", object{"vcenter": otherVCenter, "password": "own"})).Want(201)

	const absent = "absent"
	rapid.Check(t, func(t *rapid.T) {
		request := func() object {
			fields := object{
				"cloneFrom": "/Main/vm/ubuntu",
				"vcenter":   rapid.SampledFrom([]any{absent, otherVCenter, presetVCenter, nil, ""}).Draw(t, "vcenter"),
				"password":  rapid.SampledFrom([]any{absent, "(secret)", "own", nil, ""}).Draw(t, "password"),
			}
			for name, value := range fields {
				if value == absent {
					delete(fields, name)
				}
			}
			return fromPreset(rapid.SampledFrom([]string{"vm", "vm", ""}).Draw(t, "preset"), "vsphereConfig", fields)
		}
		created := editor.Do("POST", configs, request())
		if created.Status != 201 {
			created = editor.Do("POST", configs, fromPreset("vm", "vsphereConfig", nil)).Want(201)
		}
		config := created.Config()
		path := apptest.Path(config)
		writes := []func() *apptest.Reply{
			func() *apptest.Reply { return editor.Do("PUT", path, request()) },
			func() *apptest.Reply { return editor.Do("PATCH", path, request()) },
			func() *apptest.Reply { return editor.Do("PATCH", path+"?force=true", request(), applyPatch...) },
			func() *apptest.Reply {
				named := request()
				named["name"] = config.Name
				return editor.Do("POST", "/apply", named)
			},
			func() *apptest.Reply {
				return editor.Do("POST", path+"/rollback", object{"generation": rapid.IntRange(1, 3).Draw(t, "generation")})
			},
		}
		for range 8 {
			stored, err := s.App.Store.Configs(t.Context(), config.ConfigID())
			if err != nil {
				t.Fatal(err)
			}
			if fields := stored[config.ConfigID()].Spec.Fields(); fields["password"].String() == presetPassword && fields["vcenter"].String() != presetVCenter {
				t.Fatalf("the preset's password would go to %q", fields["vcenter"])
			}
			if reply := writes[rapid.IntRange(0, len(writes)-1).Draw(t, "write")](); reply.Status != 200 && reply.Status != 422 {
				t.Fatalf("a write answered %d: %s", reply.Status, reply.Body)
			}
		}
	})
}
