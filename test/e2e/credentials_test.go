package e2e

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

type texts = map[string]string

func (s *stack) awsCredential(name string) string {
	return s.rancher.AddCredential("cc-"+name, sandbox.Credential{
		Name: name, Driver: "amazonec2", Fields: texts{"accessKey": "first-key", "secretKey": "first-secret", "defaultRegion": "eu-west-1"},
	})
}

// signedIn makes a config, and a cluster with a credential whose pool workers has two machines on it.
func (s *stack) signedIn(cluster, credential string, request object) *wire.MachineConfig {
	s.t.Helper()
	config := s.Create(request)
	s.ok(s.rancher.AddClusters(sandbox.Cluster{
		Namespace: config.FleetNamespace, Name: cluster, Labels: config.Labels, Credential: credential, Pools: []sandbox.Pool{poolOf("workers", config, 2)},
	}))
	return s.awaitMachines(config, wire.HealthHealthy)
}

func (s *stack) rotate(id string, fields object) *apptest.Reply {
	return s.Do("PATCH", "/credentials/"+id, object{"fields": fields})
}

func (s *stack) credential(id string) wire.Credential {
	s.t.Helper()
	return apptest.Decode[wire.Credential](s.Do("GET", "/credentials/"+id, nil).Want(200))
}

func (s *stack) credentialEvents(id string) []wire.EventType {
	return s.events(&wire.MachineConfig{Name: id})
}

func faultCodes(faults []wire.Fault) (codes []wire.Code) {
	for _, fault := range faults {
		codes = append(codes, fault.Code)
	}
	return codes
}

func TestARotatedSecretReachesRancherAloneAndReplacesNoMachine(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		s := startOn(t, "", withMachines(t, sandbox.V1Beta2))
		s.rotateAndSearch(s.Settings.DataDir)
	})
	t.Run("postgres", func(t *testing.T) {
		postgres := testenv.StartPostgres(t, true)
		startOn(t, postgres.URL, withMachines(t, sandbox.V1Beta1)).rotateAndSearch(postgres.DataDir())
	})
}

func (s *stack) rotateAndSearch(databaseDir string) {
	const secret = "planted-secret"
	t, id := s.t, s.awsCredential("aws")
	s.signedIn("prod", id, ec2("prod", nil))
	inline := s.signedIn("legacy", id, ec2("legacy", object{"accessKey": "own", "secretKey": "own-secret"}))
	before, err := s.rancher.Truths()
	s.ok(err)

	body := object{"fields": object{"accessKey": "second-key", "secretKey": " " + secret + "\n"}}
	dry := s.Do("PATCH", "/credentials/cc-aws?dryRun=true", body).Want(200)
	equal(t, "the secret after a dry run", s.rancher.CredentialFields(id)["secretKey"], "first-secret")
	equal(t, "the events of a dry run", s.credentialEvents(id), nil)

	reply := s.Do("PATCH", "/credentials/"+id, body).Want(200)
	rotated := apptest.Decode[wire.Credential](reply)
	equal(t, "what Rancher holds", s.rancher.CredentialFields(id), texts{"accessKey": "second-key", "secretKey": secret, "defaultRegion": "eu-west-1"})
	equal(t, "the changed fields", rotated.Changed, []string{"accessKey", "secretKey"})
	equal(t, "the warnings", faultCodes(rotated.Warnings), []wire.Code{wire.CodeUntested, wire.CodeOverridden})
	equal(t, "the events", s.credentialEvents(id), []wire.EventType{wire.EventCredentialUpdating, wire.EventCredentialUpdated})

	read := s.credential(id)
	equal(t, "the visible fields", read.Fields, texts{"accessKey": "second-key", "defaultRegion": "eu-west-1"})
	equal(t, "the last change", *read.LastChange, wire.CredentialChange{Time: rotated.LastChange.Time, Fields: rotated.Changed, Confirmed: true})
	equal(t, "the users", []string{read.UsedBy[0].Path(), read.UsedBy[1].Path()}, []string{namespace + "/legacy/workers", namespace + "/prod/workers"})
	equal(t, "the overrides", read.OverriddenBy, []wire.CredentialOverride{{FleetNamespace: namespace, Name: inline.Name, Managed: true, Fields: rotated.Changed}})
	after, err := s.rancher.Truths()
	s.ok(err)
	equal(t, "the machines", after, before)

	// A cloud that quotes the secret is the last way in which it could come back.
	s.rancher.SetCloud(sandbox.CloudRule{Field: "secretKey", Value: secret, Outcome: sandbox.Refuse, Message: "AuthFailure: nobody knows {secretKey} here"})
	s.ok(s.rancher.EditPool(namespace, "prod", "workers", object{"quantity": 3}))
	s.awaitHealth("prod/workers", wire.HealthFailing, "AuthFailure: nobody knows (hidden) here")

	replies := string(dry.Body) + string(reply.Body) + string(s.rotate(id, object{secret: "x", "secretKey": []string{secret}}).Want(422).Body) +
		string(s.rotate(id, object{secret: "x"}).Want(422).Body)
	for _, path := range []string{"/credentials", "/events", "/pools", "/pools/" + namespace + "/prod/workers/machines", "/machine-configs"} {
		replies += string(s.Do("GET", path, nil).Want(200).Body)
	}
	files := string(readTree(t, databaseDir))
	if !strings.Contains(files, "Changed accessKey, secretKey") {
		t.Fatal("the database's files do not hold even the event, so searching them proves nothing")
	}
	for place, content := range (texts{"a reply": replies, "the log": s.Log.String(), "the database's files": files}) {
		wantAbsent(t, place, content, secret)
	}
}

