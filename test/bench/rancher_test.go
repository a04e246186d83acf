//go:build linux

package bench

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

// BenchmarkApplyUntilReady creates 1,000 configs by apply and then updates them.
func BenchmarkApplyUntilReady(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, newDatabase func() string) {
		s, baselines := startOnKube(b, newDatabase())
		stored := 0
		step := func(into samples, action wire.Action, requests []request) {
			file, work := fileOf(requests), string(action)
			var reply *apptest.Reply
			writes := s.writesDuring(work, len(requests), func() {
				wall, cpu := s.measure(func() {
					into.add(work+"-machine-cpu-s", machineCPU(b, func() { reply = s.applyAndWait(file) }))
				})
				into.add(work+"-s", wall)
				into.add(work+"-cpu-s", cpu)
			})
			s.wantPlans(reply, action, len(requests))
			s.wantStored(wire.StateReady, stored)
			for _, base := range baselines {
				unit := work + "-" + base.name
				into.add(unit+"-machine-cpu-s", machineCPU(b, func() { into.add(unit+"-s", base.repeat(writes)) }))
			}
		}
		round := func(into samples, requests []request) {
			stored += len(requests)
			step(into, wire.ActionCreate, requests)
			step(into, wire.ActionUpdate, changed(requests, resize))
			slices.Reverse(baselines)
		}

		round(samples{}, newRequests("warm-up", size/5))
		results := samples{}
		for i := range rounds {
			round(results, newRequests(fmt.Sprint("round", i), size))
		}
		for _, work := range []string{"create", "update"} {
			for _, base := range baselines {
				results.ratio(work+"/"+base.name, work+"-s", work+"-"+base.name+"-s")
			}
		}
		results.report(b)
	})
}

// BenchmarkCreateWithWait makes one config at a time.
func BenchmarkCreateWithWait(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, newDatabase func() string) {
		s, baselines := startOnKube(b, newDatabase())
		create := func(into samples, requests []request) {
			for _, request := range requests {
				writes := s.writesDuring("one create", 1, func() {
					into.add("ms", 1000*seconds(func() { s.Create(request.json()) }))
				})
				for _, base := range baselines {
					into.add(base.name+"-ms", 1000*base.repeat(writes))
				}
				slices.Reverse(baselines)
			}
		}

		create(samples{}, newRequests("warm-up", size/20))
		s.rest()
		results, requests := samples{}, newRequests("one", size/5)
		_, cpu := s.measure(func() { create(results, requests) })
		results.add("cpu-ms", 1000*cpu/float64(len(requests)))
		for _, base := range baselines {
			results.ratio("create/"+base.name, "ms", base.name+"-ms")
		}
		results.report(b)
	})
}

// BenchmarkWritesToRancher counts the writes for each kind of change, and for none.
func BenchmarkWritesToRancher(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, newDatabase func() string) {
		s, _ := startOnKube(b, newDatabase())
		results, requests := samples{}, newRequests("counted", size/5)
		count := func(what string, changes int, work func()) {
			writes := s.writesDuring(what, changes, func() {
				_, cpu := s.measure(work)
				results.add(what+"-cpu-s", cpu)
			})
			results.add("writes/"+what, float64(len(writes))/float64(max(1, changes)))
		}

		var configs []*wire.MachineConfig
		count("create", len(requests), func() { configs = s.applyAndWait(fileOf(requests)).Configs() })
		requests = changed(requests, resize)
		count("update", len(requests), func() { s.applyAndWait(fileOf(requests)) })
		requests = changed(requests, func(r *request) { r.team = "payments" })
		count("relabel", len(requests), func() { s.applyAndWait(fileOf(requests)) })
		count("idle", 0, func() { time.Sleep(4 * time.Second) })
		results.add("writes/restart", float64(len(s.writesDuring("a restart", 0, s.restart))))
		results.add("restart-cpu-s", s.cpuSeconds())
		s.wantStored(wire.StateReady, len(requests))
		count("delete", len(requests), func() {
			for _, config := range configs {
				s.Do("DELETE", apptest.Path(config), nil).Want(http.StatusAccepted)
			}
			s.await("every config to be gone", func() bool { return !s.any(wire.StateDeleting) })
		})
		results.report(b)
	})
}

