package drivers_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/paddock/paddock/drivers"
)

func checkUserData(driver, text string) drivers.Report {
	d := builtIn.ByName(driver)
	for _, f := range d.Fields {
		if f.UserData {
			report := d.Check(drivers.Values{f.Name: drivers.Text(text)})
			return drivers.Report{Faults: about(f.Name, report.Faults), Warnings: about(f.Name, report.Warnings)}
		}
	}
	panic(driver + " has no user data")
}

func about(field string, findings []drivers.Finding) (kept []drivers.Finding) {
	for _, finding := range findings {
		if finding.Field == field {
			kept = append(kept, finding)
		}
	}
	return kept
}

func outcome(report drivers.Report) string {
	switch {
	case len(report.Faults) > 0:
		return "refused"
	case len(report.Warnings) > 0:
		return "warned"
	default:
		return "silent"
	}
}

// Each script also runs under dash, followed by a line that stands for Rancher's: no refused
// script may reach that line, and every silent one must.
func TestScriptsAreJudgedAsAShellRunsThem(t *testing.T) {
	dash, noDash := exec.LookPath("dash")
	for script, want := range map[string]string{
		"exit 0":                             "refused",
		"true; exit $?":                      "refused",
		"{ true; exit; }":                    "refused",
		"exit 0 || true":                     "refused",
		"exec true":                          "refused",
		"echo 'open":                         "refused",
		"cat <<EOF\ntext":                    "refused",
		"cat <<EOF\ntext\n  EOF":             "refused",
		"for a in b; do":                     "refused",
		"true && exit 0":                     "warned",
		"main() { exit 0; }\nmain":           "warned",
		"set -u":                             "warned",
		"set -o nounset":                     "warned",
		"set -Ee":                            "warned",
		"a=(b c)":                            "warned",
		"[[ -e a ]]":                         "warned",
		"source /dev/null":                   "warned",
		"function a { true; }":               "warned",
		"cat <<< a":                          "warned",
		"true || exit 1":                     "silent",
		"(exit 0)":                           "silent",
		"a=$(exit 0)":                        "silent",
		"exec 2>&1":                          "silent",
		"echo exit # exit":                   "silent",
		"set -eu\nset +u":                    "silent",
		"set -- -u":                          "silent",
		"trap 'exit 0' INT":                  "silent",
		"cat <<'EOF'\n[[ a ]]\nexit\nEOF":    "silent",
		"a() { local b=1; export b; }\na":    "silent",
		"true || exec bash \"$0\"\n: $((1))": "silent",
	} {
		t.Run(script, func(t *testing.T) {
			expect(t, "outcome", outcome(checkUserData("amazonec2", "#!/bin/bash\n"+script+"\n")), want)
			if want == "warned" {
				return
			}
			if noDash != nil {
				t.Skip("needs dash")
			}
			output, _ := exec.CommandContext(t.Context(), dash, "-c", script+"\n\n\necho \"${UNSET}join\"ed\n").Output()
			expect(t, "joined", strings.Contains(string(output), "joined"), want == "silent")
		})
	}
}

func TestCommandsAreJudgedAsOneScript(t *testing.T) {
	for commands, want := range map[string]string{
		`["if true; then", "ls", "fi"]`:         "silent",
		`[[sh, -c, "exit 0"], [echo, "it's"]]`:  "silent",
		`["set -u", null]`:                      "silent",
		`["if true; then", [touch, "a b"], fi]`: "silent",
		`["if true; then", ["a b"], fi]`:        "silent",
		`[[exit, 0]]`:                           "refused",
		`[true]`:                                "refused",
		`["echo it's"]`:                         "refused",
		`[[systemctl, reboot]]`:                 "warned",
	} {
		expect(t, commands, outcome(checkUserData("amazonec2", "#cloud-config\nruncmd: "+commands)), want)
	}
}

func TestDeepScriptsAreSurvived(t *testing.T) {
	for _, opener := range []string{"(", "$((", "${a:-", "if ", "! ", "a|"} {
		for _, count := range []int{1000, 20_000, 300_000} {
			checkUserData("google", "#!/bin/sh\n"+strings.Repeat(opener, count))
		}
	}
	expect(t, "a script after them", outcome(checkUserData("google", "#!/bin/sh\nexit")), "refused")
}
