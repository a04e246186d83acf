package document

import (
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"github.com/paddock/paddock/drivers"
)

const machineConfigGroup = "rke-machine-config.cattle.io"

// IsManifest reports whether a map was meant as a machine config in Rancher's own form, however
// wrongly it names its type. Such a one is refused with the fix, where another kind is skipped.
func IsManifest(n *Node) bool {
	group, kind := typeOf(n)
	switch {
	case nearMachineConfigGroup(group), n.Get("apiVersion") == nil && nearMachineConfigGroup(textOf(n, "type")):
		return true
	case group == "" && kind == "":
		// Rancher's /v1 takes the type from the URL, so a body may name none.
		return n.Get("metadata") != nil && !slices.ContainsFunc(n.Members, belongsToRequest)
	case !strings.HasSuffix(strings.TrimSuffix(fold(kind), "s"), "config") || kind == "Config":
		return false
	case group == "":
		return n.Get("metadata") != nil
	case slices.Contains(configlessGroups, group):
		return true
	default:
		// Other projects have an AzureConfig too, and keep its fields under spec.
		return driverKinds()[fold(kind)] && (strings.Contains(group, "cattle") || n.Get("spec") == nil)
	}
}

// configlessGroups stand beside machine configs in a chart, and have no kind that ends in Config.
// A version alone stands for Kubernetes' core group.
var configlessGroups = []string{"v1", "rke.cattle.io", "rke-machine.cattle.io", "provisioning.cattle.io"}

var driverKinds = sync.OnceValue(func() map[string]bool {
	kinds := map[string]bool{}
	for _, driver := range drivers.NewCatalog(nil).All() {
		kinds[fold(driver.Kind)], kinds[fold(driver.Block)] = true, true
	}
	return kinds
})

var punctuation = strings.NewReplacer("-", "", "_", "", ".", "", " ", "")

func fold(name string) string { return punctuation.Replace(strings.ToLower(name)) }

func nearMachineConfigGroup(group string) bool {
	if group == "" || group == machineConfigGroup {
		return group != ""
	}
	// The nearest real group, rke-machine.cattle.io, is six edits away.
	const mostTypos = 3
	got, want := fold(shorten(group)), fold(machineConfigGroup)
	return strings.Contains(got, "machineconfig") && (strings.HasPrefix(got, "rke") || strings.Contains(got, "cattle")) ||
		levenshtein.ComputeDistance(got, want) <= mostTypos
}

// typeOf gives the group, in lower case, and the kind that an object claims.
func typeOf(n *Node) (group, kind string) {
	group, _, _ = strings.Cut(strings.ToLower(textOf(n, "apiVersion")), "/")
	if kind = textOf(n, "kind"); group == "" && kind == "" {
		return rancherType(n)
	}
	return group, kind
}

// rancherType splits the type by which Rancher's /v1 API knows an object: its group, a dot and
// its kind in lower case. It gives nothing for a value of another shape.
func rancherType(n *Node) (group, kind string) {
	name := strings.ToLower(textOf(n, "type"))
	if name == "" || slices.ContainsFunc(n.Members, belongsToRequest) {
		return "", ""
	}
	if slices.Contains([]string{"secret", "configmap", "namespace"}, name) {
		return "v1", name
	}
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		return name[:dot], name[dot+1:]
	}
	return "", ""
}

// withRancherType gives a body for Rancher's /v1 API the apiVersion and kind that its type stands for.
func withRancherType(n *Node) *Node {
	group, kind := rancherType(n)
	driver, isConfig := strings.CutSuffix(strings.TrimSuffix(kind, "s"), "config")
	if group != machineConfigGroup || !isConfig || driver == "" {
		return n
	}
	line := n.Get("type").Line
	for _, implied := range [][2]string{{"apiVersion", group + "/v1"}, {"kind", strings.ToUpper(driver[:1]) + driver[1:] + "Config"}} {
		if textOf(n, implied[0]) == "" {
			n = n.Without(implied[0])
			member := Member{Key: implied[0], Line: line, Value: &Node{Kind: String, Text: implied[1], Line: line}}
			n = &Node{Kind: Map, Line: n.Line, Members: append(slices.Clip(n.Members), member)}
		}
	}
	return n.Without("type")
}

// otherKind gives the type of an object that is no manifest, and false for a request.
func otherKind(n *Node) (apiVersion, kind string, ok bool) {
	if apiVersion, kind = textOf(n, "apiVersion"), textOf(n, "kind"); apiVersion == "" && kind == "" && n.Get("metadata") != nil {
		apiVersion, kind = rancherType(n)
	}
	return apiVersion, kind, apiVersion != "" && kind != ""
}

// belongsToRequest tells a request's name and block from a manifest's fields, such as cloudConfig.
func belongsToRequest(m Member) bool {
	key := fold(m.Key)
	return key == "generatename" || strings.HasSuffix(key, "config") && driverKinds()[key]
}