// restart returns once the new server has listed Rancher's objects and looked at every config.
func (s *server) restart() {
	watches := s.rancher.Stats().Watches
	if watches == 0 {
		s.b.Fatal("the server is not watching Rancher")
	}
	s.stop()
	s.await("the watches to end", func() bool { return s.rancher.Stats().Watches == 0 })
	s.start()
	s.await("the watches to resume", func() bool { return s.rancher.Stats().Watches == watches })
	s.rest()
}

// BenchmarkUnchangedApply applies 1,000 documents that are all Ready already.
func BenchmarkUnchangedApply(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, newDatabase func() string) {
		s, _ := startOnKube(b, newDatabase())
		results, file := samples{}, fileOf(newRequests("same", size))
		s.applyAndWait(file)
		s.rest()

		asked := s.countRequests()
		for range rounds + 2 {
			var reply *apptest.Reply
			before := s.rancher.Stats().Requests
			wall, cpu := s.measure(func() { reply = s.applyAndWait(file) })
			results.add("s", wall)
			results.add("cpu-s", cpu)
			results.add("requests", float64(s.rancher.Stats().Requests-before))
			s.wantPlans(reply, wire.ActionNone, size)
		}
		wantCount(b, "requests about configs, clusters or namespaces", int(asked.Load()), 0)
		wantCount(b, "requests of any kind, in most rounds", int(results.median("requests")), 0)
		results.report(b)
	})
}

// BenchmarkDrift times from the reply to an outside edit of a config in use until a GET shows it.
func BenchmarkDrift(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, newDatabase func() string) {
		s, _ := startOnKube(b, newDatabase())
		configs := s.applyAndWait(fileOf(newRequests("used", size/50))).Configs()
		for i, config := range configs {
			s.Use(s.rancher, config, fmt.Sprint("cluster-", i), 3)
		}
		s.rest()

		results, edits := samples{}, max(200, size*2/5)
		edit := func(config *wire.MachineConfig, value string) {
			_, err := s.rancher.Patch(config.Kind, config.FleetNamespace, config.Name, sandbox.Object{"rootSize": value})
			check(b, err)
			edited := time.Now()
			shown := func(drift wire.Drift) bool { return drift.Actual.String() == value }
			for !slices.ContainsFunc(s.Get(config).Status.Drift, shown) {
				if time.Since(edited) > patience {
					b.Fatalf("%s never showed its drift", config.ID)
				}
				time.Sleep(time.Millisecond)
			}
			results.add("p50-ms", 1000*time.Since(edited).Seconds())
		}
		s.writesDuring("drift of configs in use", 0, func() {
			_, cpu := s.measure(func() {
				for i := range edits {
					edit(configs[i%len(configs)], strconv.Itoa(100+i))
				}
			})
			results.add("cpu-ms", 1000*cpu/float64(edits)) // the GETs included
		})
		results.add("p99-ms", results.percentile("p50-ms", 99))
		results.add("max-ms", results.percentile("p50-ms", 100))
		results.report(b)
	})
}

// BenchmarkMemory gives the resident set with 10,000 configs Ready and watched. The simulator's
// in-memory engine stands in for the kube-apiserver, which would take minutes to fill.
func BenchmarkMemory(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, newDatabase func() string) {
		s := startServer(b, newDatabase(), sandboxtest.Memory(b))
		results, requests := samples{}, newRequests("watched", 10*size)
		note := func(when string) {
			s.wantStored(wire.StateReady, len(requests))
			now, peak := s.megabytes()
			results.add(when+"-MB", now)
			results.add(when+"-peak-MB", peak)
			results.add(when+"-cpu-s", s.cpuSeconds())
		}
		s.writesDuring("the creates", len(requests), func() {
			s.measure(func() {
				for some := range slices.Chunk(requests, size) {
					s.applyAndWait(fileOf(some))
				}
			})
		})
		note("filled")
		s.writesDuring("a restart", 0, s.restart)
		note("restarted")
		results.report(b)
	})
}
