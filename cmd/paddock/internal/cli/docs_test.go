package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// A command runs to a pipe, a redirection, a comment or the end of its line.
	shownCommand = regexp.MustCompile(`(?m)(?:^|\| |\()paddock ((?:'[^']*'|"[^"]*"|[^'"|>)#\n])+)`)
	shellWord    = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
)

func readPage(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("../../../../docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestEveryCommandIsShownAndEveryShownLineParses(t *testing.T) {
	var shown []string
	for _, page := range []string{"cli.md", "changes.md", "files.md", "git.md", "migrating.md", "credentials.md"} {
		for _, block := range shellBlock.FindAllStringSubmatch(readPage(t, page), -1) {
			for _, line := range shownCommand.FindAllStringSubmatch(block[1], -1) {
				args := shellWord.FindAllString(line[1], -1)
				for i := range args {
					args[i] = strings.Trim(args[i], `'"`)
				}
				if _, err := newParser(&commandLine{}, io.Discard, io.Discard).Parse(args); err != nil {
					t.Errorf("%s: paddock %s: %v", page, line[1], err)
				}
				shown = append(shown, args[0])
			}
		}
	}
	for _, command := range newParser(&commandLine{}, io.Discard, io.Discard).Model.Children {
		if !slices.Contains(shown, command.Name) {
			t.Errorf("no page shows paddock %s", command.Name)
		}
	}
}

func TestEveryExitCodeIsDocumentedAndScripted(t *testing.T) {
	var scripts strings.Builder
	names, _ := filepath.Glob("testdata/*.txtar")
	for _, name := range names {
		script, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		scripts.Write(script)
	}
	codes := []exitCode{exitInterrupted}
	for code := exitOK; code <= exitTimeout; code++ {
		codes = append(codes, code)
	}
	for _, code := range codes {
		if !strings.Contains(readPage(t, "cli.md"), fmt.Sprintf("\n| %d | ", code)) {
			t.Errorf("cli.md does not list the exit code %d", code)
		}
		if !regexp.MustCompile(fmt.Sprintf(`(?m)^(exits|ends) %d\b`, code)).MatchString(scripts.String()) {
			t.Errorf("no script expects the exit code %d", code)
		}
	}
}
