package web

import (
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

var templateFuncs = template.FuncMap{
	"ago":        func(t time.Time) string { return ago(t, time.Now()) },
	"asset":      assetPath,
	"configPath": configPath,
	"count":      count,
	"eventWords": eventWords,
	"grant":      describeGrant,
	"lower":      func(state wire.State) string { return strings.ToLower(string(state)) },
	"masked":     func(value drivers.Value) bool { return value.String() == drivers.Masked },
	"monogram":   monogram,
	"multiline":  func(text string) bool { return strings.ContainsAny(text, "\r\n") },
	"number":     number,
	"explain":    explain,
}

func configPath(namespace, name string) string {
	return "/configs/" + url.PathEscape(namespace) + "/" + url.PathEscape(name)
}

func pathOf(config *wire.MachineConfig) string { return configPath(config.FleetNamespace, config.Name) }

// monogram gives a few letters that stand for a cloud.
func monogram(driver *drivers.Driver) string {
	usual := map[string]string{"amazonec2": "EC2", "azure": "Az", "digitalocean": "DO", "google": "GCE", "openstack": "OS", "vsphere": "vS"}
	return cmp.Or(usual[driver.Name], fmt.Sprintf("%.2s", driver.Title))
}

// number groups the digits of a count.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func ago(t, now time.Time) string {
	switch age := now.Sub(t); {
	case age < -time.Minute || age >= 30*24*time.Hour:
		return t.UTC().Format("2 Jan 2006")
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return count(int(age.Minutes()), "minute") + " ago"
	case age < 24*time.Hour:
		return count(int(age.Hours()), "hour") + " ago"
	default:
		return count(int(age.Hours()/24), "day") + " ago"
	}
}

// adviceByCode says in terms of pages and buttons what to do about a fault.
var adviceByCode = map[wire.Code]string{
	wire.CodeSoftPolicy:  "An operator may override it.",
	wire.CodeNameNotKept: "To do so, import with Keep names.",
	wire.CodeManifest:    "Use Import for it.",
}

func explain(fault wire.Fault) string {
	return strings.TrimSpace(fault.Detail + " " + adviceByCode[fault.Code])
}

// faultsOf gives a refusal as faults, even if it lists none.
func faultsOf(refusal *core.Error) []wire.Fault {
	if len(refusal.Faults) == 0 {
		return []wire.Fault{{Code: refusal.Code, Detail: refusal.Detail}}
	}
	return refusal.Faults
}

// overridable reports whether only soft policies stand in the way of a write.
func overridable(refusal *core.Error) bool {
	for _, fault := range refusal.Faults {
		if fault.Code != wire.CodeSoftPolicy {
			return false
		}
	}
	return refusal.Code == wire.CodePolicyDenied
}

// warningsOf leaves out a dry run's call for consent, which a page makes in its own way.
func warningsOf(config *wire.MachineConfig) (warnings []wire.Fault) {
	for _, warning := range config.Warnings {
		if warning.Code != wire.CodeConsentNeeded {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}
