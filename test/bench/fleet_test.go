//go:build linux

package bench

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

// The fleets run on the simulator's in-memory engine, since a kube-apiserver would take minutes to fill.
func startWithMachines(b *testing.B, databaseURL string) *server {
	return startServer(b, databaseURL, sandboxtest.Start(b, sandbox.Options{Machines: sandbox.V1Beta2}))
}

// grow adds healthy clusters whose pools each have a config of their own, and gives those configs.
func (s *server) grow(family string, clusters, pools, machines int) (configs []*wire.MachineConfig) {
	for some := range slices.Chunk(newRequests(family, clusters*pools), size) {
		configs = append(configs, s.applyAndWait(fileOf(some)).Configs()...)
	}
	added := make([]sandbox.Cluster, clusters)
	for i, config := range configs {
		cluster := &added[i/pools]
		cluster.Namespace, cluster.Name = config.FleetNamespace, fmt.Sprint(family, "-", i/pools)
		cluster.Pools = append(cluster.Pools, sandbox.Pool{Name: fmt.Sprint("p", i%pools), Kind: config.Kind, ConfigName: config.Name, Machines: machines, Drain: true})
	}
	before := s.count(`SELECT count(*) FROM pools`)
	check(s.b, s.rancher.AddClusters(added...))
	s.await("the pools to be Healthy", func() bool {
		return s.count(`SELECT count(*) FROM pools WHERE health = 'Healthy'`) == before+len(configs)
	})
	s.rest()
	return configs
}

func (s *server) count(query string) (count int) {
	db := s.openDatabase()
	defer db.Close()
	check(s.b, db.QueryRow(query).Scan(&count))
	return count
}

func newAMI(ami string) map[string]any {
	return map[string]any{"amazonec2Config": map[string]any{"ami": ami}}
}

// BenchmarkFleet watches 200 clusters and then 2,000, each with three pools of five machines.
func BenchmarkFleet(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, newDatabase func() string) {
		s, results := startWithMachines(b, newDatabase()), samples{}
		measure := func(name string, configs []*wire.MachineConfig) {
			for range 50 {
				results.add(name+"-page-ms", 1000*seconds(func() { s.Do("GET", "/pools?limit=50", nil).Want(http.StatusOK) }))
			}
			// The pools stay as they are meanwhile, so that the time is the write's alone.
			s.rancher.SetTimes(sandbox.Times{Render: time.Hour})
			for _, config := range configs[:size/50] {
				results.add(name+"-update-ms", 1000*seconds(func() {
					s.Do("PATCH", apptest.Path(config)+"?allowRollout=true&wait=60s", newAMI("ami-0fedcba987654321f")).Want(http.StatusOK)
				}))
			}
			s.rancher.SetTimes(sandbox.Times{})
			s.await("the rolls to end", func() bool {
				return s.count(`SELECT count(*) FROM pools WHERE health <> 'Healthy' OR awaited_at IS NOT NULL`) == 0
			})
			s.rest()
		}
		measure("small", s.grow("small", size/5, 3, 5))
		configs := s.grow("large", 2*size-size/5, 3, 5)
		now, peak := s.megabytes()
		results.add("MB", now)
		results.add("peak-MB", peak)
		measure("large", configs)
		for _, unit := range []string{"page", "update"} {
			results.add("large/small-"+unit, results.median("large-"+unit+"-ms")/results.median("small-"+unit+"-ms"))
		}
		s.wantRest()
		s.timeFailures(results, configs[len(configs)-size/10:])
		results.report(b)
	})
}

// wantRest fails unless an idle fleet causes no commit, and no request about its namespaces.
func (s *server) wantRest() {
	commits := `SELECT last_event + (SELECT sum(version) FROM configs) + (SELECT sum(length(body)) FROM pools) + (SELECT sum(since) FROM sights) FROM installation`
	if s.settings.DatabaseURL != "" {
		commits = `SELECT xmin::text::bigint FROM installation` // every write changes this row
	}
	asked, before := s.countRequests(), s.count(commits)
	time.Sleep(5 * time.Second)
	wantCount(s.b, "requests at rest", int(asked.Load()), 0)
	wantCount(s.b, "writes at rest", s.count(commits)-before, 0)
}

