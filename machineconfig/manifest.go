package machineconfig

import (
	"cmp"
	"maps"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// serverKeys are what Kubernetes and Rancher's UI add to a manifest.
var serverKeys = []string{"apiVersion", "kind", "metadata", "status", "id", "type", "links", "actions"}

var serverMetadataKeys = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	"ownerReferences", "finalizers", "managedFields", "selfLink", "clusterName", "fields", "relationships", "state",
}

func readManifest(catalog *drivers.Catalog, node *document.Node, index int) *request {
	r := newRequest(node, index)
	r.manifest, r.copied, r.blocks = true, true, 1
	top := r.blockAt
	placeOf := func(key string) place {
		if at := slices.IndexFunc(node.Members, func(m document.Member) bool { return m.Key == key }); at >= 0 {
			return top.member(node.Members[at])
		}
		return place{core.Pointer(key), top.line}
	}
	r.readObjectMetadata(node.Get("metadata"), placeOf("metadata"))

	version, _ := node.Get("apiVersion").Scalar()
	kind, _ := node.Get("kind").Scalar()
	switch {
	case version == "" && kind == "" && node.Get("type") != nil:
		r.refuse(placeOf("type"), wire.CodeInvalidValue,
			"type must be rke-machine-config.cattle.io, a dot and the kind in lower case, as in rke-machine-config.cattle.io.amazonec2config.")
		return r
	case version == "" && kind == "":
		r.refuse(placeOf("kind"), wire.CodeRequired,
			"This manifest does not name its driver. Add apiVersion: %s and a kind, such as Amazonec2Config.", wire.APIVersion)
		return r
	case version != wire.APIVersion:
		r.refuse(placeOf("apiVersion"), wire.CodeInvalidValue, "apiVersion must be %s.", wire.APIVersion)
	}
	if r.driver = catalog.ByKind(kind); r.driver == nil {
		r.foreignBlock = kind
		r.refuse(placeOf("kind"), wire.CodeUnknownDriver, "kind %s is not that of a known node driver. %s", core.Quote(kind), kindHint(catalog, kind))
		return r
	}
	for _, member := range node.Members {
		switch at := top.member(member); {
		case r.driver.Lookup(member.Key) != nil:
			r.readField(member, at)
		case slices.Contains(serverKeys, member.Key):
		case member.Key == "common":
			if !member.Value.IsNull() && len(member.Value.Members) > 0 {
				r.warnings = append(r.warnings, r.fault(at, wire.CodeNoEffect, "common has no effect and is left out: Rancher takes credentials, labels and taints from the machine pool."))
			}
		case member.Key == "spec":
			r.refuse(at, wire.CodeUnknownMember, "A machine config has no spec, and Rancher would drop all of it. Move its fields to the top level, beside metadata.")
		default:
			r.readField(member, at)
		}
	}
	return r
}

func kindHint(catalog *drivers.Catalog, kind string) string {
	var kinds []string
	for _, driver := range catalog.All() {
		kinds = append(kinds, driver.Kind)
	}
	if driver := catalog.ByBlock(kind); driver != nil {
		return "Write " + driver.Kind + "."
	}
	if nearest := drivers.Nearest(kind, kinds); nearest != "" {
		return "Did you mean " + nearest + "?"
	}
	return "Activate the driver in Rancher first."
}

func (r *request) readObjectMetadata(node *document.Node, at place) {
	r.name.at = place{at.pointer + "/name", at.line}
	r.generateName.at = r.name.at
	if node.IsNull() {
		return
	}
	var prefix word
	for _, member := range node.Members {
		switch at := at.member(member); member.Key {
		case "name":
			r.readWord(&r.name, "name", member.Value, at)
		case "generateName":
			r.readWord(&prefix, "generateName", member.Value, at)
		case "namespace":
			r.readWord(&r.namespace, "namespace", member.Value, at)
		case "labels":
			r.readMetadata(inLabels, member.Value, at)
		case "annotations":
			r.readMetadata(inAnnotations, member.Value, at)
		default:
			if !slices.Contains(serverMetadataKeys, member.Key) {
				r.refuse(at, wire.CodeUnknownMember, "%s is not part of metadata. Use name, generateName, namespace, labels or annotations.", core.Quote(member.Key))
			}
		}
	}
	r.generateName = word{generateNameOf(prefix.text, r.name.text), cmp.Or(prefix.at, r.name.at)}
	if drivers.Placeholder(prefix.text) != "" {
		r.generateName = prefix
	}
	r.checkNames()
}

// manifestOf writes a config as Rancher would hold it, with its secrets and user data masked.
func manifestOf(config *Config, driver *drivers.Driver) *document.Node {
	text := func(key, value string) document.Member {
		return document.Member{Key: key, Value: document.NewString(value)}
	}
	metadata := []document.Member{
		text("name", config.ID.Name),
		text("generateName", wire.NameStart+config.GenerateName+"-"),
		text("namespace", config.ID.Namespace),
	}
	addSection := func(name string, entries map[string]string) {
		var members []document.Member
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			members = append(members, text(key, entries[key]))
		}
		if len(members) > 0 {
			metadata = append(metadata, document.Member{Key: name, Value: document.NewMap(members...)})
		}
	}
	addSection("labels", config.Spec.Labels())
	addSection("annotations", config.Spec.Annotations())

	members := []document.Member{
		text("apiVersion", wire.APIVersion), text("kind", driver.Kind), {Key: "metadata", Value: document.NewMap(metadata...)},
	}
	fields := driver.Mask(config.Spec.Fields(), false)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		key := name
		if field := driver.Field(name); field != nil {
			key = field.Rancher
		}
		members = append(members, document.Member{Key: key, Value: NodeOf(fields[name])})
	}
	return document.NewMap(members...)
}

// NodeOf gives a value as a document would hold it. An unset value is null.
func NodeOf(value drivers.Value) *document.Node {
	switch value.Type() {
	case drivers.TypeString:
		return document.NewString(value.String())
	case drivers.TypeBoolean:
		return document.NewBool(value.Bool())
	case drivers.TypeList:
		items := make([]*document.Node, len(value.Items()))
		for i, item := range value.Items() {
			items[i] = document.NewString(item)
		}
		return document.NewList(items...)
	default:
		return &document.Node{}
	}
}
