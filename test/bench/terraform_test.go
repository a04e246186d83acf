//go:build linux

package bench

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
	"github.com/paddock/paddock/test/tofutest"
)

// contender makes configs be as some requests say, and returns once Rancher has them so.
type contender struct {
	name, namespace string
	// begin starts from nothing. Its result prepares an apply, and gives the part of it that is timed.
	begin func() func([]request) func()
}

// BenchmarkTerraform creates 100 configs, updates them and applies them unchanged: with OpenTofu and our
// provider, with OpenTofu and the rancher2 provider, and with the paddock client. The times include each
// program's start, and OpenTofu's plan. The simulator's front does less for a request than Rancher's.
func BenchmarkTerraform(b *testing.B) {
	testenv.Require(b, "tofu")
	s := startServer(b, "", sandboxtest.OnWith(b, testenv.StartKube(b), sandbox.Options{TLS: true}))
	contenders := []contender{
		{"provider", "fleet-default", s.withTofu("paddock_machine_config")},
		{"rancher2", "team-a", s.withTofu("rancher2_machine_config_v2")},
		{"client", "team-b", s.withClient},
	}
	round := func(into samples, family string, count int) {
		for _, c := range contenders {
			apply := c.begin()
			requests := changed(newRequests(family, count), func(r *request) { r.namespace = c.namespace })
			step := func(work string, requests []request, writes int) {
				run, before := apply(requests), len(s.rancher.Journal())
				unit := work + "-" + c.name
				own, served := childrenCPU(b), s.cpuSeconds()
				into.add(unit+"-s", seconds(run))
				into.add(unit+"-cpu-s", childrenCPU(b)-own)
				into.add(unit+"-server-cpu-s", s.cpuSeconds()-served)
				s.rancher.Settle()
				done := slices.DeleteFunc(s.rancher.Journal()[before:], func(write sandbox.Write) bool { return write.Status >= 300 })
				wantCount(b, "writes to Rancher for "+unit, len(done), writes)
			}
			step("create", requests, count)
			step("update", changed(requests, resize), count)
			step("unchanged", changed(requests, resize), 0)
		}
		slices.Reverse(contenders)
	}

	round(samples{}, "warm-up", 2)
	results := samples{}
	for i := range rounds {
		round(results, fmt.Sprint("round", i), size/10)
	}
	for _, work := range []string{"create", "update", "unchanged"} {
		results.ratio(work+"-provider/rancher2", work+"-provider-s", work+"-rancher2-s")
	}
	results.report(b)
}

// childrenCPU gives the seconds that the programs which have ended so far have used, with their plugins.
func childrenCPU(b *testing.B) float64 {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func (s *server) withTofu(resourceType string) func() func([]request) func() {
	return func() func([]request) func() {
		project := tofutest.New(s.b, s.Client).WithRancher2(s.rancher)
		return func(requests []request) func() {
			var code strings.Builder
			for _, r := range requests {
				code.WriteString(r.hcl(resourceType))
			}
			project.Write(code.String())
			return func() { project.Apply().Succeeds() }
		}
	}
}

func (s *server) withClient() func([]request) func() {
	paddock := testenv.Build(s.b, "./cmd/paddock")
	return func(requests []request) func() {
		apply := exec.CommandContext(s.b.Context(), paddock, "apply", "-f", "-")
		apply.Env, apply.Stdin = []string{"PADDOCK_URL=" + s.URL, "PADDOCK_TOKEN=" + s.Token}, strings.NewReader(fileOf(requests))
		return func() {
			if said, err := apply.CombinedOutput(); err != nil {
				s.b.Fatalf("paddock apply: %v\n%s", err, said)
			}
		}
	}
}

// hcl spells out http_protocol_ipv6, without which the rancher2 provider plans a change on every run.
func (r request) hcl(resourceType string) string {
	return fmt.Sprintf(`resource %q %q {
  generate_name   = %[2]q
  fleet_namespace = %q
  labels          = { team = %q, env = "prod" }
  amazonec2_config {
    region             = "eu-west-1"
    zone               = "b"
    ami                = %q
    instance_type      = %q
    vpc_id             = "vpc-0123456789abcdef0"
    subnet_id          = "subnet-0123456789abcdef0"
    security_group     = ["nodes"]
    root_size          = "80"
    volume_type        = "gp3"
    encrypt_ebs_volume = true
    http_tokens        = "required"
    http_protocol_ipv6 = "disabled"
  }
}
`, resourceType, r.name, r.namespace, r.team, r.ami, r.instanceType)
}