func TestAPoolThatFailsAfterARotationPointsToItsCredentialUntilAMachineIsMade(t *testing.T) {
	t.Parallel()
	s := startOn(t, "", withMachines(t, sandbox.V1Beta2))
	id := s.awsCredential("aws")
	config := s.signedIn("prod", id, ec2("prod", nil))
	inline := s.signedIn("legacy", id, ec2("legacy", object{"accessKey": "own", "secretKey": "own-secret"}))
	s.rancher.SetCloud(
		sandbox.CloudRule{Field: "secretKey", Value: "mistyped", Outcome: sandbox.Refuse, Message: "AuthFailure"},
		sandbox.CloudRule{Field: "ami", Value: "ami-bad", Outcome: sandbox.Refuse, Message: "InvalidAMIID.NotFound"})

	s.rotate(id, object{"secretKey": "mistyped"}).Want(200)
	s.ok(s.rancher.EditPool(namespace, "prod", "workers", object{"quantity": 3}))
	pool := s.awaitHealth("prod/workers", wire.HealthFailing, "AuthFailure. Check the cloud credential "+id)
	equal(t, "the suspect", pool.LastFailure.SuspectCredential, id)
	s.roll(inline, "ami-bad", "")
	equal(t, "the suspect of a config with its own secret", s.awaitHealth("legacy/workers", wire.HealthFailing, "InvalidAMIID").LastFailure.SuspectCredential, "")
	users := s.credential(id).UsedBy
	equal(t, "which pools suspect the credential", []bool{users[0].Suspect, users[1].Suspect}, []bool{false, true})

	mended := apptest.Decode[wire.Credential](s.rotate(id, object{"secretKey": "second-secret"}).Want(200)).LastChange.Time
	s.awaitHealth("prod/workers", wire.HealthHealthy, "")
	// Kubernetes dates a machine to the second.
	testenv.Eventually(t, "the next second", func() bool { return time.Now().Truncate(time.Second).After(mended) })
	s.ok(s.rancher.EditPool(namespace, "prod", "workers", object{"quantity": 4}))
	testenv.Eventually(t, "a fourth machine", func() bool { return s.pool("prod/workers").Machines.Ready == 4 })
	s.roll(config, "ami-bad", "")
	equal(t, "the suspect once the credential has worked", s.awaitHealth("prod/workers", wire.HealthFailing, "InvalidAMIID").LastFailure.SuspectCredential, "")
}

