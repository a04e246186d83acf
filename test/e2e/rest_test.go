package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/apptest"
)

func TestAConfigIsCreatedChangedAndDeleted(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *stack) {
		request := ec2("prod-pool1-", object{"rootSize": 80, "volumeType": ""})
		request["labels"] = object{"team": "ledger"}
		reply := s.Do("POST", "/machine-configs?wait=60s", request).Want(201)
		config := reply.Config()
		wantState(t, config, wire.StateReady)
		if !regexp.MustCompile(`^nc-prod-pool1-[a-z0-9]{5}$`).MatchString(config.Name) {
			t.Fatalf("the name is %s", config.Name)
		}
		equal(t, "Location", reply.Header.Get("Location"), "/api/v1"+apptest.Path(config))
		equal(t, "ETag", reply.Header.Get("ETag"), `"1"`)
		equal(t, "the reference", config.MachineConfigRef, wire.ConfigRef{APIVersion: wire.APIVersion, Kind: ec2Kind, Name: config.Name})
		equal(t, "the effective sshUser", config.Status.Effective["sshUser"], text("ubuntu"))
		live := s.live(config)
		equal(t, "rootSize, volumeType and instanceType", []any{live["rootSize"], live["volumeType"], live["instanceType"]}, []any{"80", "", "t3a.medium"})

		config = s.patch(config, "", object{"labels": object{"tier": 1}, "amazonec2_config": object{"root_size": nil, "instance_type": "m6i.large"}})
		equal(t, "the changes", config.Plan.Changes, []wire.Change{
			{Field: "instanceType", From: text("t3a.medium"), To: text("m6i.large")},
			{Field: "rootSize", From: text("80"), To: unset},
			{Field: "labels.tier", From: unset, To: text("1")},
		})
		equal(t, "observedGeneration", config.Status.ObservedGeneration, 2)
		equal(t, "an unset rootSize", s.live(config)["rootSize"], "16")

		config = s.Do("PUT", apptest.Path(config)+"?wait=60s", ec2("prod-pool1", nil)).Want(200).Config()
		live = s.live(config)
		equal(t, "what a PUT omits", []any{live["volumeType"], metadata(live, "labels")["team"]}, []any{"gp2", nil})
		equal(t, "a stored default that a PUT omits", live["instanceType"], "m6i.large")

		wantState(t, s.Do("DELETE", apptest.Path(config)+"?wait=60s", nil).Want(202).Config(), wire.StateDeleting)
		s.Do("GET", apptest.Path(config), nil).Refused(404, wire.CodeNotFound)
		equal(t, "the object exists", s.exists(config), false)
		equal(t, "the events", s.events(config), []wire.EventType{
			wire.EventCreated, wire.EventReady, wire.EventUpdated, wire.EventReady, wire.EventUpdated, wire.EventReady, wire.EventDeleting, wire.EventDeleted,
		})
	})
}

func TestALongGenerateNameIsCutAsKubernetesCutsIt(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		for _, generateName := range []string{strings.Repeat("a", 200), strings.Repeat("b", 54) + ".c"} {
			config := s.Create(ec2(generateName, nil))
			equal(t, "the name's start", config.Name[:58], ("nc-" + generateName)[:58])
			equal(t, "the name's length", len(config.Name), 63)
		}
	})
}

