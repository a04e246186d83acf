package machineconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// maxFaults bounds the work and the reply for a document that is wrong throughout.
const maxFaults = 100

// request is a document, read against the drivers' tables but not yet against anything stored.
type request struct {
	document int
	manifest bool
	// copied marks a manifest or a resource's state, which hold keys that Rancher added.
	copied bool

	name, generateName, namespace, preset word
	driver                                *drivers.Driver
	// blockAt is where the driver's fields are.
	blockAt place
	// foreignBlock is a key that looks like the block of a driver which the catalog lacks.
	foreignBlock string
	// blocks counts the driver blocks, known or not.
	blocks int

	// values holds an unset Value for each null.
	values Spec
	places map[Path]place
	// nulled holds the sections and blocks that are null as a whole, which a merge patch removes.
	nulled map[string]place
	// strays are block members that the driver lacks. A stored config may still hold one.
	strays []stray
	// unread are the paths whose value has a fault, so that no rule calls them missing as well.
	unread map[Path]bool

	faults, warnings []wire.Fault
	// workspaceUnknown means that Rancher seemed to lack its namespace when it was read.
	workspaceUnknown bool
}

// place is where a document says something.
type place struct {
	pointer string
	line    int
}

// word is a top-level string of a document. Its text is empty where the document has none.
type word struct {
	text string
	at   place
}

type stray struct {
	key  string
	node *document.Node
	at   place
}

func (p place) member(m document.Member) place { return place{p.pointer + core.Pointer(m.Key), m.Line} }

// requestKeys are a request's own members, apart from its block.
var requestKeys = []string{"generateName", "fleetNamespace", "name", "labels", "annotations", "driftPolicy", "suspended", "preset"}

var terraformKeys = map[string]string{
	"generate_name": "generateName", "fleet_namespace": "fleetNamespace", "drift_policy": "driftPolicy",
}

// replyKeys are ignored, so that what a GET returns can be sent back.
var replyKeys = []string{
	"id", "kind", "driver", "machineConfigRef", "generation", "resourceVersion", "resource_version",
	"createdAt", "updatedAt", "lockedFields", "managedFields", "warnings", "status", "plan",
}

// toolKeys tell Terraform how to manage a resource, and say nothing of the config. "//" is a comment in its JSON.
var toolKeys = []string{"timeouts", "depends_on", "provider", "connection", "//"}

// isBookkeeping reports whether a key is one such as __defaults, which Pulumi and Rancher's UI add at any level.
func isBookkeeping(key string) bool { return strings.HasPrefix(key, "__") }

// isState tells a resource in Terraform's or Pulumi's state from one of Paddock's replies.
func isState(node *document.Node) bool {
	return node.Get("resource_version") != nil || node.Get("resourceVersion") != nil && node.Get("driver") == nil && node.Get("kind") != nil
}

func newRequest(node *document.Node, index int) *request {
	r := &request{
		document: index, values: Spec{}, places: map[Path]place{}, nulled: map[string]place{}, unread: map[Path]bool{},
	}
	if node != nil {
		r.blockAt.line = node.Line
	}
	return r
}

// readDocument reads a request or a manifest.
func readDocument(catalog *drivers.Catalog, doc document.Document) *request {
	if doc.Manifest {
		return readManifest(catalog, doc.Node, doc.Index)
	}
	return readRequest(catalog, doc.Node, doc.Index)
}

func readRequest(catalog *drivers.Catalog, node *document.Node, index int) *request {
	r := newRequest(node, index)
	top := r.blockAt
	r.name.at = place{"/name", top.line}
	r.generateName.at = place{"/generateName", top.line}
	r.namespace.at = place{"/fleetNamespace", top.line}
	switch {
	case node.IsNull() || node.Kind != document.Map:
		r.refuse(top, wire.CodeWrongType, "A request is an object with generateName and one driver block, such as amazonec2Config.")
		return r
	case node.Get("metadata") != nil && (node.Get("apiVersion") != nil || node.Get("type") != nil && document.IsManifest(node)):
		r.refuse(top, wire.CodeManifest, "This is a Kubernetes manifest. Apply it as a file, or write a request with generateName and one driver block.")
		return r
	}
	r.copied = isState(node)
	for _, member := range node.Members {
		if r.full() {
			break
		}
		r.readMember(catalog, member, top.member(member))
	}
	r.generateName.text = strings.TrimSuffix(r.generateName.text, "-")
	r.checkNames()
	return r
}

