package provider

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// model is a paddock_machine_config as its configuration, its plan or its state has it.
type model struct {
	object
	// driver and block are nil where there is no driver block, or it is not known yet.
	driver *drivers.Driver
	block  object
}

// modelOf gives nil for a resource that does not exist.
func modelOf(raw tftypes.Value) *model {
	if raw.IsNull() {
		return nil
	}
	m := &model{object: objectOf(raw)}
	for _, d := range catalog.All() {
		if blocks := itemsOf(m.object[blockName(d)]); len(blocks) > 0 && blocks[0].IsKnown() {
			m.driver, m.block = d, objectOf(blocks[0])
		}
	}
	return m
}

// readState reads a stored state that may lack some of our attributes and blocks, or have others.
func readState(stored *tfprotov6.RawState) (*model, error) {
	if stored == nil {
		return nil, errors.New("it has no state")
	}
	raw, err := stored.UnmarshalWithOpts(resourceType(), tfprotov6.UnmarshalOpts{ValueFromJSONOpts: tftypes.ValueFromJSONOpts{IgnoreUndefinedAttributes: true}})
	if err != nil || raw.IsNull() {
		return nil, cmp.Or(err, errors.New("its state is null"))
	}
	return modelOf(raw).withEmptyBlocks(), nil
}

func blankModel() *model { return (&model{object: blankObject(resourceType())}).withEmptyBlocks() }

// withEmptyBlocks writes an absent block as Terraform does.
func (m *model) withEmptyBlocks() *model {
	for _, d := range catalog.All() {
		if m.object[blockName(d)].IsNull() {
			m.set(blockName(d), []tftypes.Value{})
		}
	}
	return m
}

func (m *model) addBlock(d *drivers.Driver) { m.driver, m.block = d, blankObject(blockType(d)) }

func (m *model) clone() *model { return &model{maps.Clone(m.object), m.driver, maps.Clone(m.block)} }

func (m *model) raw() tftypes.Value {
	if m.driver != nil {
		m.set(blockName(m.driver), []tftypes.Value{m.block.value(blockType(m.driver))})
	}
	return m.value(resourceType())
}

// fieldsOf gives none for a nil driver.
func fieldsOf(d *drivers.Driver) iter.Seq[*drivers.Field] {
	return func(yield func(*drivers.Field) bool) {
		for i := 0; d != nil && i < len(d.Fields); i++ {
			if !yield(&d.Fields[i]) {
				return
			}
		}
	}
}

func (m *model) id() wire.ID {
	namespace, name, _ := strings.Cut(m.text("id"), "/")
	return wire.ID{Namespace: namespace, Name: name}
}

func (m *model) timeout(step string, standard time.Duration) time.Duration {
	if limit, err := time.ParseDuration(objectOf(m.object["timeouts"]).text(step)); err == nil {
		return limit
	}
	return standard
}

// known reports whether a configuration has all that its request is made of.
func (m *model) known() bool {
	for name, value := range m.object {
		if !value.IsFullyKnown() && !slices.Contains([]string{"timeouts", "allow_rollout", "wait_for_machines"}, name) {
			return false
		}
	}
	return true
}

func (m *model) writeOnly(f *drivers.Field) bool {
	return f.Sensitive() && !m.block[writeOnlyName(f)].IsNull()
}

func (m *model) withoutWriteOnly() *model {
	public := m.clone()
	for f := range fieldsOf(m.driver) {
		if f.Sensitive() {
			public.block.set(writeOnlyName(f), nil)
		}
	}
	return public
}

// sets reports whether a configuration has an argument for a field, be it blank or unknown.
func (m *model) sets(name string) bool {
	return m.driver != nil && m.driver.Field(name) != nil && !m.block[m.nameOf(m.driver.Field(name))].IsNull()
}

// nameOf gives the argument by which a configuration sets a field.
func (m *model) nameOf(f *drivers.Field) string {
	if m.writeOnly(f) {
		return writeOnlyName(f)
	}
	return f.Argument()
}

