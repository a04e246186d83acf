package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// Kube is a real kube-apiserver and its etcd, with RBAC on. No controller runs unless asked for.
type Kube struct {
	URL string
	// Transport trusts the server and signs in as an administrator. To act as a user who has only
	// what roles grant, set the header Impersonate-User.
	Transport http.RoundTripper
	// Kubeconfig is the path of a file with the same rights, for programs such as helm.
	Kubeconfig string
}

// StartKube starts a server for this test alone. Its etcd syncs to disk, as a benchmark needs.
func StartKube(t testing.TB) *Kube {
	t.Helper()
	kube, err := newKube(t, Require(t, "etcd", "kube-apiserver"), true)
	if err != nil {
		t.Fatal(err)
	}
	return kube
}

var sharedKube lazy[*Kube]

// SharedKube gives the one server that all tests of this binary share.
func SharedKube(t testing.TB) *Kube {
	t.Helper()
	programs := Require(t, "etcd", "kube-apiserver")
	return sharedKube.get(t, func() (*Kube, error) { return newKube(&binaryScope, programs, false) })
}

// CollectGarbage runs Kubernetes' garbage collector until the test ends. The collector looks for
// new kinds only every 30 seconds, so install CRDs first.
func (k *Kube) CollectGarbage(t testing.TB) {
	t.Helper()
	program := Require(t, "kube-controller-manager")[0]
	if _, err := run(t, t.TempDir(), program, "--kubeconfig="+k.Kubeconfig, "--controllers=garbagecollector",
		"--leader-elect=false", "--secure-port=0"); err != nil {
		t.Fatal(err)
	}
}

// newKube takes the paths of etcd and kube-apiserver.
func newKube(s scope, programs []string, durable bool) (*Kube, error) {
	dir, err := tempDir(s, "kube")
	if err != nil {
		return nil, err
	}
	etcdURL, err := startEtcd(s, dir, programs[0], durable)
	if err != nil {
		return nil, err
	}
	address, token := FreeAddress(), rand.Text()
	host, port, _ := net.SplitHostPort(address)
	kube := &Kube{URL: "https://" + address, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	if err := writeCredentials(dir, kube.URL, token); err != nil {
		return nil, err
	}
	server, err := run(s, dir, programs[1],
		"--etcd-servers="+etcdURL, "--bind-address="+host, "--advertise-address="+host, "--secure-port="+port,
		"--cert-dir=.", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-issuer="+kube.URL, "--service-account-key-file=signing.pem",
		"--service-account-signing-key-file=signing.pem", "--service-cluster-ip-range=10.96.0.0/24",
		// With an etcd before 3.4.31 this feature breaks every watch that names no version.
		"--feature-gates=WatchList=false",
		// The default reconciler refuses to advertise a loopback address.
		"--endpoint-reconciler-type=none")
	if err != nil {
		return nil, err
	}
	return kube, server.await(func() error {
		// The server writes its own certificate as it starts.
		certificate, _ := os.ReadFile(filepath.Join(dir, "apiserver.crt"))
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(certificate) {
			return errors.New("no certificate yet")
		}
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
		defer transport.CloseIdleConnections()
		kube.Transport = bearer{token: token, next: transport}
		return probe(kube.Transport, kube.URL+"/readyz")
	})
}

func startEtcd(s scope, dir, program string, durable bool) (clientURL string, err error) {
	clientURL, peerURL := "http://"+FreeAddress(), "http://"+FreeAddress()
	etcd, err := run(s, dir, program, "--name=test", "--data-dir=data",
		"--listen-client-urls="+clientURL, "--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=test="+peerURL,
		fmt.Sprintf("--unsafe-no-fsync=%t", !durable))
	if err != nil {
		return "", err
	}
	return clientURL, etcd.await(func() error {
		return probe(&http.Transport{DisableKeepAlives: true}, clientURL+"/health")
	})
}

// run starts a program whose state nobody needs once the scope ends.
func run(s scope, dir, program string, args ...string) (*process, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	started, err := startProcess(cmd, syscall.SIGKILL)
	if err == nil {
		s.Cleanup(func() { started.stop(syscall.SIGKILL) })
	}
	return started, err
}

const kubeconfigFormat = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: apiserver.crt}}]
users: [{name: admin, user: {token: %q}}]
`

func writeCredentials(dir, serverURL, token string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return err
	}
	write := func(name string, content []byte) error { return os.WriteFile(filepath.Join(dir, name), content, 0o600) }
	return errors.Join(
		write("signing.pem", pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})),
		write("tokens.csv", []byte(token+",admin,1,system:masters\n")),
		write("kubeconfig", fmt.Appendf(nil, kubeconfigFormat, serverURL, token)),
	)
}

func probe(transport http.RoundTripper, url string) error {
	client := http.Client{Transport: transport, Timeout: 10 * time.Second}
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return nil
}

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(request)
}
