package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

type sample struct {
	File, Format, Expect, Kind, Mentions string
	Rancher                              object
	body                                 string
}

func samples(t *testing.T) []sample {
	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join("testdata", "cases", name))
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	var all []sample
	if err := json.Unmarshal(read("index.json"), &all); err != nil || len(all) == 0 {
		t.Fatalf("read the cases: %d, %v", len(all), err)
	}
	for i := range all {
		all[i].body = string(read(all[i].File))
	}
	return all
}

func (s *stack) tryCases() {
	accepted := 0
	for _, c := range samples(s.t) {
		s.t.Log(c.File)
		path := map[string]string{"request": "/machine-configs", "manifest": "/apply"}[c.Format]
		reply := s.Do("POST", path+"?wait=60s", c.body)
		if c.Expect == "refuse" {
			reply.Refused(422, wire.CodeInvalid, c.Mentions)
			continue
		}
		accepted++
		var config *wire.MachineConfig
		if c.Format == "request" {
			config = reply.Want(201).Config()
		} else {
			config = reply.Want(200).Configs()[0]
		}
		if warnings := fmt.Sprint(config.Warnings); c.Expect == "warn" && !strings.Contains(warnings, c.Mentions) {
			s.t.Errorf("%s: no warning mentions %s: %s", c.File, c.Mentions, warnings)
		}
		wantState(s.t, config, wire.StateReady)
		equal(s.t, "kind", config.Kind, c.Kind)
		live := s.live(config)
		for name, want := range c.Rancher {
			equal(s.t, c.File+" "+name, live[name], want)
		}
	}
	equal(s.t, "stored configs", len(s.list("")), accepted)
	equal(s.t, "writes to Rancher", s.rancher.Stats().Writes, accepted)
}

func TestEveryCaseGivesItsOutcome(t *testing.T) {
	t.Run("sqlite and memory", func(t *testing.T) { startOn(t, "", sandboxtest.Memory(t)).tryCases() })
	t.Run("postgres and kube-apiserver", func(t *testing.T) { startOn(t, testenv.PostgresURL(t), sandboxtest.Real(t)).tryCases() })
}

func TestFilesAsPeopleSaveThemChangeNothing(t *testing.T) {
	s := start(t)
	asUTF16 := func(content string) string {
		encoded := []byte{0xff, 0xfe}
		for _, unit := range utf16.Encode([]rune(content)) {
			encoded = append(encoded, byte(unit), byte(unit>>8))
		}
		return string(encoded)
	}
	for _, c := range samples(t) {
		if c.Expect != "accept" {
			continue
		}
		s.Do("POST", "/apply", c.body).Want(200)
		crlf := strings.ReplaceAll(c.body, "\n", "\r\n")
		for form, body := range map[string]string{"again": c.body, "BOM": "\uFEFF" + c.body, "CRLF": crlf, "UTF-16": asUTF16(crlf), "blank lines": "\n\n" + c.body + "\n\n"} {
			equal(t, c.File+" "+form, s.Do("POST", "/apply", body).Want(200).Configs()[0].Plan.Action, wire.ActionNone)
		}
	}
}

func TestWhatIsReadCanBeWrittenBackUnchanged(t *testing.T) {
	s := start(t)
	for _, c := range samples(t) {
		if c.Expect == "accept" {
			s.Do("POST", "/apply?wait=60s", c.body).Want(200)
		}
	}
	configs := s.list("")
	writes := s.writesDuring(func() {
		for _, listed := range configs {
			path := "/machine-configs/" + listed.ID
			equal(t, "a PUT of a GET", s.Do("PUT", path, s.Do("GET", path, nil).Body).Want(200).Config().Plan.Action, wire.ActionNone)
			equal(t, "a PUT of a list item", s.Do("PUT", path, listed).Want(200).Config().Plan.Action, wire.ActionNone)
		}
		export := s.Do("GET", "/export", nil).Want(200).Body
		for _, query := range []string{"", "?keepNames=true"} {
			items := s.Do("POST", "/apply"+query, export).Want(200).Configs()
			equal(t, "exported configs", len(items), len(configs))
			for _, item := range items {
				equal(t, "the plan for "+item.ID, item.Plan.Action, wire.ActionNone)
			}
		}
		equal(t, "an export of nothing", len(s.Do("POST", "/apply", s.Do("GET", "/export?q=nothing-has-this", nil).Body).Want(200).Configs()), 0)
	}, configs...)
	equal(t, "writes", writes, 0)
}
