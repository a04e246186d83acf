// Package capi runs staged changes against Cluster API's real controllers, and holds the simulator of
// Rancher to the same outcomes. `make capi` builds the controllers, which takes minutes at first.
package capi

import (
	"bufio"
	"flag"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

var controllers = flag.String("controllers", "", "the program built from ./controllers")

func TestMain(m *testing.M) { testenv.Main(m) }

func TestSimulator(t *testing.T) {
	runScenarios(t, func(t *testing.T, s scenario) site {
		rancher := sandboxtest.Start(t, sandbox.Options{Machines: sandbox.V1Beta2})
		rancher.SetCloud(
			sandbox.CloudRule{Field: "ami", Value: refusedImage, Outcome: sandbox.Refuse, Message: refusal},
			sandbox.CloudRule{Field: "ami", Value: hangingImage, Outcome: sandbox.Hang},
			sandbox.CloudRule{Field: "ami", Value: sickeningImage, Outcome: sandbox.Sicken},
		)
		if s.image == sickeningImage { // a pause must have time to arrive before the first VM joins
			rancher.SetTimes(sandbox.Times{Boot: 4 * time.Second, Sicken: time.Second})
		}
		return serve(t, rancher, func(*testing.T, string) {})
	})
}

func TestClusterAPI(t *testing.T) {
	if *controllers == "" {
		t.Skip("`make capi` builds Cluster API's controllers and runs this")
	}
	kube := testenv.StartKube(t)
	rancher := sandboxtest.OnWith(t, kube, sandbox.Options{Machines: sandbox.V1Beta2, RenderOnly: true})
	startControllers(t, kube)
	shared := serve(t, rancher, func(t *testing.T, cluster string) { addControlPlane(t, rancher, cluster) })
	runScenarios(t, func(*testing.T, scenario) site { return shared })
}

func startControllers(t *testing.T, kube *testenv.Kube) {
	module, err := exec.Command("go", "-C", "controllers", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api").Output()
	ok(t, err)
	log := &apptest.Log{}
	cmd := exec.CommandContext(t.Context(), *controllers, kube.Kubeconfig, strings.TrimSpace(string(module)), refusedImage, hangingImage, sickeningImage)
	cmd.Env, cmd.Stderr = append(os.Environ(), "TMPDIR="+t.TempDir()), log
	_, err = cmd.StdinPipe() // it closes if the test binary dies, which ends the program
	ok(t, err)
	output, err := cmd.StdoutPipe()
	ok(t, err)
	ok(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("the end of the controllers' log:\n%s", log.Tail())
		}
	})
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		t.Fatal("the controllers did not start")
	}
}

// addControlPlane makes the Cluster of Cluster API, as it is once a control plane runs.
func addControlPlane(t *testing.T, rancher *sandbox.Rancher, cluster string) {
	_, err := rancher.Call(http.MethodPost, clusterAPI+"/clusters", object{
		"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": object{"name": cluster},
		"spec": object{"infrastructureRef": object{"apiGroup": "rke.cattle.io", "kind": "RKECluster", "name": cluster}},
	})
	ok(t, err)
	_, err = rancher.Call(http.MethodPatch, clusterAPI+"/clusters/"+cluster+"/status", object{"status": object{
		"initialization": object{"infrastructureProvisioned": true, "controlPlaneInitialized": true},
		"conditions": []object{{
			"type": "ControlPlaneInitialized", "status": "True", "reason": "Initialized", "message": "",
			"lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
		}},
	}})
	ok(t, err)
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
