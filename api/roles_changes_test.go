package api_test

import (
	"net/http"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/apptest"
)

// proposal makes a config, and gives a change of it alone that does not start in this century.
func (s *roleStage) proposal() ([]string, string) {
	config := s.Create(roleRequest("pool", "ams3"))
	return []string{config.Name}, "{title: Move, select: {q: " + config.Name + "}, patch: {digitaloceanConfig: {region: fra1}}, notBefore: 2100-01-01T00:00:00Z}"
}

func (s *roleStage) propose(body string, commands ...string) []string {
	id := apptest.Decode[wire.StagedChange](s.Do("POST", "/changes", body).Want(http.StatusCreated)).ID
	for _, command := range commands {
		s.Do("POST", "/changes/"+id+"/"+command, nil).Want(http.StatusOK)
	}
	return []string{id, "1"}
}

func onChange(commands ...string) func(*roleStage) ([]string, string) {
	return func(s *roleStage) ([]string, string) {
		_, body := s.proposal()
		return s.propose(body, commands...), ""
	}
}

// ranChange proposes a change, lets something happen to its config, and runs it to its end.
func (s *roleStage) ranChange(meanwhile func(name string)) ([]string, string) {
	name, body := s.proposal()
	parameters := s.propose(strings.Replace(body, "2100", "2000", 1))
	meanwhile(name[0])
	s.Do("POST", "/changes/"+parameters[0]+"/approve", nil).Want(http.StatusOK)
	s.Do("GET", "/changes/"+parameters[0]+"?wait=60s", nil).Want(http.StatusOK)
	return parameters, ""
}

func (s *roleStage) finishedChange() ([]string, string) { return s.ranChange(func(string) {}) }

func (s *roleStage) staleChange() ([]string, string) {
	return s.ranChange(func(name string) {
		s.Do("PATCH", "/machine-configs/ledger/"+name, `{"digitaloceanConfig": {"region": "lon1"}}`).Want(http.StatusOK)
	})
}
