package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

//go:generate go test -run TestTheSettingsPageIsCurrent -update

var update = flag.Bool("update", false, "write the table in docs/settings.md")

func TestTheSettingsPageIsCurrent(t *testing.T) {
	const page, marker = "../../docs/settings.md", "<!-- The rest is generated: run `make generate`. -->\n"
	parser, err := kong.New(&commandLine{}, parserOptions...)
	if err != nil {
		t.Fatal(err)
	}
	var tables strings.Builder
	heading := ""
	for _, flags := range parser.Model.DefaultCmd.AllFlags(true) {
		for _, f := range flags {
			if len(f.Envs) == 0 {
				continue
			}
			group := "Server"
			if f.Group != nil {
				group = f.Group.Title
			}
			if group != heading {
				heading = group
				fmt.Fprintf(&tables, "\n## %s\n\n| Variable | Default | Meaning |\n|---|---|---|\n", group)
			}
			value := ""
			if f.Default != "" {
				value = "`" + f.Default + "`"
			}
			fmt.Fprintf(&tables, "| `%s` | %s | %s |\n", f.Envs[0], value, f.Help)
		}
	}

	stored, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	introduction, _, _ := strings.Cut(string(stored), marker)
	want := introduction + marker + tables.String()
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(stored) != want {
		t.Error("docs/settings.md is stale: run `make generate`")
	}
}