func TestEveryFaultIsListedAtOnceAndNothingIsStored(t *testing.T) {
	s := start(t)
	problem := s.Do("POST", "/machine-configs", `
generateName: Prod_1
name: mine
colour: red
labels: {"cluster.x-k8s.io/cluster-name": prod, team: "has space"}
driftPolicy: never
amazonec2_config:
  region: eu-west-1
  zone: eu-west-1b
  instanceTyp: m6i.large
  rootSize: 20
  root_size: 30
  monitoring: maybe
  security_group: nodes
  secretKey: (secret)
  vpcId: vpc-1
  subnetId: subnet-1
`).Refused(422, wire.CodeInvalid, "Did you mean instanceType?")
	lines := map[string]int{}
	for _, fault := range problem.Errors {
		lines[fault.Pointer] = fault.Line
	}
	equal(t, "the faults", len(problem.Errors), len(lines))
	equal(t, "where the faults are", lines, map[string]int{
		"/generateName": 2, "/name": 3, "/colour": 4, "/labels/cluster.x-k8s.io~1cluster-name": 5, "/labels/team": 5, "/driftPolicy": 6,
		"/amazonec2_config/ami": 7, "/amazonec2_config/zone": 9, "/amazonec2_config/instanceTyp": 10, "/amazonec2_config/root_size": 12,
		"/amazonec2_config/monitoring": 13, "/amazonec2_config/security_group": 14, "/amazonec2_config/secretKey": 15,
	})
	equal(t, "stored configs", len(s.list("")), 0)
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	s := start(t)
	config := s.Create(ec2("a", nil))
	path, big := apptest.Path(config), strings.Repeat("x", 950<<10)
	manyLabels := object{}
	for i := range 101 {
		manyLabels[fmt.Sprint("k", i)] = ""
	}
	for _, c := range []struct {
		method, path string
		body         any
		status       int
		code         wire.Code
		mentions     string
	}{
		{"POST", "/machine-configs", `{"generateName": "a"}`, 422, wire.CodeInvalid, "exactly one driver block"},
		{"POST", "/machine-configs", `{"generateName": "a", "azureConfig": null, "linode_config": []}`, 422, wire.CodeInvalid, "exactly one driver block"},
		{"POST", "/machine-configs", `{"generateName": "a", "azureConfig": {}, "linodeConfig": {}}`, 422, wire.CodeInvalid, "azureConfig and linodeConfig"},
		{"POST", "/machine-configs", `{"generateName": "a", "linodeConfig": [{}, {}]}`, 422, wire.CodeInvalid, "one object"},
		{"POST", "/machine-configs", `{"linodeConfig": {}}`, 422, wire.CodeInvalid, "generateName is required"},
		{"POST", "/machine-configs", `{"generateName": "-", "linodeConfig": {}}`, 422, wire.CodeInvalid, "generateName"},
		{"POST", "/machine-configs", `{"generateName": "a", "fleetNamespace": "A/b", "linodeConfig": {}}`, 422, wire.CodeInvalid, "fleetNamespace"},
		{"POST", "/machine-configs", `{"generateName": "a", "vsphareConfig": {}}`, 422, wire.CodeInvalid, "Did you mean vsphereConfig?"},
		{"POST", "/machine-configs", `{"generateName": "a", "azureConfig": {"privateAddressOnly": true}}`, 422, wire.CodeInvalid, "noPublicIp"},
		{"POST", "/machine-configs", `{"generateName": "a", "linodeConfig": {"label": "a\u0000"}}`, 400, wire.CodeUnreadable, "NUL"},
		{"POST", "/machine-configs", `{"generateName": "a", "generateName": "b"}`, 400, wire.CodeUnreadable, "generateName"},
		{"POST", "/machine-configs", `{"generateName": `, 400, wire.CodeUnreadable, "JSON"},
		{"POST", "/machine-configs", `[1]`, 422, wire.CodeInvalid, "A request is an object"},
		{"POST", "/machine-configs", "apiVersion: v1\nmetadata: {}", 422, wire.CodeInvalid, "/apply"},
		{"POST", "/machine-configs", strings.Repeat("[", 100) + strings.Repeat("]", 100), 400, wire.CodeUnreadable, "32"},
		{"POST", "/machine-configs", ec2("a", object{"userdata": "#!" + big}), 413, wire.CodeTooLarge, "900"},
		{"POST", "/machine-configs", `{"generateName": "a", "digitaloceanConfig": {"userdata": "#!` + strings.Repeat("<", 200<<10) + `"}}`, 413, wire.CodeTooLarge, "900"},
		{"POST", "/machine-configs", big + big + big, 413, wire.CodeTooLarge, "900"},
		{"POST", "/machine-configs?dryrun=true", ec2("a", nil), 400, wire.CodeUnreadable, "Did you mean dryRun?"},
		{"POST", "/machine-configs?dryRun", ec2("a", nil), 400, wire.CodeUnreadable, "dryRun=true"},
		{"POST", "/machine-configs?dryRun=All", ec2("a", nil), 400, wire.CodeUnreadable, "true or false"},
		{"POST", "/machine-configs?dryRun=false&dryRun=true", ec2("a", nil), 400, wire.CodeUnreadable, "more than once"},
		{"POST", "/machine-configs?wait=1s;dryRun=true", ec2("a", nil), 400, wire.CodeUnreadable, "malformed"},
		{"POST", "/machine-configs?wait=61s", ec2("a", nil), 400, wire.CodeUnreadable, "60s"},
		{"POST", "/apply", " \n", 400, wire.CodeUnreadable, "empty"},
		{"PUT", path, ec2("b", nil), 422, wire.CodeInvalid, "generateName cannot change"},
		{"PUT", path, `{"linodeConfig": {}}`, 422, wire.CodeInvalid, "driver cannot change"},
		{"PUT", path, `{"labels": {}}`, 422, wire.CodeInvalid, "amazonec2Config is required"},
		{"PATCH", path, `{"fleetNamespace": "team-a"}`, 422, wire.CodeInvalid, "fleetNamespace cannot change"},
		{"PATCH", path, `{"amazonec2Config": null}`, 422, wire.CodeInvalid, "cannot be removed"},
		{"PATCH", path, ec2Patch(object{"ami": nil}), 422, wire.CodeInvalid, "ami"},
		{"PATCH", path, object{"annotations": object{"ownerBindingsCreated": "true"}}, 422, wire.CodeInvalid, "reserved"},
		{"PATCH", path, object{"labels": manyLabels}, 422, wire.CodeInvalid, "100 labels"},
		{"PATCH", path, object{"annotations": object{"a": big[:251<<10]}}, 422, wire.CodeInvalid, "250 KiB"},
		{"POST", path + "/rollback", `{"generation": 7}`, 422, wire.CodeInvalid, "generation"},
		{"POST", path + "/rollback", `{"generaton": 1}`, 422, wire.CodeInvalid, "Did you mean generation?"},
		{"GET", "/machine-configs/fleet-default/a%00b", nil, 404, wire.CodeNotFound, "no machine config"},
		{"GET", "/machine-configs?limit=1001", nil, 400, wire.CodeUnreadable, "limit"},
		{"GET", "/machine-configs?cursor=!", nil, 400, wire.CodeUnreadable, "cursor"},
		{"GET", "/machine-configs?state=Happy&driver=aws&labelSelector=a+b&field=ami&q=%00", nil, 400, wire.CodeUnreadable, "5 faults"},
		{"GET", "/events?since=yesterday", nil, 400, wire.CodeUnreadable, "such as"},
		{"GET", "/nothing", nil, 404, wire.CodeNotFound, "no such route"},
		{"DELETE", "/machine-configs", nil, 405, "method-not-allowed", "Allow"},
	} {
		reply := s.Do(c.method, c.path, c.body)
		reply.Refused(c.status, c.code, c.mentions)
		equal(t, "the content type", reply.Header.Get("Content-Type"), "application/problem+json")
	}
	s.Do("PATCH", path, "[]", "Content-Type", "application/json-patch+json").Refused(415, wire.CodeUnsupportedMedia, "merge-patch")
	s.As("").Do("GET", "/machine-configs", nil).Refused(401, wire.CodeUnauthorized)
	equal(t, "stored configs", len(s.list("")), 1)
	equal(t, "the generation", s.Get(config).Generation, 1)
}

