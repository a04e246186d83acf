package change

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	mc "github.com/paddock/paddock/machineconfig"
)

var update = flag.Bool("update", false, "record the transcripts again")

// chronicle tells what happens in a scene, as one who watches it would see it.
type chronicle struct {
	*modelRancher
	lines   []string
	commits int
	day     int
	// told holds what was last said of each change, step and pool.
	told map[string]string
}

func newChronicle(rancher *modelRancher) *chronicle {
	return &chronicle{modelRancher: rancher, told: map[string]string{}}
}

func (c *chronicle) note(format string, args ...any) {
	if now := c.db.now; now.YearDay() != c.day {
		c.day, c.lines = now.YearDay(), append(c.lines, now.Format("Monday 2 January 2006, in UTC"))
	}
	c.lines = append(c.lines, c.db.now.Format("15:04  ")+strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (c *chronicle) news(key, words string) bool {
	isNews := c.told[key] != words
	c.told[key] = words
	return isNews
}

func (c *chronicle) transcript() string { return strings.Join(c.lines, "\n") + "\n" }

func (c *chronicle) committed(records []any) {
	c.commits++
	for _, record := range records {
		switch batch := record.(type) {
		case *mc.Batch:
			for _, event := range batch.Events {
				for _, change := range event.Changes {
					if event.Type == wire.EventUpdated {
						c.note("    WRITE %s: %s from %s to %s", event.Name, change.Field, change.From, change.To)
					}
				}
			}
		case *Batch:
			change := batch.Change
			for _, step := range batch.Steps {
				if c.news(fmt.Sprint(change.ID, step.Number), string(step.State)+step.Message) && (step.State != wire.StepWaiting || step.Message != "") {
					c.note("step %d of %s, %s, is %s. %s", step.Number, change.Title, step.Config.Name, step.State, step.Message)
				}
			}
			if c.news(change.ID, string(change.State)+change.Message) {
				c.note("CHANGE %s is %s. %s", change.Title, change.State, change.Message)
			}
		}
	}
}

func (c *chronicle) notePools() {
	for _, pool := range c.pools {
		path := wire.PoolID{FleetNamespace: wire.DefaultNamespace, Cluster: pool.cluster, Pool: pool.name}.Path()
		if verdict := c.db.pools[path]; verdict != nil {
			first := c.told[path] == ""
			if c.news(path, string(verdict.Health)) && !first {
				c.note("pool %s/%s is %s, with %d of %d machines ready", pool.cluster, pool.name, verdict.Health, verdict.Counts.Ready, verdict.Counts.Desired)
			}
		}
	}
}

// The transcripts in testdata show whole runs. go test -run Transcripts -update records them again.
func TestTranscripts(t *testing.T) {
	t.Parallel()
	image := func(name string) func(*scene) {
		return func(s *scene) {
			s.begin(everything, name, stagingThenProd)
			s.wait(longEnough)
		}
	}
	for name, play := range map[string]func(*scene){
		"good": image("good"), "failing": image(failing), "hanging": image(hanging), "sickening": image(sickening),
		"held-canary": func(s *scene) {
			s.allowClusters()
			image(sickening)(s)
		},
		// Oslo's clocks go forward on the Sunday, so that its 04:00 comes an hour sooner than on the Saturday.
		"daylight-saving": func(s *scene) {
			s.pass(time.Date(2027, 3, 26, 15, 0, 0, 0, time.UTC).Sub(s.db.now))
			s.rule("nights", wire.RolloutRule{ClusterSelector: "env=prod", Approvals: 1, Windows: []wire.Window{
				{Days: []string{"Sat", "Sun"}, Start: "04:00", Duration: "20m", TimeZone: "Europe/Oslo"},
			}})
			s.begin(everything, "good", stagingThenProd)
			s.must(s.approve(second, s.id, Options{}))
			s.wait(48 * time.Hour)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, monday, "staging-1/workers 2", "prod-1/workers 2", "prod-1/etcd 3", "prod-2/workers 3 unavailable", "spare")
			play(s)
			got := s.judge.transcript() + "\nIn the end:\n"
			for _, pool := range s.pools {
				got += fmt.Sprintf("pool %s/%s has the image %s. Machines made since the start: %d. Ready: %d of %d.\n",
					pool.cluster, pool.name, pool.current.image(), pool.made-pool.quantity, pool.count((*machine).ready), pool.quantity)
			}
			path := filepath.Join("testdata", name+".txt")
			if *update {
				s.must(os.WriteFile(path, []byte(got), 0o600))
			}
			if want, err := os.ReadFile(path); err != nil || got != string(want) {
				t.Errorf("the run is not as in %s (%v). If this is right, record it with -update:\n%s", path, err, got)
			}
		})
	}
}
