package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// session is what a command runs in.
type session struct {
	ctx        context.Context
	connection *connection
	namespace  string
	// out takes results, and log everything else.
	out, log *screen
	// stdinRead is set once standard input has been read as a file.
	stdinRead bool

	// hinted holds the advice that has been given, since once is enough.
	hinted map[string]bool

	// api is set once a command has connected.
	api *client.Client
}

// configID reads NAME or NAMESPACE/NAME.
func (s *session) configID(name string) (wire.ID, error) {
	id := wire.ID{Namespace: cmp.Or(s.namespace, wire.DefaultNamespace), Name: name}
	if namespace, rest, found := strings.Cut(name, "/"); found {
		if s.namespace != "" && s.namespace != namespace {
			return id, failf(exitUsage, "%s is not in the namespace that -n names. Leave -n out.", name)
		}
		id = wire.ID{Namespace: namespace, Name: rest}
	}
	if !core.ValidNamespace(id.Namespace) || !isSegment(id.Name) {
		return id, failf(exitUsage, "%q cannot name a config. Write NAME or NAMESPACE/NAME.", id)
	}
	return id, nil
}

func (s *session) configIDs(names []string) ([]wire.ID, error) {
	ids := make([]wire.ID, len(names))
	for i, name := range names {
		var err error
		if ids[i], err = s.configID(name); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// isSegment keeps a name from leading to another route than its own.
func isSegment(name string) bool {
	return strings.Trim(name, ".") != "" && !strings.Contains(name, "/")
}

func (s *session) config(id wire.ID) (*wire.MachineConfig, error) { return s.api.Config(s.ctx, id) }
