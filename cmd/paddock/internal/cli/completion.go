package cli

import (
	"cmp"
	"embed"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/client/wire"
)

//go:embed completions
var completionScripts embed.FS

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCommand) Run(s *session) error {
	script, err := completionScripts.ReadFile("completions/paddock." + c.Shell)
	if err == nil {
		_, err = s.out.Write(script)
	}
	return err
}

// completeWord is the hidden command that the scripts call, with the words up to the cursor.
const completeWord = "__complete"

// commandSoFar is what the words before the cursor say.
type commandSoFar struct {
	node      *kong.Node
	arguments int
	// awaiting is the flag whose value comes next.
	awaiting *kong.Flag
	values   map[string]string
}

func (c *commandSoFar) flags() []*kong.Flag { return slices.Concat(c.node.AllFlags(true)...) }

func (c *commandSoFar) flag(word string) *kong.Flag {
	for _, flag := range c.flags() {
		if word == "--"+flag.Name || word == "-"+string(flag.Short) {
			return flag
		}
	}
	return nil
}

func (c *commandSoFar) take(word string) {
	name, value, joined := strings.Cut(word, "=")
	child := slices.IndexFunc(c.node.Children, func(node *kong.Node) bool { return node.Name == word || slices.Contains(node.Aliases, word) })
	if child < 0 && c.awaiting == nil && c.flag(name) == nil {
		c.node = cmp.Or(c.node.DefaultCmd, c.node)
	}
	switch flag := c.flag(name); {
	case c.awaiting != nil:
		c.values[c.awaiting.Name], c.awaiting = word, nil
	case flag != nil && joined:
		c.values[flag.Name] = value
	case flag != nil && !flag.IsBool():
		c.awaiting = flag
	case strings.HasPrefix(word, "-"):
	case child >= 0:
		c.node = c.node.Children[child]
	default:
		c.arguments++
	}
}

// plainWord is all that is offered to a shell, which would insert anything else unquoted.
var plainWord = regexp.MustCompile(`\A[\w./=-]+\z`)

// complete prints the candidates for the last word, each with a tab and its help where it has any.
// With none, the scripts offer files.
func (s *session) complete(root *kong.Node, words []string) {
	if len(words) == 0 {
		return
	}
	c := &commandSoFar{node: root, values: map[string]string{}}
	for _, word := range words[:len(words)-1] {
		c.take(word)
	}
	s.namespace = c.values["namespace"]
	for _, flag := range root.Flags {
		if value, given := c.values[flag.Name]; given && flag.Target.Kind() == reflect.String {
			flag.Target.SetString(value)
		} else {
			_ = flag.Reset() // a wrong setting only means fewer candidates
		}
	}
	s.connection.Retries, s.connection.RequestTimeout = 0, 2*time.Second

	current := words[len(words)-1]
	offer := func(word, help string) {
		if strings.HasPrefix(word, current) && plainWord.MatchString(word) {
			fmt.Fprintln(s.out, strings.TrimSuffix(word+"\t"+help, "\t"))
		}
	}
	offerValues := func(prefix string, value *kong.Value) {
		for _, word := range s.candidates(c.node, value, strings.TrimPrefix(current, prefix)) {
			offer(prefix+word, "")
		}
	}
	if usual := c.node.DefaultCmd; usual != nil && c.awaiting == nil {
		if strings.HasPrefix(current, "-") {
			c.node = usual
		} else if len(usual.Positional) > 0 {
			offerValues("", usual.Positional[0])
		}
	}
	name, _, joined := strings.Cut(current, "=")
	switch positional := c.node.Positional; {
	case c.awaiting != nil:
		offerValues("", c.awaiting.Value)
	case joined && c.flag(name) != nil:
		offerValues(name+"=", c.flag(name).Value)
	case strings.HasPrefix(current, "-"):
		for _, flag := range c.flags() {
			offer("--"+flag.Name, flag.Help)
			switch flag.Tag.Negatable {
			case "":
			case "_": // kong's mark for the usual spelling
				offer("--no-"+flag.Name, "")
			default:
				offer("--"+flag.Tag.Negatable, "")
			}
		}
	case c.arguments < len(positional):
		offerValues("", positional[c.arguments])
	case len(positional) > 0 && positional[len(positional)-1].IsSlice():
		offerValues("", positional[len(positional)-1])
	default:
		for _, child := range c.node.Children {
			offer(child.Name, child.Help)
		}
	}
}

