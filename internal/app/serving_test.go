package app_test

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

// newCertificate gives a self-signed certificate for loopback and its key, as PEM.
func newCertificate() (certificate, key string) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	self := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, self, self, private.Public(), private))),
		encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

func TestARenewedCertificateIsServedWithoutARestart(t *testing.T) {
	t.Parallel()
	settings := apptest.Settings(t, "", nil)
	first, firstKey := newCertificate()
	settings.TLSCert, settings.TLSKey = fileOf(t, first), fileOf(t, firstKey)
	server := apptest.Start(t, settings)
	serves := func(certificate string) error {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(certificate))
		client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
		response, err := client.Get(server.URL + "/healthz")
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	check(t, serves(first))

	renewed, renewedKey := newCertificate()
	check(t, os.WriteFile(settings.TLSCert, []byte(renewed), 0o600))
	// A coarse file system could give both versions one time.
	check(t, os.Chtimes(settings.TLSCert, time.Time{}, time.Now().Add(time.Minute)))
	if err := serves(first); err != nil {
		t.Fatalf("while only one of the two files is new: %v", err)
	}
	check(t, os.WriteFile(settings.TLSKey, []byte(renewedKey), 0o600))
	check(t, serves(renewed))
	if serves(first) == nil {
		t.Error("the first certificate is still served")
	}
}

// beginCreate sends a create up to its body, and returns once the server is handling it. finish
// sends the rest, and gives the status.
func beginCreate(t *testing.T, c apptest.Client, generateName string) (finish func() int) {
	t.Helper()
	conn := must(net.Dial("tcp", strings.TrimPrefix(c.URL, "http://")))
	t.Cleanup(func() { _ = conn.Close() })
	body, replies := must(json.Marshal(droplet(generateName))), bufio.NewReader(conn)
	status := func() int {
		response, err := http.ReadResponse(replies, nil)
		check(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	must(fmt.Fprintf(conn, "POST /api/v1/machine-configs HTTP/1.1\r\nHost: paddock\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n",
		c.Token, len(body)))
	if got := status(); got != http.StatusContinue {
		t.Fatalf("the server answered %d before the body", got)
	}
	return func() int {
		must(conn.Write(body))
		return status()
	}
}

func awaitRefusal(t *testing.T, c apptest.Client) {
	t.Helper()
	testenv.Eventually(t, "the server to stop listening", func() bool {
		conn, err := net.Dial("tcp", strings.TrimPrefix(c.URL, "http://"))
		return err != nil || conn.Close() != nil
	})
}

// waitingCreate sends a create that waits, and returns once it is stored.
func waitingCreate(t *testing.T, c apptest.Client, generateName string) <-chan *apptest.Reply {
	t.Helper()
	replies := make(chan *apptest.Reply, 1)
	go func() {
		reply, err := c.Try("POST", "/machine-configs?wait=60s", droplet(generateName))
		if err != nil {
			reply = &apptest.Reply{Body: []byte(err.Error())}
		}
		replies <- reply
	}()
	testenv.Eventually(t, "the create to be stored", func() bool { return len(c.Do("GET", "/machine-configs?q="+generateName, nil).Configs()) == 1 })
	return replies
}

func wantCreated(t *testing.T, reply *apptest.Reply, state wire.State) {
	t.Helper()
	if reply.Status != http.StatusCreated || reply.Config().Status.State != state {
		t.Fatalf("the wait ended with %d, want 201 and %s: %s", reply.Status, state, reply.Body)
	}
}

func TestShuttingDownEndsWaitsAndFinishesRequestsInProgress(t *testing.T) {
	t.Parallel()
	server := apptest.Start(t, apptest.Settings(t, "", nil))
	waiting, finish := waitingCreate(t, server.Client, "waiting"), beginCreate(t, server.Client, "slow")
	stopped := make(chan struct{})
	go func() { server.Stop(); close(stopped) }()

	// With no Rancher the config never settles, and a wait left alone would outlast the shutdown.
	wantCreated(t, <-waiting, wire.StatePending)
	awaitRefusal(t, server.Client)
	if status := finish(); status != http.StatusCreated {
		t.Errorf("the request in progress was answered %d", status)
	}
	<-stopped
	server.Restart()
	if configs := server.Do("GET", "/machine-configs", nil).Configs(); len(configs) != 2 {
		t.Errorf("%d configs are stored, want 2", len(configs))
	}
}

func TestADrainingServerIsAliveButNotReady(t *testing.T) {
	t.Parallel()
	server := apptest.Start(t, apptest.Settings(t, "", nil))
	server.App.Drain.Begin()
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
		if status, _ := fetch(t, server.URL+path); status != want {
			t.Errorf("%s answered %d, want %d", path, status, want)
		}
	}
}
