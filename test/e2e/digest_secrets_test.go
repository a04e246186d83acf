package e2e

import (
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/apptest"
)

func TestNoDigestConfirmsAGuessAtASecret(t *testing.T) {
	e := startEstate(t)
	keys := object{"accessKey": "AKIAIOSFODNN7EXAMPLE", "secretKey": "the-right-guess"}
	editor := e.token("dev", wire.RoleEditor, namespace)
	differ := func(what, path string, config *wire.MachineConfig, knowing object, guessing func(apptest.Client) *apptest.Reply) {
		t.Helper()
		if config != nil {
			path = apptest.Path(config) + path
		}
		digest := editor.Do("POST", path+"?dryRun=true", knowing).Want(200).Config().Plan.Digest
		equal(t, "whether a right guess gives the digest of "+what, guessing(editor).Want(200).Config().Plan.Digest == digest, false)
	}

	e.Do("PUT", "/presets/standard", object{"config": ec2Patch(ec2("", keys)["amazonec2Config"].(object))}).Want(200)
	differ("a preset", "/machine-configs", nil, object{"generateName": "a", "preset": "standard"}, func(c apptest.Client) *apptest.Reply {
		return c.Do("POST", "/machine-configs?dryRun=true", object{"generateName": "a", "preset": "standard", "amazonec2Config": keys})
	})

	config := e.Create(ec2("b", keys))
	e.patch(config, "", ec2Patch(object{"accessKey": nil, "secretKey": nil}))
	differ("a rollback", "/rollback", config, object{"generation": 1}, func(c apptest.Client) *apptest.Reply {
		return c.Do("PATCH", apptest.Path(config)+"?dryRun=true", ec2Patch(keys))
	})

	proposal := object{"title": "Keys", "select": object{"name": config.Name}, "patch": ec2Patch(keys)}
	proposed := changeIn(e.token("other", wire.RoleEditor, namespace).Do("POST", "/changes", proposal).Want(201))
	guessed := changeIn(editor.Do("POST", "/changes?dryRun=true", proposal).Want(200))
	equal(t, "whether a right guess finds another's proposal", []bool{guessed.ID != "", guessed.Plan.Digest == proposed.Plan.Digest}, []bool{false, false})
}
