package policy_test

import (
	"encoding/pem"
	"fmt"
	"maps"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

const storedToken = "the-stored-token"

func withToken(c apptest.Client) string {
	return apptest.Path(c.Do("POST", configs, droplet("team-a", "web", object{"accessToken": storedToken})).Want(201).Config())
}

func tryToken(c apptest.Client, path, token string) *apptest.Reply {
	return c.Do("PATCH", path+"?dryRun=true", object{dropletBlock: object{"accessToken": token}})
}

func TestOfAThousandGuessesByDryRunTenAreAnswered(t *testing.T) {
	var ahead atomic.Int64
	settings := apptest.Settings(t, "", nil)
	settings.Clock = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	s := apptest.Start(t, settings)
	path, editor := withToken(s.Client), member(s, wire.RoleEditor, "team-a")
	statuses := map[int]int{}
	for i := range 1000 {
		statuses[tryToken(editor, path, fmt.Sprint("attempt-", i)).Status]++
	}
	equal(t, "the answers", fmt.Sprint(statuses), "map[200:10 429:990]")
	right := tryToken(editor, path, storedToken)
	right.Refused(429, wire.CodeRateLimited, "accessToken")
	equal(t, "whether it says how long to wait", right.Header.Get("Retry-After") != "", true)

	logged := events(s.Client, "type=secret.guessed&actor=editor-team-a")
	equal(t, "the number of events", len(logged), 11)
	equal(t, "whether they show a value", strings.Contains(fmt.Sprint(logged), "attempt-"), false)

	editor.Do("PATCH", path, object{dropletBlock: object{"accessToken": "(secret)", "region": "fra1"}}).Want(200)
	tryToken(member(s, wire.RoleOperator, "team-a"), path, storedToken).Want(200)
	ahead.Store(int64(time.Hour))
	tryToken(editor, path, storedToken).Want(200)
}

func TestALockedPresetSecretAnswersTenGuesses(t *testing.T) {
	s := start(t, nil)
	s.Do("PUT", "/presets/small", object{"config": object{dropletBlock: object{"accessToken": storedToken}}, "locked": []string{"accessToken"}}).Want(200)
	editor := member(s, wire.RoleEditor, "team-a")
	create := func(path, token string) *apptest.Reply {
		return editor.Do("POST", path, fromPreset("small", dropletBlock, object{"accessToken": token}))
	}
	for i := range 10 {
		create([]string{configs, dryCreate}[i%2], fmt.Sprint("attempt-", i)).Refused(422, wire.CodeInvalid, "locked")
	}
	create(configs, "one-more").Refused(429, wire.CodeRateLimited)
	create(configs, storedToken).Refused(429, wire.CodeRateLimited)
	equal(t, "the number of events", len(events(s.Client, "type=secret.guessed&name=small")), 11)

	made := editor.Do("POST", configs, fromPreset("small", dropletBlock, nil)).Want(201).Config()
	tryToken(editor, apptest.Path(made), storedToken).Refused(429, wire.CodeRateLimited)
}

func TestAPipelineThatSendsTheRightSecretIsNeverLimited(t *testing.T) {
	s := start(t, nil)
	pipeline := member(s, wire.RoleEditor, "team-a")
	for run := range 60 {
		// It plans and applies each time, and rotates the secret now and then.
		file := droplet("team-a", "web", object{"accessToken": fmt.Sprint(storedToken, run/20)})
		pipeline.Do("POST", "/apply?dryRun=true", file).Want(200)
		pipeline.Do("POST", "/apply", file).Want(200)
	}
	equal(t, "the events, one for the plan of each rotation", len(events(s.Client, "type=secret.guessed")), 2)
}

func TestTheLimitOnGuessesHoldsAcrossReplicas(t *testing.T) {
	settings := apptest.Settings(t, testenv.PostgresURL(t), nil)
	one, two := apptest.Start(t, settings), apptest.Start(t, settings)
	path, editor := withToken(one.Client), member(one, wire.RoleEditor, "team-a")
	var answered atomic.Int64
	var guesses sync.WaitGroup
	for i := range 40 {
		guesses.Go(func() {
			if tryToken([]apptest.Client{editor, two.As(editor.Token)}[i%2], path, fmt.Sprint("attempt-", i)).Status != 429 {
				answered.Add(1)
			}
		})
	}
	guesses.Wait()
	equal(t, "the guesses that were answered", answered.Load(), 10)
}

func TestALockCoversTheFieldsThatChooseTheSameThing(t *testing.T) {
	s := start(t, nil)
	s.Do("PUT", "/presets/os", `{locked: [flavorName], config: {openstackConfig: {
		authUrl: "https://keystone.example.com:5000/v3", region: one, availabilityZone: nova, flavorName: small, imageName: ubuntu}}}`).Want(200)
	editor := member(s, wire.RoleEditor, "team-a")
	const bypass = "flavorId chooses the same thing as flavorName"
	editor.Do("POST", configs, fromPreset("os", "openstackConfig", object{"flavorId": "42"})).Refused(422, wire.CodeInvalid, bypass)
	made := editor.Do("POST", configs, fromPreset("os", "openstackConfig", nil)).Want(201).Config()
	editor.Do("PATCH", apptest.Path(made), object{"openstackConfig": object{"flavorId": "42"}}).Refused(422, wire.CodeInvalid, bypass)
}

func TestWeakeningTheWayToASecretsAddressNeedsTheSecretAgain(t *testing.T) {
	s := start(t, nil)
	editor := member(s, wire.RoleEditor, "team-a")
	for _, c := range []struct {
		example, block, secret string
		weaker                 object
	}{
		{"nutanix", "nutanixConfig", "password", object{"insecure": true}},
		{"openstack", "openstackConfig", "password", object{"insecure": true}},
		{"openstack", "openstackConfig", "password", object{"cacert": certificate(t)}},
		{"amazonec2", "amazonec2Config", "secretKey", object{"insecureTransport": true}},
	} {
		request, err := document.ReadOne([]byte(example(t, c.example)))
		if err != nil {
			t.Fatal(err)
		}
		block := request.Get(c.block).With([]string{c.secret}, machineconfig.NodeOf(drivers.Text(storedToken)))
		if c.secret == "secretKey" {
			block = block.With([]string{"accessKey"}, machineconfig.NodeOf(drivers.Text("AKIAIOSFODNN7EXAMPLE"))).
				With([]string{"endpoint"}, machineconfig.NodeOf(drivers.Text("ec2.example.com")))
		}
		s.Do("PUT", "/presets/p", object{"config": object{c.block: block}}).Want(200)
		needed := func(reply *apptest.Reply) {
			t.Helper()
			equal(t, "the fault", reply.Refused(422, wire.CodeInvalid, c.secret).Errors[0].Code, wire.CodeSecretNeeded)
		}
		needed(editor.Do("POST", configs, fromPreset("p", c.block, c.weaker)))
		path := apptest.Path(editor.Do("POST", configs, fromPreset("p", c.block, nil)).Want(201).Config())
		needed(editor.Do("PATCH", path, object{c.block: c.weaker}))

		own := object{c.secret: "the-editors-own"}
		if c.secret == "secretKey" {
			own["accessKey"] = "AKIAI44QH8DHBEXAMPLE"
		}
		maps.Copy(own, c.weaker)
		editor.Do("PATCH", path, object{c.block: own}).Want(200)
	}
}

func certificate(t *testing.T) string {
	server := httptest.NewTLSServer(nil)
	t.Cleanup(server.Close)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}
