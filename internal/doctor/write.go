package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/internal/reconcile"
	"github.com/paddock/paddock/machineconfig"
)

const writeSubject = "Write test"

// probe is the one config of a write test. No pool names it, so it makes no machine.
type probe struct {
	*checkup
	driver *drivers.Driver
	id     wire.ID
}

// writeTest makes the writes that the reconciler would. It cleans up whatever has failed, also after an interrupt.
func (c *checkup) writeTest(ctx context.Context, driver *drivers.Driver, workspace string) {
	p := probe{c, driver, wire.ID{Namespace: workspace, Name: "paddock-doctor-" + core.NewID()[:10]}}
	object := &machineconfig.Object{Namespace: workspace, Name: p.id.Name}
	if reconcile.TakesOptOut(c.survey.Version) {
		object.Annotations = map[string]string{machineconfig.NoCreatorAnnotation: "true"}
	}
	_, err := c.client.Create(ctx, driver, object)
	mayExist := err == nil || rancher.ReasonOf(err) == rancher.Unreachable
	if err == nil {
		err = p.patch(ctx)
	}
	if err != nil {
		c.failWith(writeSubject, err)
	}
	if !mayExist {
		return
	}
	if leftOver := p.remove(context.WithoutCancel(ctx)); leftOver != nil {
		c.add(Failed, writeSubject, fmt.Sprintf("The %s %s may be left over. %v", driver.Kind, p.id, leftOver),
			fmt.Sprintf("kubectl --context local -n %s delete %s.rke-machine-config.cattle.io %s", workspace, driver.Resource, p.id.Name))
	} else if err == nil {
		c.add(Passed, writeSubject, fmt.Sprintf("Made, patched and deleted the %s %s.", driver.Kind, p.id), "")
	}
}

func (p probe) patch(ctx context.Context) error {
	uid, err := p.client.NamespaceUID(ctx, p.id.Namespace)
	if err != nil {
		return err
	}
	patch := rancher.Patch{Fields: drivers.Values{}, Owners: []machineconfig.Owner{{APIVersion: "v1", Kind: "Namespace", Name: p.id.Namespace, UID: uid}}}
	if at := slices.IndexFunc(p.driver.Fields, isFreeText); at >= 0 {
		patch.Fields[p.driver.Fields[at].Name] = drivers.Text("paddock-doctor")
	}
	var written *machineconfig.Object
	// Rancher may write to a new object by itself, a moment later.
	for range 3 {
		var live *machineconfig.Object
		if live, err = p.read(ctx); err != nil {
			return err
		}
		if live.Annotations[machineconfig.CreatorAnnotation] != "" {
			patch.Annotations = map[string]*string{machineconfig.NoCreatorAnnotation: nil}
		}
		if written, err = p.client.Update(ctx, p.driver, live, patch); rancher.ReasonOf(err) != rancher.Conflict {
			break
		}
	}
	if err != nil {
		return err
	}
	kept := written.Protected()
	for name, value := range patch.Fields {
		kept = kept && written.Fields[name].Equal(value)
	}
	if !kept {
		return core.Errorf(wire.CodeInvalid, "Rancher took the patch, but did not store it as it was sent. Check the admission webhooks of Rancher's cluster.")
	}
	return nil
}

func isFreeText(f drivers.Field) bool {
	return f.Type == drivers.TypeString && f.Rancher != "" && !f.Unsupported && !f.Integer && !f.Sensitive()
}

func (p probe) read(ctx context.Context) (*machineconfig.Object, error) {
	return p.client.Get(ctx, p.driver, p.id.Namespace, p.id.Name)
}

func (p probe) remove(ctx context.Context) error {
	live, err := p.read(ctx)
	if err == nil {
		err = p.client.Delete(ctx, p.driver, live)
	}
	if rancher.ReasonOf(err) == rancher.Unreachable { // the reply may have been lost
		if _, again := p.read(ctx); rancher.ReasonOf(again) == rancher.NotFound {
			return nil
		}
	}
	if rancher.ReasonOf(err) == rancher.NotFound {
		return nil
	}
	return err
}
