package doctor_test

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/paddock/paddock/internal/doctor"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// visit is one run of the doctor, which a case may first spoil.
type visit struct {
	*sandbox.Rancher
	config  rancher.Config
	options doctor.Options
}

func visitTo(r *sandbox.Rancher) *visit {
	return &visit{Rancher: r, config: rancher.Config{URL: r.URL, Token: r.Token(), CA: r.CA}}
}

func (v *visit) run(t *testing.T) (printed string, failed bool) {
	t.Helper()
	client, err := rancher.New(v.config)
	check(t, err)
	var out strings.Builder
	report := &doctor.Report{Out: &out}
	doctor.Run(t.Context(), client, v.options, report)
	if _, secret, _ := strings.Cut(v.config.Token, ":"); strings.Contains(out.String(), secret) {
		t.Errorf("the token was printed:\n%s", &out)
	}
	return out.String(), report.Err() != nil
}

func (v *visit) want(t *testing.T, fails bool, patterns ...string) {
	t.Helper()
	printed, failed := v.run(t)
	if failed != fails {
		t.Errorf("failed is %v, want %v:\n%s", failed, fails, printed)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(printed) {
			t.Errorf("no line matches %s:\n%s", pattern, printed)
		}
	}
	lines := strings.Split(printed, "\n")
	for i, line := range lines {
		if (strings.HasPrefix(line, "FAIL") || strings.HasPrefix(line, "warn")) && !strings.Contains(lines[i+1], "Fix: ") {
			t.Errorf("this has no fix: %s", line)
		}
	}
}

func (v *visit) configs(t *testing.T) int {
	list, err := v.Call(http.MethodGet, "/apis/rke-machine-config.cattle.io/v1/namespaces/fleet-default/amazonec2configs", nil)
	check(t, err)
	items, _ := list["items"].([]any)
	return len(items)
}

func TestEachMissIsFoundAndHasAFix(t *testing.T) {
	release := func(version string) func(*visit) {
		return func(v *visit) { v.SetRelease(sandbox.Release{Version: version}) }
	}
	forbid := func(denied ...sandbox.Access) func(*visit) { return func(v *visit) { v.Forbid(denied...) } }
	for name, c := range map[string]struct {
		spoil func(*visit)
		fails bool
		lines []string
	}{
		"none": {func(*visit) {}, false, []string{
			`.* Certificate +Trusted`, `ok +Token .*never ends`, `ok +Version +Rancher v2.15.0`, `ok +Drivers +Active: amazonec2, `,
			`ok +Roles +paddock: `, `ok +Roles +paddock-clusters: `, `ok +Roles +paddock-credentials: `, `ok +Cluster API .*v1beta2`,
			`warn +Roles +The token may do anything`, `warn +Workspaces .*team-a`, `skip +Write test`,
		}},
		"an unknown CA":     {func(v *visit) { v.config.CA = nil }, true, []string{`FAIL +Connection .*certificate.*\n.*PADDOCK_RANCHER_CA_FILE`}},
		"Rancher is down":   {func(v *visit) { v.SetFault(sandbox.Down) }, true, []string{`FAIL +Connection`}},
		"a wrong token":     {func(v *visit) { v.config.Token = "token-old:revoked-secret" }, true, []string{`.* Certificate +Trusted`, `FAIL +Token`}},
		"a token near end":  {func(v *visit) { v.SetTokenExpiry(time.Now().Add(time.Hour)) }, false, []string{`warn +Token`}},
		"an old Rancher":    {release("v2.8.5"), true, []string{`FAIL +Version .*\n.*2.9 or later`}},
		"a new Rancher":     {release("v2.16.0"), false, []string{`warn +Version`}},
		"a build":           {release("dev"), false, []string{`warn +Version`}},
		"no global rules":   {func(v *visit) { v.SetFault(sandbox.EmptyLists) }, true, []string{`FAIL +Drivers .*\n.*rancher-role.yaml`}},
		"no such workspace": {func(v *visit) { v.options.Workspaces = []string{"team-x"} }, true, []string{`FAIL +Workspaces .*"team-x"`}},
		"one verb": {forbid(sandbox.Access{Verb: "watch", Resource: "machines", Namespace: "team-b"}), true, []string{
			`FAIL +Roles +paddock: the token lacks watch on machines.cluster.x-k8s.io in team-b.\n.*verbs: \[watch\]} under namespacedRules.team-b`,
		}},
		"no optional role": {forbid(sandbox.CredentialAccess, sandbox.Access{Verb: "patch", Resource: "clusters"}), false, []string{
			`skip +Roles +paddock-clusters is optional.*\n.*rancher-role-clusters.yaml`, `skip +Roles +paddock-credentials is optional`,
		}},
		"half an optional role": {forbid(sandbox.Access{Verb: "update", Resource: "secrets"}), false, []string{`warn +Roles .*lacks update on secrets in cattle-global-data`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := visitTo(sandboxtest.Start(t, sandbox.Options{TLS: true, Machines: sandbox.V1Beta2}))
			c.spoil(v)
			if v.want(t, c.fails, c.lines...); v.Stats().Writes > 0 {
				t.Errorf("without the write test, Rancher got %+v", v.Journal())
			}
		})
	}
}