func (r *request) readMember(catalog *drivers.Catalog, member document.Member, at place) {
	key := member.Key
	if canonical, ok := terraformKeys[key]; ok {
		key = canonical
	}
	switch key {
	case "name":
		r.readWord(&r.name, key, member.Value, at)
	case "generateName":
		r.readWord(&r.generateName, key, member.Value, at)
	case "fleetNamespace":
		r.readWord(&r.namespace, key, member.Value, at)
	case "preset":
		r.readWord(&r.preset, key, member.Value, at)
	case "labels":
		r.readMetadata(inLabels, member.Value, at)
	case "annotations":
		r.readMetadata(inAnnotations, member.Value, at)
	case "suspended":
		r.readValue(suspendedPath, drivers.TypeBoolean, member.Value, at)
	case "driftPolicy":
		r.readValue(driftPolicyPath, drivers.TypeString, member.Value, at)
		policies := []wire.DriftPolicy{"", wire.DriftAuto, wire.DriftReport, wire.DriftEnforce}
		if !slices.Contains(policies, wire.DriftPolicy(r.values[driftPolicyPath].String())) {
			r.refuse(at, wire.CodeInvalidValue, "driftPolicy must be auto, report or enforce.")
		}
	case "lifecycle", "provisioner":
		r.warnings = append(r.warnings, r.fault(at, wire.CodeNoEffect, "%s is Terraform's own, and has no effect here. Remove it.", key))
	case "count", "for_each", "dynamic":
		r.refuse(at, wire.CodeUnknownMember, "%s is for Terraform to expand. Write each config out, or take its values from terraform show -json.", key)
	default:
		if !slices.Contains(replyKeys, key) && !slices.Contains(toolKeys, key) && !isBookkeeping(key) {
			r.readBlock(catalog, member, at)
		}
	}
}

func (r *request) readWord(into *word, key string, node *document.Node, at place) {
	if node.IsNull() {
		return
	}
	text, ok := node.Scalar()
	switch {
	case !ok:
		r.refuse(at, wire.CodeWrongType, "%s must be a string.", key)
	case into.text != "" && text != "" && text != into.text:
		r.refuse(at, wire.CodeDuplicate, "%s is given twice, under two spellings, with different values. Keep one.", key)
	case text != "":
		*into = word{text, at}
	}
}

func (r *request) checkNames() {
	const shape = "lower-case letters, digits and dashes, starting and ending with a letter or digit"
	if name := r.generateName; name.at != r.name.at && r.filledIn("generateName", name) && !validName(name.text) {
		r.refuse(name.at, wire.CodeInvalidValue, "generateName %s cannot be part of a name. Use up to 253 %s.", core.Quote(name.text), shape)
	}
	if name := r.name; r.filledIn("name", name) && !validName(name.text) {
		r.refuse(name.at, wire.CodeInvalidValue, "name %s is not valid. Use up to 253 %s.", core.Quote(name.text), shape)
	}
	if name := r.namespace; r.filledIn("The namespace", name) && !core.ValidNamespace(name.text) {
		r.refuse(name.at, wire.CodeInvalidValue, "fleetNamespace %s is not valid. Use up to 63 %s.", core.Quote(name.text), shape)
	}
}

