//go:build linux

package bench

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

func startWithRancherAway(b *testing.B, databaseURL string) *server {
	rancher := sandboxtest.Memory(b)
	rancher.SetFault(sandbox.Down)
	return startServer(b, databaseURL, rancher)
}

// BenchmarkAcceptedCreates compares 16 clients that create configs while Rancher is away with 16
// that each commit a row as large as a config's to a plain table of the same database.
func BenchmarkAcceptedCreates(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, newDatabase func() string) {
		s := startWithRancherAway(b, newDatabase())
		db := s.openDatabase()
		defer db.Close()
		_, err := db.Exec(`CREATE TABLE bare (id TEXT PRIMARY KEY, body BYTEA NOT NULL)`)
		check(b, err)

		stored := 0
		round := func(into samples, requests []request) {
			count := float64(len(requests))
			create := func() { inParallel(b, len(requests), func(i int) error { return s.accept(requests[i]) }) }
			wall, cpu := s.measure(func() { into.add("machine-cpu-ms", 1000*machineCPU(b, create)/count) })
			into.add("creates/s", count/wall)
			into.add("cpu-ms", 1000*cpu/count)
			stored += len(requests)
			s.wantStored(wire.StatePending, stored)

			var rowBytes float64
			check(b, db.QueryRow(`SELECT avg(length(sealed) + length(search)) FROM configs`).Scan(&rowBytes))
			into.add("row-bytes", rowBytes)
			insert := func() { into.add("inserts/s", count/insertBare(b, db, requests, int(rowBytes))) }
			into.add("insert-machine-cpu-ms", 1000*machineCPU(b, insert)/count)
		}

		round(samples{}, newRequests("warm-up", size/2))
		results := samples{}
		for i := range rounds {
			round(results, newRequests(fmt.Sprint("round", i), 2*size))
		}
		results.ratio("creates/inserts", "creates/s", "inserts/s")
		results.report(b)
	})
}

func (s *server) accept(r request) error {
	reply, err := s.Try("POST", "/machine-configs", r.json())
	if err == nil && reply.Status != http.StatusCreated {
		return fmt.Errorf("a create answered %d: %s", reply.Status, reply.Body)
	}
	return err
}

// insertBare gives the seconds taken. Its rows are random, since sealed ones do not compress either.
func insertBare(b *testing.B, db *sql.DB, requests []request, rowBytes int) float64 {
	body := make([]byte, rowBytes)
	_, _ = rand.Read(body) // never fails
	insert, err := db.Prepare(`INSERT INTO bare VALUES ($1, $2)`)
	check(b, err)
	defer insert.Close()
	return seconds(func() {
		inParallel(b, len(requests), func(i int) error {
			_, err := insert.Exec(requests[i].namespace+"/"+requests[i].name, body)
			return err
		})
	})
}

// BenchmarkApplyWithRancherAway compares an apply of 10,000 new documents with one of 1,000, each on
// a new server. The memory is the peak by the time of the reply, and its growth is from the start.
func BenchmarkApplyWithRancherAway(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, newDatabase func() string) {
		results := samples{}
		apply := func(name string, count int) {
			s, file := startWithRancherAway(b, newDatabase()), fileOf(newRequests("new", count))
			defer s.stop()
			s.apply(fileOf(newRequests("warm-up", 10)))
			check(b, startProfile())

			var reply *apptest.Reply
			resident, _ := s.megabytes()
			cpu := s.cpuSeconds()
			results.add(name+"-s", seconds(func() { reply = s.apply(file) }))
			results.add(name+"-cpu-s", s.cpuSeconds()-cpu)
			_, peak := s.megabytes()
			results.add(name+"-MB", peak)
			results.add(name+"-growth-MB", peak-resident)
			s.wantPlans(reply, wire.ActionCreate, count)
			s.wantStored(wire.StatePending, count+10)
		}
		for range rounds {
			apply("small", size)
			apply("large", 10*size)
		}
		for _, unit := range []string{"s", "cpu-s", "MB", "growth-MB"} {
			results.ratio("large/small-"+unit, "large-"+unit, "small-"+unit)
		}
		results.report(b)
	})
}

