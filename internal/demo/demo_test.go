package demo_test

import (
	"context"
	"log/slog"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/demo"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func TestTheDemoShowsItsExamplesAndItsCurlLineWorks(t *testing.T) {
	testenv.Require(t, "sh", "curl")
	ctx, stop := context.WithCancel(t.Context())
	var out apptest.Log
	ended := make(chan error, 1)
	go func() { ended <- demo.Run(ctx, "127.0.0.1:0", &out, slog.New(slog.DiscardHandler)) }()
	defer func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}()
	testenv.Eventually(t, "the welcome", func() bool { return strings.Contains(out.String(), "Ctrl-C") || len(ended) > 0 })
	printed := func(pattern string) string {
		match := regexp.MustCompile(pattern).FindStringSubmatch(out.String())
		if match == nil {
			t.Fatalf("nothing matches %s in:\n%s", pattern, out.String())
		}
		return match[1]
	}

	client := apptest.Client{T: t, URL: printed(`Address +(\S+)`), Token: printed(`Token +(\S+)`)}
	for query, want := range map[string]int{"": 9, "state=Ready": 8, "state=Drifted": 1} {
		if got := len(client.Do("GET", "/machine-configs?"+query, nil).Want(200).Configs()); got != want {
			t.Errorf("%d configs match %q, want %d", got, query, want)
		}
	}
	if unmanaged := apptest.Decode[wire.UnmanagedList](client.Do("GET", "/unmanaged", nil)).Items; len(unmanaged) != 1 || len(unmanaged[0].UsedBy) != 1 {
		t.Errorf("unmanaged: %+v, want one in use", unmanaged)
	}
	reply, err := exec.Command("sh", "-c", printed(`(curl .*)`)+" --noproxy '*'").Output()
	if err != nil || !strings.Contains(string(reply), `"state":"Ready"`) {
		t.Errorf("the curl line gave %s, %v", reply, err)
	}
}
