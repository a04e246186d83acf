//go:build unix

// Package deploy_test checks the files that operators install.
package deploy_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/seal"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const chart = "helm/paddock"

func helm(t *testing.T, kubeconfig string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), testenv.Require(t, "helm")[0], args...)
	home := t.TempDir()
	cmd.Env = []string{"HOME=" + home, "KUBECONFIG=" + cmp.Or(kubeconfig, filepath.Join(home, "none"))}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestTheChartRefusesValuesThatCannotWork(t *testing.T) {
	for values, mentions := range map[string]string{
		"replicas=1":                            "existingSecret must name",
		"existingSecret=s,replicas=2":           "SQLite allows one replica",
		"existingSecret=s,database=postgresql":  "database",
		"existingSecret=s,replicaCount=2":       "replicaCount",
		"existingSecret=s,ingress.enabled=true": "ingress.host",
	} {
		if output, err := helm(t, "", "template", chart, "--set", values); err == nil || !strings.Contains(output, mentions) {
			t.Errorf("%s gave %v, want an error that mentions %q:\n%.500s", values, err, mentions, output)
		}
	}
}

// release is the chart, in a namespace of its own that admits only restricted pods.
type release struct {
	t         *testing.T
	kube      *testenv.Kube
	client    *dynamic.DynamicClient
	namespace string
}

func newRelease(t *testing.T) release {
	testenv.Require(t, "helm")
	kube := testenv.SharedKube(t)
	r := release{t, kube, dynamic.NewForConfigOrDie(&rest.Config{Host: kube.URL, Transport: kube.Transport}), ""}
	namespace := strings.ToLower(rand.Text())
	r.create("v1", "namespaces", `{"kind": "Namespace", "metadata": {"name": "`+namespace+`", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`)
	r.namespace = namespace
	r.create("v1", "serviceaccounts", `{"kind": "ServiceAccount", "metadata": {"name": "default"}}`)
	return r
}

func (r release) resource(apiVersion, plural string) dynamic.ResourceInterface {
	return r.client.Resource(schema.FromAPIVersionAndKind(apiVersion, "").GroupVersion().WithResource(plural)).Namespace(r.namespace)
}

func (r release) create(apiVersion, plural, content string) {
	r.t.Helper()
	var object unstructured.Unstructured
	err := object.UnmarshalJSON([]byte(content))
	if err == nil {
		object.SetAPIVersion(apiVersion)
		_, err = r.resource(apiVersion, plural).Create(r.t.Context(), &object, metav1.CreateOptions{FieldValidation: "Strict"})
	}
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r release) has(apiVersion, plural string) bool {
	r.t.Helper()
	_, err := r.resource(apiVersion, plural).Get(r.t.Context(), "paddock", metav1.GetOptions{})
	if err != nil && !errors.IsNotFound(err) {
		r.t.Fatal(err)
	}
	return err == nil
}

func (r release) helm(args ...string) {
	r.t.Helper()
	if output, err := helm(r.t, r.kube.Kubeconfig, append(args, "--namespace", r.namespace)...); err != nil {
		r.t.Fatalf("helm %s: %v\n%s", args, err, output)
	}
}

// pod is the part of a pod's spec that decides how the server starts.
type pod struct {
	EnableServiceLinks bool
	Containers         []struct {
		Env             []struct{ Name, Value string }
		VolumeMounts    []struct{ Name, MountPath string }
		SecurityContext struct{ ReadOnlyRootFilesystem bool }
		ReadinessProbe  struct{ HTTPGet struct{ Path, Scheme string } }
		LivenessProbe   struct{ HTTPGet struct{ Path, Scheme string } }
	}
	Volumes []struct {
		Name   string
		Secret struct{ Items []struct{ Key, Path string } }
	}
}

// install also makes the Deployment's pod, as no controller runs here, so that admission judges it.
func (r release) install(values string) (spec pod) {
	r.t.Helper()
	r.helm("upgrade", "--install", "paddock", chart, "--set", "existingSecret=secrets,"+values)
	deployment, err := r.resource("apps/v1", "deployments").Get(r.t.Context(), "paddock", metav1.GetOptions{})
	if err != nil {
		r.t.Fatal(err)
	}
	template, _, _ := unstructured.NestedMap(deployment.Object, "spec", "template", "spec")
	encoded, _ := json.Marshal(template)
	r.create("v1", "pods", `{"kind": "Pod", "metadata": {"generateName": "paddock-"}, "spec": `+string(encoded)+`}`)
	spec.EnableServiceLinks = true // Kubernetes' default
	if err := json.Unmarshal(encoded, &spec); err != nil {
		r.t.Fatal(err)
	}
	if spec.EnableServiceLinks || !spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem {
		r.t.Errorf("the pod has service links or a writable root: %s", encoded)
	}
	return spec
}

