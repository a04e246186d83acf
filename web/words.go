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
)

var templateFuncs = template.FuncMap{
	"ago":         func(t time.Time) string { return ago(t, time.Now()) },
	"ahead":       func(t time.Time) string { return ahead(time.Until(t)) },
	"changePath":  changePath,
	"stepsBar":    stepsBar,
	"asset":       assetPath,
	"brief":       briefChange,
	"diff":        diffOf,
	"configPath":  configPath,
	"count":       count,
	"eventWords":  eventWords,
	"grant":       describeGrant,
	"lower":       func(state any) string { return strings.ToLower(fmt.Sprint(state)) },
	"machinesBar": machinesBar,
	"poolPath":    poolPath,
	"role":        roleWord,
	"roles":       roleWords,
	"masked":      drivers.IsMasked,
	"monogram":    monogram,
	"multiline":   func(text string) bool { return strings.ContainsAny(text, "\r\n") },
	"number":      number,
	"explain":     explain,
	"subjectPath": subjectPath,

	"credentialPath": credentialPath,
}

func configPath(namespace, name string) string {
	return "/configs/" + url.PathEscape(namespace) + "/" + url.PathEscape(name)
}

func poolPath(namespace, cluster, pool string) string {
	return "/pools/" + url.PathEscape(namespace) + "/" + url.PathEscape(cluster) + "/" + url.PathEscape(pool)
}

func roleWord(role wire.PoolRole) string {
	if role == wire.PoolControlPlane {
		return "control plane"
	}
	return string(role)
}

func roleWords(roles []wire.PoolRole) string {
	words := make([]string, len(roles))
	for i, role := range roles {
		words[i] = roleWord(role)
	}
	return strings.Join(words, ", ")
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

// ahead words the time that is left until something.
func ahead(left time.Duration) string {
	switch {
	case left < time.Second:
		return "a moment"
	case left < 2*time.Minute:
		return count(int(left.Seconds()), "second")
	case left < 2*time.Hour:
		return count(int(left.Minutes()), "minute")
	case left < 48*time.Hour:
		return count(int(left.Hours()), "hour")
	default:
		return count(int(left.Hours()/24), "day")
	}
}
