package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestAPlantedSecretReachesRancherAndNothingElse(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) {
		s := startOn(t, "", sandboxtest.Memory(t))
		s.plantSecrets(s.Settings.DataDir)
	})
	t.Run("postgres", func(t *testing.T) {
		postgres := testenv.StartPostgres(t, true)
		startOn(t, postgres.URL, sandboxtest.Real(t)).plantSecrets(postgres.DataDir())
	})
}

func (s *stack) plantSecrets(databaseDir string) {
	const secret, userData, visible = "planted-secret", "planted-user-data", "visible-marker"
	t := s.t
	var single, others bytes.Buffer
	say := func(into *bytes.Buffer, status int, method, path string, body any) *apptest.Reply {
		reply := s.Do(method, path, body, "Idempotency-Key", core.NewID()).Want(status)
		into.Write(reply.Body)
		return reply
	}
	script := "#!/bin/sh\necho " + userData
	request := ec2("a", object{"accessKey": "id", "secretKey": secret + "-1", "userdata": script, "kmsKey": visible})
	config := say(&single, 201, "POST", "/machine-configs?wait=60s", request).Config()
	path := apptest.Path(config)
	equal(t, "what Rancher holds", []any{s.live(config)["secretKey"], s.live(config)["userdata"]}, []any{secret + "-1", script})
	equal(t, "the user data that an editor reads", say(&single, 200, "GET", path, nil).Config().Fields["userdata"], text(script))

	s.Use(s.rancher, config, "prod", 1)
	change := ec2Patch(object{"secretKey": secret + "-2", "userdata": script + "-2"})
	say(&others, 409, "PATCH", path, change)
	say(&single, 200, "PATCH", path+"?allowRollout=true&wait=60s", change)
	say(&others, 422, "PATCH", path, ec2Patch(object{"secretKey": []string{secret}, "secretKy": secret, "userdata": "#cloud-config\n- [" + userData}))
	say(&others, 400, "PATCH", path, "amazonec2Config: {secretKey: *"+secret+"}")
	say(&others, 200, "POST", "/apply?dryRun=true", request)

	lastApplied := object{"annotations": object{"kubectl.kubernetes.io/last-applied-configuration": secret + "-4"}}
	s.outsideEdit(config, object{"secretKey": secret + "-3", "userdata": script + "-3", "metadata": lastApplied})
	equal(t, "the drift", s.AwaitState(config, wire.StateDrifted, "").Status.Drift[0], wire.Drift{Field: "secretKey", Desired: text("(secret)"), Actual: text("(secret)")})
	s.must(s.rancher.Create(doKind, namespace, "stray", object{"accessToken": secret + "-5", "userdata": script, "metadata": lastApplied}))
	say(&others, 200, "GET", "/unmanaged", nil)
	say(&others, 200, "POST", "/adopt?wait=60s", object{"items": []object{{"kind": doKind, "name": "stray"}}})
	for _, read := range []string{"/machine-configs", "/export", "/events", path + "/revisions"} {
		say(&others, 200, "GET", read, nil)
	}

	files := readTree(t, databaseDir)
	if !bytes.Contains(files, []byte(visible)) {
		t.Fatal("the database's files do not hold even the visible value, so searching them proves nothing")
	}
	for place, content := range map[string]string{"a reply": others.String(), "the log": s.Log.String(), "the database's files": string(files)} {
		wantAbsent(t, place, content, secret)
		wantAbsent(t, place, content, userData)
	}
	wantAbsent(t, "a reply about one config", single.String(), secret)
}

func wantAbsent(t *testing.T, place, content, secret string) {
	t.Helper()
	for _, form := range []string{secret, hex.EncodeToString([]byte(secret)), base64.StdEncoding.EncodeToString([]byte(secret[:12]))} {
		if at := strings.Index(content, form); at >= 0 {
			t.Errorf("%s holds %s: %q", place, secret, content[max(0, at-200):at+len(form)])
		}
	}
}

func readTree(t *testing.T, dir string) []byte {
	var all []byte
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path) // a running PostgreSQL removes files as it goes
			all = append(all, content...)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestAStoredSecretIsNeverSentToAnotherAddress(t *testing.T) {
	s := start(t)
	block := func(vcenter string, password any) object {
		return object{"generateName": "v", "vsphereConfig": object{"cloneFrom": "/t", "vcenter": vcenter, "password": password}}
	}
	config := s.Create(block("vc.example.test", "hunter2"))
	path := apptest.Path(config)
	equal(t, "the action", s.Do("PUT", path, block("vc.example.test", "(secret)")).Want(200).Config().Plan.Action, wire.ActionNone)

	move := object{"vsphereConfig": object{"vcenter": "other.example.test"}}
	s.Do("PUT", path, block("other.example.test", "(secret)")).Refused(422, wire.CodeInvalid, "another address")
	s.Do("POST", "/apply", block("other.example.test", "(secret)")).Refused(422, wire.CodeInvalid, "another address")
	s.Do("PATCH", path, move).Refused(422, wire.CodeInvalid, "another address")
	s.Do("PATCH", path+"?fieldManager=x&force=true", move, "Content-Type", "application/apply-patch+yaml").Refused(422, wire.CodeInvalid, "another address")

	s.patch(config, "", block("other.example.test", "new"))
	equal(t, "the password", s.live(config)["password"], "new")
	s.patch(config, "", block("third.example.test", nil))
	s.Do("PUT", path, block("third.example.test", "(secret)")).Refused(422, wire.CodeInvalid, "there is none")
}

func TestASecretThatWasSetInRancherIsNotSentToAnotherAddressEither(t *testing.T) {
	s := start(t)
	config := s.Create(object{"generateName": "v", "driftPolicy": "report", "vsphereConfig": object{"cloneFrom": "/t", "vcenter": "vc.example.test"}})
	s.outsideEdit(config, object{"password": "set-in-rancher"})
	s.AwaitState(config, wire.StateDrifted, "")
	for _, move := range []object{{"vcenter": "other.example.test"}, {"vcenterPort": 8443}} {
		s.Do("PATCH", apptest.Path(config), object{"vsphereConfig": move}).Refused(422, wire.CodeInvalid, "password", "another address")
	}
	s.patch(config, "", object{"vsphereConfig": object{"vcenterPort": 443}})
}