// candidates gives the values of a flag or argument, as its enum or its complete tag says.
func (s *session) candidates(command *kong.Node, value *kong.Value, typed string) (words []string) {
	if value.Enum != "" {
		return value.EnumSlice()
	}
	switch value.Tag.Get("complete") {
	case "driver":
		return driverNames()
	case "state":
		return textsOf(wire.States())
	case "event":
		return textsOf(slices.Concat(wire.EventTypes(), wire.PoolEventTypes(), wire.ChangeEventTypes()))
	case "change-state":
		return textsOf(wire.ChangeStates())
	case "step-state":
		return textsOf(wire.StepStates())
	case "health":
		return textsOf(wire.Healths())
	case "role":
		return textsOf(wire.PoolRoles())
	case "field":
		name, _, dotted := strings.Cut(typed, ".")
		driver := builtIn().ByName(driverName(name))
		if !dotted || driver == nil {
			return driverNames()
		}
		for _, field := range driver.Fields {
			words = append(words, name+"."+field.Name)
		}
	case "":
	default:
		if s.connect() == nil {
			return s.storedNames(command, value.Tag.Get("complete"), typed)
		}
	}
	return words
}

// storedNames gives the candidates that only a server knows. An error only means that there are none.
func (s *session) storedNames(command *kong.Node, kind, typed string) (words []string) {
	var configs []wire.Identity
	switch kind {
	case "namespace":
		rancher, _ := s.api.Rancher(s.ctx)
		return rancher.FleetNamespaces
	case "entry":
		r := resourceOf(command)
		entries, _ := r.entries(s).List(s.ctx)
		for _, entry := range entries {
			words = append(words, layoutOf(r.columns).name(entry))
		}
		return words
	case "change":
		list, _ := s.api.Changes(s.namespace).Take(s.ctx, "", wire.DefaultLimit)
		for _, change := range list.Items {
			words = append(words, change.ID)
		}
		return words
	case "cluster", "pool":
		list, _ := s.api.Pools(wire.PoolFilter{FleetNamespace: s.namespace}).Take(s.ctx, "", 0)
		for _, pool := range list.Items {
			if kind == "cluster" {
				words = append(words, pool.Cluster)
			} else {
				words = append(words, strings.TrimPrefix(pool.Path(), cmp.Or(s.namespace, wire.DefaultNamespace)+"/"))
			}
		}
		return slices.Compact(words)
	case "config":
		list, _ := s.api.Configs(wire.Filter{FleetNamespace: s.namespace, Search: typed}).Take(s.ctx, "", 500)
		for _, config := range list.Items {
			configs = append(configs, wire.Identity{FleetNamespace: config.FleetNamespace, Name: config.Name})
		}
	case "unmanaged":
		list, _ := s.api.Unmanaged(s.ctx, s.namespace, "")
		for _, item := range list.Items {
			configs = append(configs, item.Identity)
		}
	}
	return s.shortestNames(configs, typed)
}

// shortestNames gives each config by the shortest name that would find it.
func (s *session) shortestNames(configs []wire.Identity, typed string) (names []string) {
	for _, item := range configs {
		if id, _ := s.configID(item.Name); id.Namespace == item.FleetNamespace && !strings.Contains(typed, "/") {
			names = append(names, item.Name)
		} else {
			names = append(names, item.FleetNamespace+"/"+item.Name)
		}
	}
	return names
}

func textsOf[T ~string](values []T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}