func TestAMistakeInACredentialIsRefusedBeforeRancherSeesIt(t *testing.T) {
	s := start(t)
	stored := texts{"vcenter": "vc.example.test", "vcenterPort": "443", "username": "rancher", "password": "first"}
	id := s.rancher.AddCredential("cc-lab", sandbox.Credential{Driver: "vmwarevsphere", Fields: maps.Clone(stored)})
	for _, c := range []struct {
		fields   object
		code     wire.Code
		mentions string
	}{
		{object{}, wire.CodeRequired, "username, vcenter, vcenterPort, password"},
		{object{"pasword": "x"}, wire.CodeUnknownMember, "Did you mean password?"},
		{object{"password": " \n"}, wire.CodeRequired, "blank"},
		{object{"password": nil, "username": "other"}, wire.CodeRequired, "blank"},
		{object{"password": "(secret)"}, wire.CodeSecretNeeded, "/fields/password"},
		{object{"password": "<no value>"}, wire.CodePlaceholder, "/fields/password"},
		{object{"password": "one\ntwo"}, wire.CodeInvalidValue, "several lines"},
		{object{"password": strings.Repeat("x", 200<<10)}, wire.CodeTooLarge, "128 KiB"},
		{object{"vcenter": "other.example.test"}, wire.CodeSecretNeeded, "another address"},
		{object{"vcenterPort": 8443}, wire.CodeSecretNeeded, "another address"},
		{object{"vcenter": "https://vc.example.test/sdk", "password": "x"}, wire.CodeInvalidValue, "only the host"},
	} {
		equal(t, "the faults that mention "+c.mentions, faultCodes(s.rotate(id, c.fields).Refused(422, wire.CodeInvalid, c.mentions).Errors), []wire.Code{c.code})
	}
	s.Do("PATCH", "/credentials/"+id, object{"password": "x"}).Refused(422, wire.CodeInvalid, "fields")
	for _, absent := range []string{"cc-absent", "kube-system:cc-lab", "..%2Fsettings%2Fcacerts"} {
		s.rotate(absent, object{"password": "x"}).Refused(404, wire.CodeNotFound)
	}
	equal(t, "what the same address changes", apptest.Decode[wire.Credential](s.rotate(id, object{"vcenterPort": 443}).Want(200)).Changed, nil)
	equal(t, "what Rancher holds", s.rancher.CredentialFields(id), stored)
	equal(t, "the events", s.credentialEvents(id), nil)

	s.rotate(id, object{"vcenter": "other.example.test", "password": "second"}).Want(200)
	renamed := apptest.Decode[wire.Credential](s.rotate(id, object{"username": "other"}).Want(200))
	equal(t, "the warnings of a new account", faultCodes(renamed.Warnings), []wire.Code{wire.CodeUntested, wire.CodeDoubtful})
	equal(t, "the driver", renamed.Driver, "vsphere")
}

func TestALostReplyIsAnUnknownOutcomeAndHarvesterRefusesTheRepeat(t *testing.T) {
	s := start(t)
	id := s.rancher.AddCredential("cc-hv", sandbox.Credential{Driver: "harvester", Annotations: texts{"rancher.io/expiration-timestamp": "1800000000000"}})
	equal(t, "the expiry", s.credential(id).ExpiresAt, time.Unix(1800000000, 0).UTC())
	fields := object{"kubeconfigContent": "users:\n- user: {token: 'kubeconfig-u-abcde:planted'}"}

	s.rancher.SetFault(sandbox.LoseReplies)
	lost := s.rotate(id, fields).Refused(503, wire.CodeUnavailable, "outcome is unknown", "same kubeconfig")
	equal(t, "the faults", faultCodes(lost.Errors), []wire.Code{wire.CodeOutcomeUnknown})
	equal[any](t, "what Rancher holds", s.rancher.CredentialFields(id)["kubeconfigContent"], fields["kubeconfigContent"])
	unconfirmed := s.credential(id).LastChange
	equal(t, "whether it is confirmed", unconfirmed.Confirmed, false)

	s.rancher.SetFault(sandbox.Healthy)
	s.rotate(id, fields).Refused(422, wire.CodeInvalid, "that one was stored")
	equal(t, "the last change after a refusal", s.credential(id).LastChange, unconfirmed)

	s.rancher.SetFault(sandbox.Down)
	equal(t, "the faults of a write that was never sent", s.rotate(id, fields).Refused(503, wire.CodeUnavailable).Errors, nil)
	equal(t, "the events", s.credentialEvents(id), []wire.EventType{
		wire.EventCredentialUpdating, wire.EventCredentialUnconfirmed, wire.EventCredentialUpdating, wire.EventCredentialRefused,
	})
}

