//go:build linux

// Package bench measures the real server program on SQLite and on a durable PostgreSQL. A benchmark
// fails on a wrong count, never on a time. It needs Linux, whose /proc gives the CPU time and memory.
//
//	make bench
//	go test ./test/bench -run '^$' -bench Drift/sqlite -benchtime 1x
//
// PADDOCK_BENCH_SIZE replaces the 1,000 that every size is a multiple of, and PADDOCK_BENCH_ROUNDS
// the 5 rounds that medians are taken from.
//
// PADDOCK_BENCH_PROFILE names a file for a CPU profile, which begins at the first measurement. The
// server then runs inside the benchmark, so the CPU and memory figures include the clients and the
// simulator. `go tool pprof -tagfocus part=server FILE` leaves those out.
package bench

import (
	"fmt"
	"os"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/paddock/paddock/test/testenv"
)

const clients = 16

var (
	size        = setting("PADDOCK_BENCH_SIZE", 1000, 50)
	rounds      = setting("PADDOCK_BENCH_ROUNDS", 5, 1)
	profilePath = os.Getenv("PADDOCK_BENCH_PROFILE")
)

func TestMain(m *testing.M) {
	defer pprof.StopCPUProfile()
	testenv.Main(m)
}

func setting(name string, standard, least int) int {
	text := os.Getenv(name)
	if text == "" {
		return standard
	}
	value, err := strconv.Atoi(text)
	if err != nil || value < least {
		fmt.Fprintf(os.Stderr, "%s must be a whole number, %d or more\n", name, least)
		os.Exit(2)
	}
	return value
}

var startProfile = sync.OnceValue(func() error {
	if profilePath == "" {
		return nil
	}
	file, err := os.Create(profilePath)
	if err != nil {
		return err
	}
	return pprof.StartCPUProfile(file)
})

// onBothDatabases gives run a way to make empty databases. Their URL is empty for SQLite.
func onBothDatabases(b *testing.B, run func(b *testing.B, newDatabase func() string)) {
	b.Run("sqlite", func(b *testing.B) { run(b, func() string { return "" }) })
	b.Run("postgres", func(b *testing.B) { run(b, func() string { return testenv.StartPostgres(b, true).URL }) })
}

// samples are measurements by their unit.
type samples map[string][]float64

func (s samples) add(unit string, value float64) { s[unit] = append(s[unit], value) }

func (s samples) percentile(unit string, percent int) float64 {
	sorted := slices.Sorted(slices.Values(s[unit]))
	return sorted[(len(sorted)*percent+99)/100-1]
}

func (s samples) median(unit string) float64 { return s.percentile(unit, 50) }

// ratio adds the ratio of each sample of a unit to the base's sample that was taken beside it. A shared
// machine's speed drifts, so that is steadier than a ratio of medians.
func (s samples) ratio(name, unit, base string) {
	for i, value := range s[unit] {
		s.add(name, value/s[base][i])
	}
}

// report gives every median, in place of a time that would include the set-up.
func (s samples) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for unit := range s {
		b.ReportMetric(s.median(unit), unit)
	}
}

func seconds(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

// machineCPU gives the seconds for which all processes together kept the processors busy during the work.
func machineCPU(b *testing.B, work func()) float64 {
	busy := func() float64 {
		proc, err := procfs.NewDefaultFS()
		check(b, err)
		stat, err := proc.Stat()
		check(b, err)
		cpu := stat.CPUTotal
		return cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ
	}
	before := busy()
	work()
	return busy() - before
}

// inParallel shares the numbers below count among the clients.
func inParallel(b *testing.B, count int, do func(i int) error) {
	b.Helper()
	var group errgroup.Group
	var taken atomic.Int64
	for range min(clients, count) {
		group.Go(func() error {
			for i := int(taken.Add(1)); i <= count; i = int(taken.Add(1)) {
				if err := do(i - 1); err != nil {
					return err
				}
			}
			return nil
		})
	}
	check(b, group.Wait())
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func wantCount(b *testing.B, what string, got, want int) {
	b.Helper()
	if got != want {
		b.Fatalf("%s: %d, want %d", what, got, want)
	}
}

// request is an ordinary EC2 config.
type request struct {
	name, namespace, team, ami, instanceType string
	suspended                                bool
}

func newRequests(family string, count int) []request {
	requests := make([]request, count)
	for i := range requests {
		requests[i] = request{
			name: fmt.Sprintf("%s-%06d", family, i), namespace: "fleet-default",
			team: "ledger", ami: "ami-0123456789abcdef0", instanceType: "m6i.large",
		}
	}
	return requests
}

func (r request) yaml() string {
	return fmt.Sprintf(`generateName: %s
fleetNamespace: %s
suspended: %t
labels:
  team: %s
  env: prod
amazonec2Config:
  region: eu-west-1
  zone: b
  ami: %s
  instanceType: %s
  vpcId: vpc-0123456789abcdef0
  subnetId: subnet-0123456789abcdef0
  securityGroups: [nodes]
  rootSize: "80"
  volumeType: gp3
  encryptEbsVolume: true
  httpTokens: required
`, r.name, r.namespace, r.suspended, r.team, r.ami, r.instanceType)
}

// json is the same request as a portal sends it.
func (r request) json() string {
	return fmt.Sprintf(`{"generateName": %q, "fleetNamespace": %q, "suspended": %t, "labels": {"team": %q, "env": "prod"},
"amazonec2Config": {"region": "eu-west-1", "zone": "b", "ami": %q, "instanceType": %q, "vpcId": "vpc-0123456789abcdef0",
"subnetId": "subnet-0123456789abcdef0", "securityGroups": ["nodes"], "rootSize": "80", "volumeType": "gp3",
"encryptEbsVolume": true, "httpTokens": "required"}}`, r.name, r.namespace, r.suspended, r.team, r.ami, r.instanceType)
}

func fileOf(requests []request) string {
	var file strings.Builder
	for _, r := range requests {
		file.WriteString("---\n" + r.yaml())
	}
	return file.String()
}

func changed(requests []request, change func(*request)) []request {
	requests = slices.Clone(requests)
	for i := range requests {
		change(&requests[i])
	}
	return requests
}

func resize(r *request) { r.instanceType = "m7i.large" }