func TestClusterAPIIsFoundInEitherVersion(t *testing.T) {
	t.Parallel()
	visitTo(sandboxtest.Start(t, sandbox.Options{Machines: sandbox.V1Beta1})).want(t, false, `ok +Cluster API .*v1beta1`, `warn +Certificate .*unencrypted`)
	visitTo(sandboxtest.Memory(t)).want(t, true, `FAIL +Cluster API`)
}

func TestTheWriteTestLeavesNothingOrSaysWhat(t *testing.T) {
	t.Parallel()
	v := visitTo(sandboxtest.Start(t, sandbox.Options{Machines: sandbox.V1Beta2}))
	v.options.WriteTest = true
	const passed = `ok +Write test +Made, patched and deleted the Amazonec2Config fleet-default/paddock-doctor-`
	v.want(t, false, passed)
	var methods []string
	for _, write := range v.Journal() {
		methods = append(methods, write.Method)
	}
	if got := strings.Join(methods, " "); got != "POST PATCH DELETE" {
		t.Errorf("Rancher got %s", got)
	}
	v.SetRelease(sandbox.Release{Version: "v2.9.3", StampsAll: true})
	v.want(t, false, passed)

	v.SetFault(sandbox.LoseReplies)
	v.want(t, true, `FAIL +Write test .*server error`)
	v.SetFault(sandbox.Healthy)
	v.Forbid(sandbox.Access{Verb: "patch", Resource: "amazonec2configs"})
	if v.want(t, true, `FAIL +Write test .*to patch amazonec2configs`); v.configs(t) != 0 {
		t.Errorf("%d configs are left", v.configs(t))
	}
	v.Forbid(sandbox.Access{Verb: "delete", Resource: "amazonec2configs"})
	v.want(t, true, `FAIL +Write test .*left over.*\n.*-n fleet-default delete amazonec2configs\S+ paddock-doctor-`)
}

func TestTheShippedRolesPassUnderRBAC(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io"
	v := visitTo(sandboxtest.OnWith(t, testenv.StartKube(t), sandbox.Options{Machines: sandbox.V1Beta2}))
	post := func(path, name string, body sandbox.Object) {
		body["metadata"] = sandbox.Object{"name": name}
		_, err := v.Call(http.MethodPost, path, body)
		check(t, err)
	}
	post("/api/v1/namespaces", sandbox.CredentialNamespace, sandbox.Object{})
	v.AddCredential("cc-shop", sandbox.Credential{Driver: "linode"})
	grant := func(place, kind, name string, rules []sandbox.Object) {
		path := "/apis/" + rbac + "/v1/" + place + strings.ToLower(kind)
		post(path+"s", name, sandbox.Object{"rules": rules})
		post(path+"bindings", name, sandbox.Object{
			"roleRef": sandbox.Object{"apiGroup": rbac, "kind": kind, "name": name}, "subjects": []sandbox.Object{{"apiGroup": rbac, "kind": "User", "name": "paddock"}},
		})
	}
	v.Impersonate("paddock")
	v.want(t, true, `FAIL +Roles +paddock: the token has none`)

	for _, name := range []string{"rancher-role", "rancher-role-clusters", "rancher-role-credentials"} {
		var role struct {
			Rules           []sandbox.Object
			NamespacedRules map[string][]sandbox.Object `yaml:"namespacedRules"`
		}
		content, err := os.ReadFile("../../deploy/" + name + ".yaml")
		check(t, err)
		check(t, yaml.Unmarshal(content, &role))
		grant("", "ClusterRole", name, role.Rules)
		for namespace, rules := range role.NamespacedRules {
			if namespace == sandbox.CredentialNamespace {
				rules[0]["resourceNames"] = []string{"cc-shop"}
			}
			grant("namespaces/"+namespace+"/", "Role", name, rules)
		}
	}
	testenv.Eventually(t, "the roles to take effect", func() bool {
		printed, _ := v.run(t)
		return strings.Count(printed, "the token has its") == 3
	})
	v.options.WriteTest = true
	v.want(t, false, `ok +Workspaces +Checking fleet-default\.`, `skip +Workspaces .*team-a, team-b`, `ok +Write test`, `ok +Cluster API`)
	v.options = doctor.Options{Workspaces: []string{"team-a"}}
	v.want(t, true, `FAIL +Roles +paddock: the token lacks get, list, watch, create, patch, delete on \*.rke-machine-config.cattle.io in team-a`)
}