func TestValuesAreKeptAsWritten(t *testing.T) {
	s := start(t)
	config := s.Create("generateName: 0755\nlinode_config:\n- label: 1e3\n  instanceType: 0.50\n  region: no\n  tags: 0755\n  sshUser: true\n  createPrivateIp: \"true\"\n  uaPrefix: \" a\\r\\n\\t<é> \"\n")
	live := s.live(config)
	for name, want := range (object{"label": "1e3", "instanceType": "0.50", "region": "no", "tags": "0755", "sshUser": "true", "createPrivateIp": true, "uaPrefix": " a\r\n\t<é> "}) {
		equal(t, name, live[name], want)
	}
	equal(t, "generateName", config.GenerateName, "0755")
}

func TestADryRunPlansAndStoresNothing(t *testing.T) {
	s := start(t)
	planned := s.Do("POST", "/machine-configs?dryRun=true", ec2("a", object{"region": "xx-new-1"})).Want(200).Config()
	equal(t, "the action", planned.Plan.Action, wire.ActionCreate)
	equal(t, "what the warning is about", planned.Warnings[0].Pointer, "/amazonec2Config/region")
	equal(t, "stored configs", len(s.list("")), 0)

	config := s.Create(ec2("a", nil))
	equal(t, "changes", len(s.patch(config, "&dryRun=true", ec2Patch(object{"ami": "ami-2"})).Plan.Changes), 1)
	equal(t, "the action", s.Do("DELETE", apptest.Path(config)+"?dryRun=true", nil).Want(200).Config().Plan.Action, wire.ActionDelete)
	equal(t, "the events", s.events(config), []wire.EventType{wire.EventCreated, wire.EventReady})
}

