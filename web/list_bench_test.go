package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

// BenchmarkList measures a whole page of the list, over HTTP, with 10,000 configs in SQLite.
func BenchmarkList(b *testing.B) {
	server := apptest.Start(b, apptest.Settings(b, "", sandboxtest.Memory(b)))
	for from := 0; from < 10000; from += 1000 {
		server.Do("POST", "/apply?wait=60s", droplets(from, from+1000)).Want(http.StatusOK)
	}
	v := signedInVisitor(b, server, apptest.AdminToken)
	for _, c := range []struct{ name, query, shows string }{
		{"all", "", "50 of 10,000 configs"},
		{"state", "state=Ready", "50 of 10,000 configs"},
		{"label", "labelSelector=team%3Dt1", "50 of 5,000 configs"},
		{"search", "q=pool-09999", "1 of 1 config"},
	} {
		b.Run(c.name, func(b *testing.B) {
			v.t = b
			for b.Loop() {
				if !strings.Contains(v.want(http.StatusOK, "GET", "/?"+c.query, nil), c.shows) {
					b.Fatalf("the page does not show %s", c.shows)
				}
			}
		})
	}
}