func TestARotationIsOnRecordBeforeRancherGetsIt(t *testing.T) {
	s := start(t)
	id, arrived, release := s.awsCredential("aws"), make(chan struct{}), make(chan struct{})
	s.rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut {
			close(arrived)
			<-release
		}
		next.ServeHTTP(w, r)
	})
	go func() { _, _ = s.Try("PATCH", "/credentials/"+id, object{"fields": object{"secretKey": "second"}}) }()
	<-arrived
	meanwhile := s.credentialEvents(id)
	close(release)
	equal(t, "the events meanwhile", meanwhile, []wire.EventType{wire.EventCredentialUpdating})
	s.awaitEvent(&wire.MachineConfig{Name: id}, wire.EventCredentialUpdated)
}

func TestWithoutItsRoleACredentialCallNamesTheRule(t *testing.T) {
	s := start(t)
	listed := func() []*wire.Credential {
		return apptest.Decode[wire.CredentialList](s.Do("GET", "/credentials", nil).Want(200)).Items
	}
	equal(t, "the credentials of an empty Rancher", listed(), []*wire.Credential{})
	id := s.awsCredential("aws")
	s.awsCredential("more")
	s.rancher.AddCredential("cc-snapshots", sandbox.Credential{Driver: "s3"})
	s.rancher.SetPageSize(1)
	equal(t, "how many are listed", len(listed()), 2)

	refused := func(method, path string) {
		t.Helper()
		s.Do(method, "/credentials"+path, object{"fields": object{"secretKey": "second"}}).
			Refused(403, wire.CodeForbidden, "get and update on secrets in the namespace cattle-global-data", "rancher-role-credentials.yaml")
	}
	s.rancher.Forbid(sandbox.Access{Verb: "update", Resource: "secrets"})
	refused("PATCH", "/"+id+"?dryRun=true")
	refused("PATCH", "/"+id)
	equal(t, "the last change", s.credential(id).LastChange, nil)
	s.rancher.Forbid(sandbox.CredentialAccess)
	refused("GET", "")
	refused("GET", "/"+id)
	s.Create(ec2("all-else-works", nil))
}

func TestOneStagedChangeMovesAnInlineSecretToTheCredential(t *testing.T) {
	t.Parallel()
	s := startOn(t, "", withMachines(t, sandbox.V1Beta2))
	id := s.awsCredential("aws")
	config := s.signedIn("prod", id, ec2("prod", object{"accessKey": "own", "secretKey": "own-secret"}))
	equal(t, "how many configs override it", len(s.credential(id).OverriddenBy), 1)

	change := apptest.Decode[wire.StagedChange](s.Do("POST", "/changes?allowRollout=true",
		`{title: Use the credential, select: {cluster: prod}, patch: {amazonec2Config: {accessKey: null, secretKey: null}}, strategy: {soak: 1ms}}`).Want(201))
	equal(t, "the change's state", apptest.Decode[wire.StagedChange](s.Do("GET", "/changes/"+change.ID+"?wait=60s", nil).Want(200)).State, wire.ChangeSucceeded)
	equal(t, "the config's own secret", s.live(config)["secretKey"], "")
	equal(t, "the overrides", s.credential(id).OverriddenBy, []wire.CredentialOverride{})
	sandboxtest.AwaitPool(t, s.rancher, namespace, "prod", "workers", sandboxtest.Settled)
}