// arguments lists what a configuration's block sets, without the write-only arguments.
func (m *model) arguments() (names []string) {
	for f := range fieldsOf(m.driver) {
		if !m.block[f.Argument()].IsNull() {
			names = append(names, f.Argument())
		}
	}
	return names
}

// fields gives the values that a configuration sends. As in the rancher2 provider, "" and [] stand for
// the default. They are sent only where they say something: over a preset, or to let a credential's value through.
func (m *model) fields() wire.Values {
	values := wire.Values{}
	for f := range fieldsOf(m.driver) {
		value := m.block.field(m.nameOf(f))
		telling := !value.IsEmpty() || f.Type == drivers.TypeBoolean || m.text("preset") != "" || f.Credential && !f.Default.IsEmpty()
		if value.IsSet() && telling {
			values[f.Name] = value
		}
	}
	return values
}

// creation gives the request that makes a configuration's config.
func (m *model) creation() wire.ConfigRequest {
	request := m.replacement(m.driver, nil)
	request.GenerateName, request.FleetNamespace = m.text("generate_name"), m.text("fleet_namespace")
	return request
}

// replacement gives the request that makes a stored config the configuration's, with some values carried over.
func (m *model) replacement(d *drivers.Driver, carried wire.Values) wire.ConfigRequest {
	request := wire.ConfigRequest{
		Labels: m.texts("labels"), Annotations: m.texts("annotations"),
		Preset: m.text("preset"), DriftPolicy: wire.DriftPolicy(m.text("drift_policy")),
	}
	if d != nil {
		request.Block, request.Fields = d.Block, m.fields()
		maps.Copy(request.Fields, carried)
	}
	return request
}

// identify sets the outputs.
func (m *model) identify(config *wire.MachineConfig) {
	m.set("id", config.ID)
	m.set("name", config.Name)
	m.set("kind", config.Kind)
	m.set("resource_version", config.ResourceVersion)
	m.set("generation", config.Generation)
}

func (m *model) setRollout(plan *wire.Plan) {
	rollout, pools := blankObject(m.object["last_rollout"].Type().(tftypes.Object)), map[string]tftypes.Value{}
	for _, pool := range plan.Replaces {
		pools[pool.Key()] = tftypes.NewValue(tftypes.Number, pool.Machines)
	}
	rollout.set("digest", plan.Digest)
	rollout.set("machines", plan.Machines)
	rollout.set("pools", pools)
	m.set("last_rollout", map[string]tftypes.Value(rollout))
}

// follow brings a state up to date. While nobody else has written the config, the state keeps the
// configuration's way of saying things. A secret cannot be read back, so the plan's dry run compares it.
func (m *model) follow(config *wire.MachineConfig) {
	unchanged, imported := m.number("generation") == config.Generation, m.object["generate_name"].IsNull()
	if m.identify(config); unchanged {
		return
	}
	m.set("fleet_namespace", config.FleetNamespace)
	m.set("drift_policy", string(config.DriftPolicy))
	m.set("labels", config.Labels)
	m.set("annotations", config.Annotations)
	if config.Preset != "" {
		m.set("preset", config.Preset)
	}
	if imported {
		m.set("generate_name", config.GenerateName)
		m.addBlock(catalog.ByKind(config.Kind))
	}
	for f := range fieldsOf(m.driver) {
		had, stored := m.block.field(f.Argument()), config.Fields[f.Name]
		atDefault := !stored.IsSet() && (had.Equivalent(f.Default) || had.Equivalent(config.Status.Effective[f.Name]))
		switch {
		case f.Rancher == "", drivers.IsMasked(stored):
		case imported:
			m.block.setField(f.Argument(), stored)
		case f.Sensitive() && had.IsEmpty(): // it may be write-only
		case !had.Equivalent(stored) && !atDefault:
			m.block.setField(f.Argument(), stored)
		}
	}
}
