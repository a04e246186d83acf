package cli

import (
	"cmp"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
)

const (
	planFormat   = "paddock-plan/1"
	maxPlanBytes = 256 << 20
)

// savedPlan is the file of diff --save-plan. It holds no document, since those may hold secrets:
// the server's digest is what binds an apply to it.
type savedPlan struct {
	Format string `json:"format"`
	Digest string `json:"digest"`
	Staged bool   `json:"staged,omitempty"`
	// Input is nil where the documents cannot be found again without what may be a secret.
	Input      *planInput    `json:"input,omitempty"`
	Configs    []plannedEdit `json:"configs"`
	Prune      []prunedID    `json:"prune"`
	Uncompared int           `json:"secretsNotCompared,omitempty"`
}

// plannedEdit is there for people to read.
type plannedEdit struct {
	ID   string     `json:"id"`
	Plan *wire.Plan `json:"plan"`
}

// prunedID tells a config from a later state of it, and from a later one of its name.
type prunedID struct {
	ID         string `json:"id"`
	Generation int64  `json:"generation"`
	CreatedAt  string `json:"createdAt"`
}

func prunedIDs(configs []*wire.MachineConfig) []prunedID {
	ids := make([]prunedID, len(configs))
	for i, config := range configs {
		ids[i] = prunedID{config.ID, config.Generation, config.CreatedAt.UTC().Format(time.RFC3339Nano)}
	}
	return ids
}

type planInput struct {
	Files      []string `json:"files"`
	Recursive  bool     `json:"recursive,omitempty"`
	KeepNames  bool     `json:"keepNames,omitempty"`
	Namespace  string   `json:"namespace,omitempty"`
	Selector   string   `json:"selector,omitempty"`
	Exclude    string   `json:"exclude,omitempty"`
	NamePrefix string   `json:"namePrefix,omitempty"`
	Labels     []string `json:"labels,omitempty"`
	Prune      bool     `json:"prune,omitempty"`
	Force      bool     `json:"force,omitempty"`
}

func areLocal(files []string) bool {
	return !slices.ContainsFunc(files, func(name string) bool { return name == "-" || isURL(name) })
}

func (c *diffCommand) save(s *session, found *comparison) error {
	plan := savedPlan{Format: planFormat, Digest: found.digest, Staged: c.Staged, Configs: []plannedEdit{}, Prune: prunedIDs(found.pruned), Uncompared: found.uncompared}
	for _, config := range found.changed {
		plan.Configs = append(plan.Configs, plannedEdit{config.ID, config.Plan})
	}
	if areLocal(c.names()) && len(c.Set)+len(c.Unset) == 0 {
		plan.Input = &planInput{c.names(), c.Recursive, c.KeepNames, s.namespace, c.Selector, c.Exclude, c.NamePrefix, c.Labels, c.Prune, c.Force}
	}
	data, err := json.MarshalIndent(plan, "", "  ")
	if err == nil {
		err = os.WriteFile(c.SavePlan, append(data, '\n'), 0o666)
	}
	if err != nil {
		return failf(exitTrouble, "The plan could not be saved to %s: %v.", c.SavePlan, bareCause(err))
	}
	return nil
}

// readPlan also gives the command the input that was reviewed, unless it names its own.
func (c *applyCommand) readPlan(s *session) (*savedPlan, error) {
	data, err := s.read(*c.Plan, maxPlanBytes)
	if err != nil {
		return nil, unreadable(cmp.Or(shownName(*c.Plan), "--plan"), err)
	}
	var plan savedPlan
	if json.Unmarshal(data, &plan) != nil || plan.Format != planFormat || plan.Digest == "" {
		return nil, failf(exitInvalid, "%s is no plan that this client can read. Make one with paddock diff --save-plan.", shownName(*c.Plan))
	}
	c.Staged = c.Staged || plan.Staged
	switch in := plan.Input; {
	case len(c.names()) > 0:
	case in == nil || !areLocal(in.Files) || !reflect.ValueOf(c.fileFlags).IsZero():
		return nil, failf(exitUsage, "Give the files with -f, and the flags that diff had. A plan remembers them only for local files without --set or --unset.")
	default:
		c.fileFlags = fileFlags{Files: in.Files, Recursive: in.Recursive, KeepNames: in.KeepNames, Selector: in.Selector, Exclude: in.Exclude, NamePrefix: in.NamePrefix, Labels: in.Labels}
		s.namespace, c.Prune, c.Force = cmp.Or(s.namespace, in.Namespace), c.Prune || in.Prune, c.Force || in.Force
	}
	return &plan, nil
}

// check refuses to do anything but what was reviewed.
func (p *savedPlan) check(s *session, now *comparison) error {
	if now.digest == p.Digest && slices.Equal(prunedIDs(now.pruned), p.Prune) {
		return nil
	}
	if len(now.changed)+len(now.pruned) == 0 {
		s.log.line("There is now nothing to change.")
	} else {
		s.log.line("The plan is now:")
		now.print(s.log)
	}
	refusal := failf(exitConflict, "This is not the plan that was saved. Nothing was stored. Run paddock diff again, and review that.")
	if p.Uncompared > 0 {
		refusal.hints = []string{"The saved plan took every secret and all user data to be unchanged. To change one, make the plan as an editor."}
	}
	return refusal
}
