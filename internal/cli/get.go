package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/paddock/paddock/machineconfig"
)

type filterFlags struct {
	AllNamespaces bool     `short:"A" group:"Filters:" help:"Every namespace that you may read, as is the default without -n."`
	Selector      string   `short:"l" group:"Filters:" help:"Labels, as in team=ledger,env!=test."`
	Driver        string   `complete:"driver" group:"Filters:" help:"A driver, such as amazonec2."`
	State         string   `complete:"state" group:"Filters:" help:"Ready, Drifted, Pending, Held, Failed, Suspended or Deleting."`
	Fields        []string `name:"field" sep:"none" placeholder:"FIELD=VALUE" group:"Filters:" help:"A field and the value it is set to. May be repeated."`
	Search        string   `short:"q" placeholder:"TEXT" group:"Filters:" help:"Text to find in names, labels and values."`
}

func (f *filterFlags) query(s *session) url.Values {
	r := request{query: url.Values{}}
	if len(f.Fields) > 0 {
		r.query["field"] = f.Fields
	}
	if !f.AllNamespaces {
		r = r.with("fleetNamespace", s.namespace)
	}
	return r.with("labelSelector", f.Selector).with("driver", f.Driver).with("state", f.State).with("q", f.Search).query
}

type getCommand struct {
	Names      []string `arg:"" optional:"" name:"name" complete:"config" help:"NAME or NAMESPACE/NAME. Without any, all that match."`
	Watch      bool     `short:"w" xor:"limit,cursor" help:"Go on printing each config as it changes."`
	ShowLabels bool     `help:"Add a column of labels."`
	Limit      uint     `xor:"limit" placeholder:"N" help:"Stop after this many. The default is all."`
	Cursor     string   `xor:"cursor" help:"Go on where an earlier --limit stopped."`
	outputFlags
	filterFlags
}

func (c *getCommand) Run(s *session) error {
	ids, err := s.configIDs(c.Names)
	if err != nil {
		return err
	}
	if len(ids) > 0 && (c.Selector+c.Driver+c.State+c.Search+c.Cursor != "" || len(c.Fields) > 0 || c.Limit > 0 || c.AllNamespaces) {
		return failf(exitUsage, "Give either names or filters.")
	}
	out := newPrinter(s, c.outputFlags, c.layout())
	if c.Watch {
		return c.watch(s, ids, out)
	}
	if len(ids) == 0 {
		list, err := fetchList[*machineconfig.View](s, get(configsPath, c.query(s)).with("cursor", c.Cursor), c.Limit)
		if err != nil {
			return err
		}
		return out.list(list)
	}
	configs, missing := s.configs(ids)
	return cmp.Or(out.named(configs, len(ids)), missing)
}

// configs reads the configs that it can, and reports the others.
func (s *session) configs(ids []machineconfig.ID) (found []*machineconfig.View, err error) {
	err = forEach(s, ids, func(id machineconfig.ID) error {
		config, err := s.config(id)
		if err == nil {
			found = append(found, config)
		}
		return err
	})
	return found, err
}

func (c *getCommand) layout() layout[*machineconfig.View] {
	header := []string{"NAMESPACE", "NAME", "DRIVER", "STATE", "GENERATION", "POOLS", "MACHINES", "AGE"}
	if c.ShowLabels {
		header = append(header, "LABELS")
	}
	return layout[*machineconfig.View]{header, func(config *machineconfig.View) []string {
		used := config.Status.UsedBy
		return []string{
			config.FleetNamespace, config.Name, config.Driver, string(config.Status.State), strconv.FormatInt(config.Generation, 10),
			strconv.Itoa(len(used)), strconv.Itoa(machinesIn(used)), age(config.CreatedAt), labels.FormatLabels(config.Labels),
		}[:len(header)]
	}, idOf}
}

func machinesIn(pools []machineconfig.PoolUse) (machines int) {
	for _, pool := range pools {
		machines += pool.Machines
	}
	return machines
}

func age(since time.Time) string { return duration.HumanDuration(max(0, time.Since(since))) }

