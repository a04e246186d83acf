package testenv

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

func mustExecute(t *testing.T, databaseURL, statement string) {
	t.Helper()
	if err := execute(databaseURL, statement); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}

func TestEachTestGetsAnEmptyDatabaseThatGoesWithIt(t *testing.T) {
	var first string
	t.Run("two databases", func(t *testing.T) {
		first = PostgresURL(t)
		mustExecute(t, first, "CREATE TABLE horses (name text)")
		mustExecute(t, PostgresURL(t), "CREATE TABLE horses (name text)")
	})
	if first != "" && execute(first, "SELECT 1") == nil {
		t.Error("the database outlived its test")
	}
}

func TestAPrivateServerKeepsItsDataAcrossStopsAndCrashes(t *testing.T) {
	server := StartPostgres(t, true)
	mustExecute(t, server.URL, "CREATE TABLE horses (name text)")
	for _, stop := range []func(){server.Stop, server.Crash} {
		stop()
		if execute(server.URL, "SELECT 1") == nil {
			t.Fatal("a stopped server answered")
		}
		server.Start()
		mustExecute(t, server.URL, "SELECT * FROM horses")
	}

	t.Setenv("PADDOCK_TEST_DATABASE_URL", server.URL)
	if got := PostgresURL(t); hostOf(t, got) != hostOf(t, server.URL) || got == server.URL {
		t.Errorf("got %s, want a new database beside %s", got, server.URL)
	}
}

func hostOf(t *testing.T, address string) string {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Host
}

const childVariable = "PADDOCK_TESTENV_CHILD"

// asChild runs the calling test again in a process of its own.
func asChild(t *testing.T, env ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(append(os.Environ(), childVariable+"=1"), env...)
	return cmd
}

func TestAMissingProgramSkipsButFailsInCI(t *testing.T) {
	if os.Getenv(childVariable) != "" {
		Require(t, "no-such-program")
		return
	}
	for ci, want := range map[string]string{"CI=": "--- SKIP", "CI=true": "--- FAIL"} {
		output, _ := asChild(t, ci).CombinedOutput()
		if text := string(output); !strings.Contains(text, want) || !strings.Contains(text, "missing program: no-such-program") {
			t.Errorf("with %s, want %s and the program's name in:\n%s", ci, want, output)
		}
	}
}

func TestServersAndTheirFilesGoWhenTheTestBinaryIsKilled(t *testing.T) {
	Require(t, "initdb", "postgres")
	if os.Getenv(childVariable) != "" {
		server := StartPostgres(t, false)
		fmt.Printf("started %s %s\n", hostOf(t, server.URL), server.server.dir)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	child := asChild(t)
	_, _ = child.StdinPipe()
	output, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	var address, dir string
	for lines := bufio.NewScanner(output); dir == "" && lines.Scan(); {
		_, _ = fmt.Sscanf(lines.Text(), "started %s %s", &address, &dir)
	}
	_ = child.Process.Kill()
	_ = child.Wait()
	if dir == "" {
		t.Fatal("the child started no server")
	}
	Eventually(t, "the port to close and the folder to go", func() bool {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_ = conn.Close()
			return false
		}
		_, err = os.Stat(dir)
		return os.IsNotExist(err)
	})
}

func TestBuildCompilesAProgramOnce(t *testing.T) {
	const pkg = "test/testenv/testdata/hello"
	binary := Build(t, pkg)
	if output, err := exec.Command(binary).Output(); err != nil || string(output) != "hello\n" {
		t.Errorf("the program gave %q, %v", output, err)
	}
	if again := Build(t, pkg); again != binary {
		t.Errorf("built again, as %s", again)
	}
}

func TestKubeAdmitsItsAdministratorAndNoUserWithoutARole(t *testing.T) {
	kube := SharedKube(t)
	for user, want := range map[string]int{"": http.StatusOK, "someone": http.StatusForbidden} {
		request, _ := http.NewRequest(http.MethodGet, kube.URL+"/api/v1/namespaces", nil)
		if user != "" {
			request.Header.Set("Impersonate-User", user)
		}
		response, err := kube.Transport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("as %q: got %d, want %d", user, response.StatusCode, want)
		}
	}
}