// readBlock takes any member that is not a request's own.
func (r *request) readBlock(catalog *drivers.Catalog, member document.Member, at place) {
	driver, node := catalog.ByBlock(member.Key), member.Value
	looksLikeBlock := strings.HasSuffix(member.Key, "Config") || strings.HasSuffix(member.Key, "_config")
	// Terraform writes a block as a list of one, and an absent block as an empty list.
	absent := node.IsNull() || node.Kind == document.List && len(node.Items) == 0
	switch {
	case absent && driver != nil:
		r.nulled[driver.Name] = at
		return
	case absent && looksLikeBlock:
		return
	case driver == nil:
		code := wire.CodeUnknownMember
		if looksLikeBlock {
			code, r.foreignBlock = wire.CodeUnknownDriver, member.Key
			r.blocks++
		}
		r.refuse(at, code, "%s", unknownMember(catalog, member.Key, looksLikeBlock))
		return
	}

	r.blocks++
	if node.Kind == document.List && len(node.Items) == 1 {
		node, at.pointer = node.Items[0], at.pointer+"/0"
	}
	switch {
	case r.driver != nil:
		r.refuse(at, wire.CodeConflictingFields, "A request takes exactly one driver block, and this one has %s and %s. Remove one.", r.driver.Block, driver.Block)
	case node.IsNull() || node.Kind != document.Map:
		r.refuse(at, wire.CodeWrongType, "%s must be one object of fields.", driver.Block)
	default:
		r.driver, r.blockAt = driver, at
		for _, field := range node.Members {
			r.readField(field, at.member(field))
		}
	}
}

func unknownMember(catalog *drivers.Catalog, key string, looksLikeBlock bool) string {
	if nearest := drivers.Nearest(key, append(blockNames(catalog), requestKeys...)); nearest != "" {
		return fmt.Sprintf("%s is not part of a request. Did you mean %s?", core.Quote(key), nearest)
	}
	if looksLikeBlock {
		return fmt.Sprintf("%s is not the block of a known node driver. Activate the driver in Rancher, or use one of %s.",
			core.Quote(key), strings.Join(blockNames(catalog), ", "))
	}
	return fmt.Sprintf("%s is not part of a request. Remove it, or move it into the driver block if it is a driver's field.", core.Quote(key))
}

func blockNames(catalog *drivers.Catalog) []string {
	var names []string
	for _, driver := range catalog.All() {
		names = append(names, driver.Block)
	}
	return names
}

func (r *request) readField(member document.Member, at place) {
	if field := r.driver.Lookup(member.Key); field != nil {
		r.readValue(FieldPath(field.Name), field.Type, member.Value, at)
	} else if len(r.strays) < maxFaults && !isBookkeeping(member.Key) && member.Key != "//" {
		r.strays = append(r.strays, stray{member.Key, member.Value, at})
	}
}

func (r *request) full() bool { return len(r.faults) >= maxFaults }

func (r *request) refuse(at place, code wire.Code, format string, args ...any) {
	if !r.full() {
		r.faults = append(r.faults, r.fault(at, code, format, args...))
	}
}

func (r *request) fault(at place, code wire.Code, format string, args ...any) wire.Fault {
	return wire.Fault{Document: r.document, Line: at.line, Pointer: at.pointer, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// placeOf gives where the document sets a path, or else where it would.
func (r *request) placeOf(driver *drivers.Driver, path Path) place {
	if at, ok := r.places[path]; ok {
		return at
	}
	name, isField := path.Field()
	switch {
	case isField && r.manifest:
		if field := driver.Field(name); field != nil && field.Rancher != "" {
			name = field.Rancher
		}
		return place{core.Pointer(name), r.blockAt.line}
	case isField && r.driver != nil:
		return place{r.blockAt.pointer + core.Pointer(name), r.blockAt.line}
	default:
		return place{pointerTo(driver, path), r.blockAt.line}
	}
}

// pointerTo gives a path's place in a request that uses Paddock's own spellings.
func pointerTo(driver *drivers.Driver, path Path) string {
	if name, ok := path.Field(); ok {
		return core.Pointer(driver.Block, name)
	}
	return core.Pointer(strings.SplitN(string(path), ".", 2)...)
}