// together runs do n times at once, and counts the statuses.
func together(n int, do func(i int) *apptest.Reply) map[int]int {
	var mu sync.Mutex
	var all sync.WaitGroup
	statuses := map[int]int{}
	for i := range n {
		all.Go(func() {
			reply := do(i)
			mu.Lock()
			defer mu.Unlock()
			statuses[reply.Status]++
		})
	}
	all.Wait()
	return statuses
}

func TestIfMatchLetsOneOfSeveralWritersWin(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *stack) {
		config := s.Create(ec2("a", nil))
		equal(t, "the statuses", together(10, func(i int) *apptest.Reply {
			return s.Do("PATCH", apptest.Path(config), ec2Patch(object{"rootSize": 20 + i}), "If-Match", `"1"`)
		}), map[int]int{200: 1, 412: 9})
		s.Do("DELETE", apptest.Path(config), nil, "If-Match", "nonsense").Refused(412, wire.CodeStaleGeneration)
		s.Do("DELETE", apptest.Path(config), nil, "If-Match", `"9", W/"2"`).Want(202)
	})
}

func TestConcurrentPatchesLoseNothing(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *stack) {
		config := s.Create(ec2("a", nil))
		together(20, func(i int) *apptest.Reply {
			return s.Do("PATCH", apptest.Path(config), object{"labels": object{fmt.Sprint("k", i): "v"}})
		})
		config = s.AwaitState(config, wire.StateReady, "")
		equal(t, "the generation", config.Status.ObservedGeneration, 21)
		equal(t, "labels in Rancher, with the mark", len(metadata(s.live(config), "labels")), 21)
	})
}

func TestAnIdempotencyKeyMakesOneConfig(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *stack) {
		create := func(body any) *apptest.Reply { return s.Do("POST", "/machine-configs", body, "Idempotency-Key", "k1") }
		create(ec2("A", nil)).Want(422)
		equal(t, "the statuses", together(10, func(int) *apptest.Reply { return create(ec2("a", nil)) }), map[int]int{201: 10})
		s.Restart()
		config := s.Do("POST", "/machine-configs?wait=60s", ec2("a", nil), "Idempotency-Key", `"k1"`).Want(201).Config()
		wantState(t, config, wire.StateReady)
		equal(t, "stored configs", len(s.list("")), 1)
		reordered := `{generateName: a, amazonec2Config: {zone: b, vpcId: vpc-1, subnetId: subnet-1, securityGroups: [nodes], region: eu-west-1, ami: ami-1}}`
		equal(t, "the name in a repeat with its keys in another order", create(reordered).Want(201).Config().Name, config.Name)
		create(ec2("b", nil)).Refused(422, wire.CodeKeyReused)

		for range 2 {
			s.Do("DELETE", apptest.Path(config)+"?wait=60s", nil, "Idempotency-Key", "k2").Want(202)
		}
		equal(t, "the name in a late repeat", create(ec2("a", nil)).Want(201).Config().Name, config.Name)
		equal(t, "stored configs", len(s.list("")), 0)
	})
}