// timeFailures times from the moment that the cloud refuses a VM until a GET of its pool says so.
func (s *server) timeFailures(results samples, configs []*wire.MachineConfig) {
	const bad = "ami-0badbadbadbadbad0"
	s.rancher.SetTimes(sandbox.Times{Render: time.Millisecond, Boot: 50 * time.Millisecond})
	s.rancher.SetCloud(sandbox.CloudRule{Field: "ami", Value: bad, Outcome: sandbox.Refuse, Message: "InvalidAMIID.NotFound"})
	for _, config := range configs {
		use := s.Get(config).Status.UsedBy[0]
		s.Do("PATCH", apptest.Path(config)+"?allowRollout=true", newAMI(bad)).Want(http.StatusOK)
		s.poll("a VM to fail", func() bool {
			truth, err := s.rancher.Truth(config.FleetNamespace, use.Cluster, use.Pool)
			return err == nil && truth.Failed > 0
		})
		results.add("failure-p50-ms", 1000*seconds(func() {
			s.poll("its pool to be Failing", func() bool {
				return apptest.Decode[wire.Pool](s.Do("GET", "/pools/"+config.FleetNamespace+"/"+use.Key(), nil)).Health == wire.HealthFailing
			})
		}))
		s.Do("POST", apptest.Path(config)+"/rollback?allowRollout=true", map[string]int{"generation": 1}).Want(http.StatusOK)
	}
	results.add("failure-p99-ms", results.percentile("failure-p50-ms", 99))
}

// BenchmarkChange proposes a change of 2,000 configs, and runs one over 200 clusters.
func BenchmarkChange(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, newDatabase func() string) {
		const concurrent, soak = 20, 2 * time.Second
		s, results := startWithMachines(b, newDatabase()), samples{}
		propose := func(query, search, ami string) wire.StagedChange {
			return apptest.Decode[wire.StagedChange](s.Do("POST", "/changes"+query, map[string]any{
				"title": "Image", "select": map[string]any{"q": search}, "patch": newAMI(ami),
				"strategy": map[string]any{"maxConcurrent": concurrent, "soak": soak.String(), "holdCanary": false},
			}).Want(http.StatusCreated))
		}

		alone := s.grow("alone", 3, 1, 2)
		s.grow("rolled", size/5, 1, 2)
		s.rancher.SetTimes(sandbox.Times{Render: 200 * time.Millisecond, Boot: 400 * time.Millisecond})
		for i, config := range alone {
			results.add("roll-s", seconds(func() {
				_, err := s.rancher.Patch(config.Kind, config.FleetNamespace, config.Name, sandbox.Object{"ami": "ami-0fedcba987654321f"})
				check(b, err)
				sandboxtest.AwaitPool(b, s.rancher, config.FleetNamespace, fmt.Sprint("alone-", i), "p0", sandboxtest.Settled)
			}))
		}
		var change wire.StagedChange
		results.add("run-s", seconds(func() {
			for change = propose("?allowRollout=true", "rolled", "ami-0fedcba987654321f"); change.State == wire.ChangeRunning; {
				change = apptest.Decode[wire.StagedChange](s.Do("GET", "/changes/"+change.ID+"?wait=60s", nil).Want(http.StatusOK))
			}
		}))
		wantCount(b, "steps that succeeded", change.Steps.Succeeded, size/5)
		turns := 1 + (size/5-1+concurrent-1)/concurrent
		results.add("run/machines-and-soaks", results.median("run-s")/(float64(turns)*(results.median("roll-s")+soak.Seconds())))
		s.timeHandOvers(results, change, concurrent)

		s.grow("proposed", 2*size/4, 4, 1)
		for round := range rounds {
			results.add("propose-s", seconds(func() { change = propose("", "proposed", fmt.Sprintf("ami-%017d", round)) }))
			wantCount(b, "steps", change.Steps.Total, 2*size)
		}
		results.report(b)
	})
}

// timeHandOvers times from each step's success until Rancher has carried out the write that took its place.
func (s *server) timeHandOvers(results samples, change wire.StagedChange, concurrent int) {
	steps := apptest.Decode[wire.List[wire.Step]](s.Do("GET", "/changes/"+change.ID+"/steps?limit=1000", nil).Want(http.StatusOK)).Items
	ready := map[string]time.Time{}
	for _, event := range apptest.Decode[wire.List[wire.Event]](s.Do("GET", "/events?type=machineconfig.ready&limit=1000", nil).Want(http.StatusOK)).Items {
		id := event.FleetNamespace + "/" + event.Name
		ready[id] = cmp.Or(ready[id], event.Time) // the newest comes first
	}
	var ends, writes []time.Time
	for _, step := range steps {
		ends, writes = append(ends, step.EndedAt), append(writes, ready[step.Config])
	}
	slices.SortFunc(ends, time.Time.Compare)
	slices.SortFunc(writes, time.Time.Compare)
	for i := 1; i < len(writes); i++ {
		// The canary's end makes room for many.
		results.add("next-write-p50-ms", 1000*writes[i].Sub(ends[max(0, i-concurrent)]).Seconds())
	}
	results.add("next-write-p99-ms", results.percentile("next-write-p50-ms", 99))
}