// filters each find the configs that mark has changed.
var filters = []struct {
	name, query string
	mark        func(*request)
}{
	{"label", "labelSelector=team%3Drare", func(r *request) { r.team = "rare" }},
	{"field", "field=ami%3Dami-0fedcba987654321f", func(r *request) { r.ami = "ami-0fedcba987654321f" }},
	{"state", "state=Suspended", func(r *request) { r.suspended = true }},
	{"namespace", "fleetNamespace=team-a", func(r *request) { r.namespace = "team-a" }},
	{"q", "q=needle", func(r *request) { r.name += "-needle" }},
}

// BenchmarkReads compares a server that holds 100,000 configs with one that holds 1,000. On both,
// each filter finds 50, which are spread evenly among the rest.
func BenchmarkReads(b *testing.B) {
	onBothDatabases(b, func(b *testing.B, newDatabase func() string) {
		found := size / 20
		small, smallPaths := startFilled(b, newDatabase(), size, found)
		large, largePaths := startFilled(b, newDatabase(), 100*size, found)
		check(b, startProfile())

		results := samples{}
		// The first search fills the server's index.
		results.add("first-q-ms", 1000*seconds(func() { large.Do("GET", "/machine-configs?q=nothing", nil).Want(http.StatusOK) }))

		compare := func(name string, times int, read func(s *server, path string) float64) {
			sides := []struct {
				unit   string
				server *server
				paths  []string
				cpu    float64
			}{{name + "-small", small, smallPaths, small.cpuSeconds()}, {name + "-large", large, largePaths, large.cpuSeconds()}}
			for i := range times {
				for _, side := range sides {
					// A large prime step goes all over the table.
					results.add(side.unit+"-ms", 1000*read(side.server, side.paths[i*7919%len(side.paths)]))
				}
			}
			for _, side := range sides {
				results.add(side.unit+"-cpu-ms", 1000*(side.server.cpuSeconds()-side.cpu)/float64(times))
			}
			results.ratio(name+"-large/small", name+"-large-ms", name+"-small-ms")
		}

		compare("get", 200*rounds, func(s *server, path string) float64 {
			return seconds(func() { s.Do("GET", path, nil).Want(http.StatusOK) })
		})
		for _, filter := range filters {
			compare(filter.name, 15*rounds, func(s *server, _ string) float64 {
				var reply *apptest.Reply
				taken := seconds(func() { reply = s.Do("GET", "/machine-configs?"+filter.query, nil) })
				wantCount(b, "configs found by "+filter.query, len(reply.Want(http.StatusOK).Configs()), found)
				return taken
			})
		}
		results.report(b)
	})
}

// startFilled gives a server without a Rancher, and the paths of its configs.
func startFilled(b *testing.B, databaseURL string, count, found int) (s *server, paths []string) {
	s = startServer(b, databaseURL, nil)
	requests := newRequests("stored", count)
	for i := range found {
		for offset, filter := range filters {
			filter.mark(&requests[i*(count/found)+offset])
		}
	}
	for some := range slices.Chunk(requests, 5000) {
		for _, item := range apptest.Decode[wire.List[struct{ ID string }]](s.apply(fileOf(some))).Items {
			paths = append(paths, "/machine-configs/"+item.ID)
		}
	}
	s.rest()
	s.wantStored(wire.StatePending, count-found)
	if databaseURL != "" {
		// Autovacuum would do this within a minute, and perhaps in the middle of a measurement.
		db := s.openDatabase()
		defer db.Close()
		_, err := db.Exec(`VACUUM ANALYZE`)
		check(b, err)
	}
	return s, paths
}