func TestListsFilterAndPage(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *stack) {
		s.Do("POST", "/apply?wait=60s", `
- {generateName: a, labels: {team: ledger, env: prod}, digitaloceanConfig: {size: Standard_B4ms, accessToken: hunter2}}
- {generateName: b, labels: {team: ledger}, digitaloceanConfig: {size: small, sshUser: "100%_Sure"}}
- {generateName: c, fleetNamespace: team-a, labels: {team: search}, azureConfig: {size: Standard_B4ms, openPorts: [80, 443]}}
- {generateName: d, fleetNamespace: team-a, suspended: true, linodeConfig: {}}
`).Want(200)
		for query, want := range map[string]string{
			"": "abcd", "fleetNamespace=team-a": "cd", "fleetNamespace=team": "", "driver=digitalocean": "ab", "state=Suspended": "d",
			"labelSelector=team=ledger": "ab", "labelSelector=team=ledger,env=prod": "a", "labelSelector=team!=ledger": "cd",
			"labelSelector=team+in+(search,ledger),!env": "bc", "labelSelector=env": "a", "field=size=Standard_B4ms": "ac",
			"field=size=Standard_B4ms&field=open_port=443": "c", "field=size=Standard_B4ms&fleetNamespace=team-a": "c", "q=SEARCH": "c", "q=0%25_s": "b", "q=%25": "b",
			"q=hunter2": "",
		} {
			got := ""
			for cursor, more := "", true; more; more = cursor != "" {
				page := apptest.Decode[wire.List[wire.MachineConfig]](s.Do("GET", "/machine-configs?limit=1&cursor="+cursor+"&"+query, nil).Want(200))
				for _, item := range page.Items {
					got += item.GenerateName
				}
				cursor = page.NextCursor
			}
			equal(t, "the list for "+query, got, want)
		}
		s.Do("GET", "/machine-configs?field=accessToken=hunter2", nil).Refused(400, wire.CodeUnreadable, "cannot match")
		s.patch(s.list("labelSelector=env")[0], "", object{"labels": nil})
		equal(t, "configs with a removed label", len(s.list("labelSelector=env")), 0)
	})
}

func TestHistoryAndRollback(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *stack) {
		config := s.Create(ec2("a", object{"accessKey": "id", "secretKey": "first"}))
		s.patch(config, "", ec2Patch(object{"ami": "ami-2", "secretKey": "second"}))
		config = s.Use(s.rancher, config, "prod", 3)
		path := apptest.Path(config)
		s.Do("POST", path+"/rollback", object{"generation": 1}).Refused(409, wire.CodeRolloutRequired)
		config = s.Do("POST", path+"/rollback?allowRollout=true&wait=60s", object{"generation": 1}).Want(200).Config()
		equal(t, "the generation", config.Generation, 3)
		equal(t, "the values", []any{s.live(config)["ami"], s.live(config)["secretKey"]}, []any{"ami-1", "first"})

		page := apptest.Decode[wire.List[wire.Revision]](s.Do("GET", path+"/revisions?limit=1", nil).Want(200))
		latest := page.Items[0]
		equal(t, "who and why", []string{latest.Name, latest.Entrance, latest.Cause}, []string{"admin", "api", "rollback"})
		equal(t, "the diff", latest.Changes, []wire.Change{
			{Field: "ami", From: text("ami-2"), To: text("ami-1")}, {Field: "secretKey", From: text("(secret)"), To: text("(secret)")},
		})
		rest := apptest.Decode[wire.List[wire.Revision]](s.Do("GET", path+"/revisions?cursor="+page.NextCursor, nil).Want(200))
		equal(t, "the earlier revisions", []int64{rest.Items[0].Generation, rest.Items[1].Generation}, []int64{2, 1})
	})
}