func TestAnOperatorSeesOnlyTheCredentialsOfTheirOwnPools(t *testing.T) {
	t.Parallel()
	s := startOn(t, "", withMachines(t, sandbox.V1Beta2))
	shared, theirs := s.awsCredential("shared"), s.awsCredential("payroll")
	s.awsCredential("payroll-spare")
	for cluster, credential := range (texts{"ledger": shared, "payroll-a": shared, "payroll-b": theirs}) {
		request := ec2(cluster, object{"accessKey": "own", "secretKey": "own-secret"})
		if cluster != "ledger" {
			request["fleetNamespace"] = "team-b"
		}
		s.signedIn(cluster, credential, request)
	}
	grants := []object{{"role": "operator", "fleetNamespace": namespace}, {"role": "viewer", "fleetNamespace": "*"}}
	operator := s.As(apptest.Decode[wire.Token](s.Do("POST", "/tokens", object{"name": "ledger", "grants": grants}).Want(201)).Secret)

	list := operator.Do("GET", "/credentials", nil).Want(200)
	items := apptest.Decode[wire.CredentialList](list).Items
	equal(t, "the credentials, pools and configs seen", []int{len(items), len(items[0].UsedBy), len(items[0].OverriddenBy)}, []int{1, 1, 1})
	if replies := string(slices.Concat(list.Body, operator.Do("GET", "/credentials/"+shared, nil).Want(200).Body)); strings.Contains(replies, "payroll") {
		t.Errorf("another team has left a trace: %s", replies)
	}
	hidden := operator.Do("GET", "/credentials/cc-payroll", nil).Refused(404, wire.CodeNotFound)
	absent := operator.Do("GET", "/credentials/cc-absent", nil).Refused(404, wire.CodeNotFound)
	equal(t, "the answer for a hidden credential", strings.Replace(hidden.Detail, "payroll", "absent", 1), absent.Detail)
}

func TestATeamsOperatorSeesNothingOfAnotherTeamsPoolsConfigsOrCredentials(t *testing.T) {
	t.Parallel()
	s := startOn(t, "", withMachines(t, sandbox.V1Beta2))
	shared, theirs := s.awsCredential("shared"), s.awsCredential("payroll")
	s.awsCredential("payroll-spare")
	request := func(name, team string) object {
		request := ec2(name, object{"accessKey": "own", "secretKey": "own-secret"})
		request["labels"] = object{"team": team}
		return request
	}
	own := s.signedIn("ledger", shared, request("ledger", "ledger"))
	s.signedIn("payroll-a", shared, request("payroll-a", "payroll"))
	s.signedIn("payroll-b", theirs, request("payroll-b", "payroll"))
	// This cluster is the team's, and its config is not.
	s.signedIn("borrower", shared, request("lent", "payroll"))
	s.ok(s.rancher.LabelCluster(namespace, "borrower", texts{"team": "ledger"}))
	testenv.Eventually(t, "the cluster's new team", func() bool { return s.pool("borrower/workers").ClusterLabels["team"] == "ledger" })

	for _, within := range []string{namespace, "*"} {
		grants := []object{{"role": "operator", "fleetNamespace": within, "team": "ledger"}}
		operator := s.As(apptest.Decode[wire.Token](s.Do("POST", "/tokens", object{"name": "ledger", "grants": grants}).Want(201)).Secret)
		list := operator.Do("GET", "/credentials", nil).Want(200)
		items := apptest.Decode[wire.CredentialList](list).Items
		equal(t, "the credentials and pools seen", []int{len(items), len(items[0].UsedBy)}, []int{1, 2})
		equal(t, "the configs seen", items[0].OverriddenBy, []wire.CredentialOverride{
			{FleetNamespace: namespace, Name: own.Name, Managed: true, Fields: []string{"accessKey", "secretKey"}},
		})
		if replies := string(slices.Concat(list.Body, operator.Do("GET", "/credentials/"+shared, nil).Want(200).Body)); strings.Contains(replies, "payroll") {
			t.Errorf("another team has left a trace: %s", replies)
		}
		operator.Do("GET", "/credentials/"+theirs, nil).Refused(404, wire.CodeNotFound)
		operator.Do("PATCH", "/credentials/"+shared, object{"fields": object{"secretKey": "second"}}).Refused(403, wire.CodeForbidden)
	}
}
