//go:build linux

package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/test/apptest"
)

// BenchmarkBrake times the slowest suspend or resume of one config beside an apply of 10,000 documents.
func BenchmarkBrake(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, newDatabase func() string) {
		s, results := startServer(b, newDatabase(), nil), samples{}
		braked := s.apply(fileOf(newRequests("braked", 1))).Configs()[0]
		beside := func(name, file string, status int) {
			replied, began, slowest := make(chan int), time.Now(), 0.0
			go func() {
				reply, err := s.Try("POST", "/apply", file)
				if err != nil {
					reply = &apptest.Reply{}
				}
				replied <- reply.Status
			}()
			for suspended := true; ; suspended = !suspended {
				slowest = max(slowest, seconds(func() {
					s.Do("PATCH", apptest.Path(braked), map[string]bool{"suspended": suspended}).Want(http.StatusOK)
				}))
				select {
				case got := <-replied:
					wantCount(b, "the status of the "+name+" apply", got, status)
					results.add(name+"-s", time.Since(began).Seconds())
					results.add(name+"-slowest-ms", 1000*slowest)
					results.add(name+"-slowest/apply", slowest/time.Since(began).Seconds())
					return
				case <-time.After(10 * time.Millisecond):
				}
			}
		}
		unknown := ""
		for i := range 90 {
			unknown += fmt.Sprintf("  unknownField%d: x\n", i)
		}
		for round := range min(rounds, 3) {
			file := fileOf(newRequests(fmt.Sprint("round", round), 10*size))
			beside("invalid", strings.ReplaceAll(file, "  zone: b\n", unknown), http.StatusUnprocessableEntity)
			beside("valid", file, http.StatusOK)
		}
		results.report(b)
	})
}