// watch lists, and then reads a config again whenever an event names it.
func (c *getCommand) watch(s *session, ids []machineconfig.ID, out *printer[*machineconfig.View]) error {
	position, err := s.latestEvent()
	if err != nil {
		return err
	}
	list := configList{}
	if len(ids) > 0 {
		list.Items, err = s.configs(ids)
	} else {
		list, err = fetchList[*machineconfig.View](s, get(configsPath, c.query(s)), 0)
	}
	if err := cmp.Or(out.stream(list.Items...), err); err != nil {
		return err
	}
	shown := map[machineconfig.ID]*machineconfig.View{}
	for _, config := range list.Items {
		shown[config.ConfigID()] = config
	}
	return s.follow(get(streamPath, nil).with("fleetNamespace", c.query(s).Get("fleetNamespace")), position, func(event *machineconfig.Event) error {
		id := machineconfig.ID{Namespace: event.FleetNamespace, Name: event.Name}
		if event.MachineConfigRef == nil || len(ids) > 0 && !slices.Contains(ids, id) {
			return nil
		}
		last := shown[id]
		now, matches, err := c.reread(s, id, last)
		if err != nil || now == nil {
			return err
		}
		if last == nil || summary(last) != summary(now) {
			err = out.stream(now)
		}
		if shown[id] = now; !matches {
			delete(shown, id)
		}
		return err
	})
}

// reread gives a config if it matches the filters, and once more when it has stopped matching.
func (c *getCommand) reread(s *session, id machineconfig.ID, last *machineconfig.View) (now *machineconfig.View, matches bool, err error) {
	// The server does the matching. A search for the id keeps its answer short.
	r := get(configsPath, c.query(s)).with("fleetNamespace", id.Namespace).with("q", cmp.Or(c.Search, id.String()))
	list, err := fetchList[*machineconfig.View](s, r, 0)
	if at := slices.IndexFunc(list.Items, func(config *machineconfig.View) bool { return config.ConfigID() == id }); at >= 0 {
		return list.Items[at], true, nil
	}
	if err != nil || last == nil {
		return nil, false, err
	}
	if now, err = s.config(id); refusedWith(err, machineconfig.NotFound) {
		now, err = new(*last), nil
		now.Status = machineconfig.Status{State: gone}
	}
	return now, false, err
}

func summary(config *machineconfig.View) string {
	return fmt.Sprint(config.Generation, config.Status.State, config.Status.Message, config.Status.UsedBy)
}

type historyCommand struct {
	oneConfig
	Changes bool `short:"p" help:"Show each revision's changes, with their values."`
	Limit   uint `placeholder:"N" help:"Show only the newest N."`
	outputFlags
}

func (c *historyCommand) Run(s *session) error {
	id, err := s.configID(c.Name)
	if err != nil {
		return err
	}
	list, err := fetchList[machineconfig.RevisionView](s, get(configPath(id)+"/revisions", nil), c.Limit)
	if err != nil {
		return err
	}
	if c.Changes && c.Output == formatTable {
		for _, revision := range list.Items {
			s.out.line("Generation %d: %s by %s at %s", revision.Generation, revision.Cause, revision.Name, timestamp(revision.Time))
			printChanges(s.out, "    ", revision.Changes)
		}
		return nil
	}
	generation := func(revision machineconfig.RevisionView) string { return strconv.FormatInt(revision.Generation, 10) }
	list.NextCursor = ""
	return newPrinter(s, c.outputFlags, layout[machineconfig.RevisionView]{
		[]string{"GENERATION", "TIME", "ACTOR", "CAUSE", "CHANGED"}, func(revision machineconfig.RevisionView) []string {
			return []string{generation(revision), timestamp(revision.Time), revision.Name, revision.Cause, changedFields(revision.Changes)}
		}, generation}).list(list)
}

func changedFields(changes []machineconfig.Change) string {
	const most = 3
	var fields []string
	for _, change := range changes[:min(len(changes), most)] {
		fields = append(fields, change.Field)
	}
	if len(changes) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(fields, ", "), len(changes)-most)
	}
	return strings.Join(fields, ", ")
}