// run does a kubelet's part: it lays out the volumes under a folder, and starts the server with the
// pod's environment alone.
func (p pod) run(t *testing.T, secret map[string]string) apptest.Client {
	root, container, address := t.TempDir(), p.Containers[0], testenv.FreeAddress()
	for _, mount := range container.VolumeMounts {
		err := os.MkdirAll(filepath.Join(root, mount.MountPath), 0o700)
		for _, volume := range p.Volumes {
			for _, item := range volume.Secret.Items {
				if volume.Name == mount.Name && err == nil {
					err = os.WriteFile(filepath.Join(root, mount.MountPath, item.Path), []byte(secret[item.Key]), 0o400)
				}
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	server := exec.CommandContext(t.Context(), testenv.Build(t, "./cmd/server"), "--listen", address)
	for _, variable := range container.Env {
		if path.IsAbs(variable.Value) {
			variable.Value = filepath.Join(root, variable.Value)
		}
		server.Env = append(server.Env, variable.Name+"="+variable.Value)
	}
	server.Stderr = t.Output()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for _, probe := range []string{container.LivenessProbe.HTTPGet.Path, container.ReadinessProbe.HTTPGet.Path} {
		testenv.Eventually(t, "the probe "+probe, func() bool {
			response, err := apptest.HTTP.Get("http://" + address + probe)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
	}
	return apptest.Client{T: t, URL: "http://" + address, Token: secret["admin-token"]}
}

func TestTheChartInstallsOnSQLiteAndUpgradesToReplicasOnPostgreSQL(t *testing.T) {
	r, rancher := newRelease(t), sandboxtest.Memory(t)
	secret := map[string]string{
		"encryption-key": seal.GenerateKey(), "admin-token": apptest.AdminToken, "rancher-token": rancher.Token(), "database-url": testenv.PostgresURL(t),
	}
	request, err := os.ReadFile("../examples/linode.yaml")
	if err != nil {
		t.Fatal(err)
	}
	r.install("rancher.url="+rancher.URL).run(t, secret).Create(request)
	if !r.has("v1", "services") || !r.has("v1", "persistentvolumeclaims") || r.has("policy/v1", "poddisruptionbudgets") {
		t.Error("with SQLite there should be a Service and a volume, and no disruption budget")
	}

	client := r.install("database=postgres,replicas=3,rancher.url="+rancher.URL).run(t, secret)
	client.Create(request)
	if configs := client.Do("GET", "/machine-configs", nil).Configs(); len(configs) != 1 || !r.has("policy/v1", "poddisruptionbudgets") {
		t.Errorf("with PostgreSQL there are %d configs, and should be one, and a disruption budget", len(configs))
	}
	r.helm("uninstall", "paddock")
	claim, err := r.resource("v1", "persistentvolumeclaims").Get(t.Context(), "paddock", metav1.GetOptions{})
	if err != nil || claim.GetDeletionTimestamp() != nil {
		t.Errorf("the SQLite volume did not outlive the release: %v", err)
	}
}

func TestEveryOptionOfTheChartInstallsAndNamesRealSettings(t *testing.T) {
	r := newRelease(t)
	cluster := r
	cluster.namespace = ""
	cluster.create("apiextensions.k8s.io/v1", "customresourcedefinitions", `{
		"kind": "CustomResourceDefinition", "metadata": {"name": "servicemonitors.monitoring.coreos.com"},
		"spec": {"group": "monitoring.coreos.com", "scope": "Namespaced", "names": {"kind": "ServiceMonitor", "plural": "servicemonitors"},
			"versions": [{"name": "v1", "served": true, "storage": true,
				"schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`)
	t.Cleanup(func() {
		crds := cluster.resource("apiextensions.k8s.io/v1", "customresourcedefinitions")
		_ = crds.Delete(context.Background(), "servicemonitors.monitoring.coreos.com", metav1.DeleteOptions{})
	})
	testenv.Eventually(t, "Helm to find the new kind", func() bool {
		_, err := helm(t, r.kube.Kubeconfig, "install", "paddock", chart, "--dry-run=server", "--set", "existingSecret=s,serviceMonitor.enabled=true")
		return err == nil
	})

	container := r.install("database=postgres,rancher.url=https://rancher.example.com,rancher.caSecret=ca,tlsSecret=tls," +
		"ingress.enabled=true,ingress.host=paddock.example.com,ingress.tlsSecret=public,ingress.className=nginx," +
		"serviceMonitor.enabled=true,serviceMonitor.labels.release=monitoring,serviceMonitor.tlsConfig.serverName=paddock," +
		"extraEnv[0].name=PADDOCK_AUDIT_RETENTION,extraEnv[0].value=2160h," +
		"extraVolumes[0].name=more,extraVolumes[0].secret.secretName=more,extraVolumeMounts[0].name=more,extraVolumeMounts[0].mountPath=/more").Containers[0]
	if !r.has("networking.k8s.io/v1", "ingresses") || !r.has("monitoring.coreos.com/v1", "servicemonitors") || r.has("v1", "persistentvolumeclaims") {
		t.Error("there should be an Ingress and a ServiceMonitor, and no volume")
	}
	if scheme := container.ReadinessProbe.HTTPGet.Scheme; scheme != "HTTPS" {
		t.Errorf("with TLS the probe uses %s", scheme)
	}
	for _, variable := range container.Env {
		if variable.Name != "GOMEMLIMIT" { // Go's own
			wantSetting(t, variable.Name)
		}
		if variable.Name == "PADDOCK_PUBLIC_URL" && variable.Value != "https://paddock.example.com" {
			t.Errorf("the public URL is %s", variable.Value)
		}
	}
}

func TestComposeAndTheImageNameRealSettings(t *testing.T) {
	for _, file := range []string{"../docker-compose.yml", "../Dockerfile"} {
		content, err := os.ReadFile(file)
		settings := regexp.MustCompile(`\s(PADDOCK_\w+)[:=]`).FindAllSubmatch(content, -1)
		if len(settings) == 0 {
			t.Fatalf("%s has no settings: %v", file, err)
		}
		for _, setting := range settings {
			wantSetting(t, string(setting[1]))
		}
	}
}

func wantSetting(t *testing.T, variable string) {
	t.Helper()
	flags := kong.Must(&app.Settings{}, kong.DefaultEnvars("PADDOCK")).Model.Flags
	if !slices.ContainsFunc(flags, func(flag *kong.Flag) bool { return slices.Contains(flag.Envs, variable) }) {
		t.Errorf("the server has no setting %s", variable)
	}
}
