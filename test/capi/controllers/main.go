// Command controllers runs Cluster API's MachineDeployment, MachineSet and Machine controllers, with
// their CRDs and webhooks, over a fake cloud. It is a module of its own, since Cluster API needs
// other versions of the Kubernetes libraries than Paddock does.
//
// It prints "ready" once it serves, and ends when its standard input closes.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/api/core/v1beta2/index"
	"sigs.k8s.io/cluster-api/controllers"
	"sigs.k8s.io/cluster-api/webhooks"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

const installTimeout = 2 * time.Minute

var sideBySide = controller.Options{MaxConcurrentReconciles: 10}

func main() {
	if len(os.Args) != 6 {
		log.Fatal("usage: controllers <kubeconfig> <folder of Cluster API's module> <image that is refused> <image that hangs> <image that sickens>")
	}
	ctrl.SetLogger(klog.Background())
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	if err := run(ctx, os.Args[1], os.Args[2], &cloud{refused: os.Args[3], hanging: os.Args[4], sickening: os.Args[5]}); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, kubeconfig, module string, cloud *cloud) error {
	config, err := connect(kubeconfig)
	if err != nil {
		return err
	}
	if err := errors.Join(clusterv1.AddToScheme(scheme.Scheme), apiextensionsv1.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	hooks, err := install(config, module)
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Client:        client.Options{Cache: &client.CacheOptions{Unstructured: true}},
		Metrics:       metrics.Options{BindAddress: "0"},
		WebhookServer: hooks,
	})
	if err != nil {
		return err
	}
	if err := errors.Join(addClusterAPI(ctx, mgr), cloud.addTo(mgr), mgr.Add(announce(hooks))); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// connect reads the one file, and never falls back on a cluster that the environment names.
func connect(kubeconfig string) (*rest.Config, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return config, nil
}

// install gives the API server Cluster API's own manifests, and returns the server that their webhooks call.
func install(config *rest.Config, module string) (webhook.Server, error) {
	crds := envtest.CRDInstallOptions{ErrorIfPathMissing: true, MaxTime: installTimeout}
	for _, plural := range []string{"clusters", "machinedeployments", "machinesets", "machines"} {
		crds.Paths = append(crds.Paths, filepath.Join(module, "config", "crd", "bases", "cluster.x-k8s.io_"+plural+".yaml"))
	}
	if _, err := envtest.InstallCRDs(config, crds); err != nil {
		return nil, err
	}
	hooks := envtest.WebhookInstallOptions{
		Paths: []string{filepath.Join(module, "config", "webhook", "manifests.yaml")}, LocalServingHost: "127.0.0.1", MaxTime: installTimeout,
	}
	if err := hooks.Install(config); err != nil {
		return nil, err
	}
	return webhook.NewServer(webhook.Options{Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir}), nil
}

func addClusterAPI(ctx context.Context, mgr ctrl.Manager) error {
	cached, live := mgr.GetClient(), mgr.GetAPIReader()
	nodes := &localNodes{mgr: mgr}
	return errors.Join(
		index.ByMachineNode(ctx, mgr),
		index.ByMachineProviderID(ctx, mgr),
		nodes.index(ctx),
		(&webhooks.Cluster{Client: cached, ClusterCacheReader: nodes}).SetupWebhookWithManager(mgr),
		(&webhooks.MachineDeployment{}).SetupWebhookWithManager(mgr),
		(&webhooks.MachineSet{}).SetupWebhookWithManager(mgr),
		(&webhooks.Machine{}).SetupWebhookWithManager(mgr),
		(&controllers.MachineDeploymentReconciler{Client: cached, APIReader: live}).SetupWithManager(ctx, mgr, sideBySide),
		(&controllers.MachineSetReconciler{Client: cached, APIReader: live, ClusterCache: nodes}).SetupWithManager(ctx, mgr, sideBySide),
		(&controllers.MachineReconciler{
			Client: cached, APIReader: live, ClusterCache: nodes, RemoteConditionsGracePeriod: 5 * time.Minute,
		}).SetupWithManager(ctx, mgr, sideBySide),
	)
}

func announce(hooks webhook.Server) manager.RunnableFunc {
	return func(ctx context.Context) error {
		serving := func(context.Context) (bool, error) { return hooks.StartedChecker()(nil) == nil, nil }
		if err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, serving); err != nil {
			return err
		}
		_, err := fmt.Println("ready")
		return err
	}
}
