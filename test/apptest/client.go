package apptest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/testenv"
)

// HTTP is the client behind every call. It keeps enough connections for tests under load.
var HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// Client calls a server's API with one token.
type Client struct {
	T     testing.TB
	URL   string
	Token string
}

// As gives a client with another token.
func (c Client) As(token string) Client {
	c.Token = token
	return c
}

// Reply is an answer, read whole.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte

	t       testing.TB
	request string
}

// Try sends a request to a path under /api/v1. The body is nil, a string, bytes or a value to send
// as JSON. headers are pairs of name and value. A PATCH is a merge patch unless they say otherwise.
func (c Client) Try(method, path string, body any, headers ...string) (*Reply, error) {
	var payload []byte
	switch body := body.(type) {
	case nil:
	case string:
		payload = []byte(body)
	case []byte:
		payload = body
	default:
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(c.T.Context(), method, c.URL+"/api/v1"+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply := &Reply{Status: response.StatusCode, Header: response.Header, t: c.T, request: method + " " + path}
	reply.Body, err = io.ReadAll(response.Body)
	return reply, err
}

// Do is Try, and fails the test if there is no answer.
func (c Client) Do(method, path string, body any, headers ...string) *Reply {
	c.T.Helper()
	reply, err := c.Try(method, path, body, headers...)
	if err != nil {
		c.T.Fatalf("%s %s: %v", method, path, err)
	}
	return reply
}

// Want fails the test unless the reply has the status.
func (r *Reply) Want(status int) *Reply {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s answered %d, want %d: %.2000s", r.request, r.Status, status, r.Body)
	}
	return r
}

// Refused fails the test unless the reply is a problem with the status and code, which mentions each text.
func (r *Reply) Refused(status int, code wire.Code, mentions ...string) wire.Problem {
	r.t.Helper()
	problem := Decode[wire.Problem](r.Want(status))
	if problem.Code != code {
		r.t.Fatalf("%s has the code %q, want %q: %.2000s", r.request, problem.Code, code, r.Body)
	}
	said := problem.Detail + " " + problem.Advice
	for _, fault := range problem.Errors {
		said += "\n" + fault.Pointer + " " + fault.Detail + " " + fault.Advice
		if fault.Code == "" {
			r.t.Fatalf("%s has a fault without a code: %.2000s", r.request, r.Body)
		}
	}
	for _, text := range mentions {
		if !strings.Contains(said, text) {
			r.t.Fatalf("%s does not mention %q: %.2000s", r.request, text, said)
		}
	}
	return problem
}

// Decode reads a reply's JSON.
func Decode[T any](r *Reply) (value T) {
	r.t.Helper()
	if err := json.Unmarshal(r.Body, &value); err != nil {
		r.t.Fatalf("%s: %v: %.2000s", r.request, err, r.Body)
	}
	return value
}

// Config reads a reply that is one config.
func (r *Reply) Config() *wire.MachineConfig {
	r.t.Helper()
	return Decode[*wire.MachineConfig](r)
}

// Configs reads the items of a reply that is several configs.
func (r *Reply) Configs() []*wire.MachineConfig {
	r.t.Helper()
	return Decode[wire.List[*wire.MachineConfig]](r).Items
}

// Path gives a config's path under /api/v1.
func Path(config *wire.MachineConfig) string { return "/machine-configs/" + config.ID }

// Create makes a config and waits until it is Ready.
func (c Client) Create(request any) *wire.MachineConfig {
	c.T.Helper()
	config := c.Do("POST", "/machine-configs?wait=60s", request).Want(http.StatusCreated).Config()
	if config.Status.State != wire.StateReady {
		c.T.Fatalf("%s is %s: %s", config.ID, config.Status.State, config.Status.Message)
	}
	return config
}

// Get reads a config again.
func (c Client) Get(config *wire.MachineConfig) *wire.MachineConfig {
	c.T.Helper()
	return c.Do("GET", Path(config), nil).Want(http.StatusOK).Config()
}

// Await waits until a config meets a condition, and gives it as it then is.
func (c Client) Await(config *wire.MachineConfig, what string, condition func(*wire.MachineConfig) bool) *wire.MachineConfig {
	c.T.Helper()
	met := false
	defer func() {
		if !met {
			c.T.Logf("%s was last %s: %s", config.ID, config.Status.State, config.Status.Message)
		}
	}()
	testenv.Eventually(c.T, config.ID+" "+what, func() bool {
		config = c.Get(config)
		met = condition(config)
		return met
	})
	return config
}

// AwaitState waits until a config is in a state, with a message that mentions the text.
func (c Client) AwaitState(config *wire.MachineConfig, state wire.State, mentions string) *wire.MachineConfig {
	c.T.Helper()
	return c.Await(config, "to be "+string(state)+" "+mentions, func(now *wire.MachineConfig) bool {
		return now.Status.State == state && strings.Contains(now.Status.Message, mentions)
	})
}

// Use makes a cluster whose one pool, "workers", uses the config, and waits until Paddock shows it.
func (c Client) Use(rancher *sandbox.Rancher, config *wire.MachineConfig, cluster string, machines int) *wire.MachineConfig {
	c.T.Helper()
	pool := sandbox.Pool{Name: "workers", Kind: config.Kind, ConfigName: config.Name, Machines: machines}
	if err := rancher.PutCluster(config.FleetNamespace, cluster, pool); err != nil {
		c.T.Fatal(err)
	}
	return c.Await(config, "to be used by "+cluster, func(now *wire.MachineConfig) bool {
		return slices.ContainsFunc(now.Status.UsedBy, func(use wire.PoolUse) bool { return use.Cluster == cluster })
	})
}

// UseInTeam is Use by a team's cluster of 3 machines. It waits until both the config and the pool have that team.
func (s *Server) UseInTeam(rancher *sandbox.Rancher, config *wire.MachineConfig, cluster, team string) *wire.MachineConfig {
	s.T.Helper()
	s.Use(rancher, config, cluster, 3)
	if err := rancher.LabelCluster(config.FleetNamespace, cluster, map[string]string{wire.TeamLabel: team}); err != nil {
		s.T.Fatal(err)
	}
	reader := core.Caller{Grants: []wire.Grant{
		{Role: wire.RoleViewer, FleetNamespace: config.FleetNamespace, Team: team},
		{Role: wire.RoleViewer, FleetNamespace: config.FleetNamespace, Team: config.Labels[wire.TeamLabel]},
	}}
	testenv.Eventually(s.T, cluster+" to be in the team "+team, func() bool {
		seen, err := s.App.Configs.Get(s.T.Context(), reader, config.ConfigID())
		pools := s.Do("GET", "/pools?cluster="+cluster+"&clusterSelector=team%3D"+team, nil).Want(http.StatusOK)
		return err == nil && slices.ContainsFunc(seen.Status.UsedBy, func(use wire.PoolUse) bool { return use.Cluster == cluster }) &&
			slices.ContainsFunc(Decode[wire.List[wire.Pool]](pools).Items, func(pool wire.Pool) bool { return pool.Reason != wire.ReasonNotWatching })
	})
	return s.Get(config)
}
