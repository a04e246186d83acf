package web

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/credential"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/web/internal/form"
)

// credentialPath is empty for a Secret beside a cluster, which a pool may name in place of a cloud credential.
func credentialPath(id string) string {
	if name, found := strings.CutPrefix(id, rancher.CredentialNamespace+":"); found {
		return "/credentials/" + name
	}
	return ""
}

type credentialsPage struct {
	frame
	*wire.CredentialList
	// Faults say why there is no list.
	Faults []wire.Fault
}

func showCredentials(v *visit) error {
	if err := v.require(wire.RoleOperator, ""); err != nil {
		return err
	}
	page, status := &credentialsPage{frame: frame{Title: "Cloud credentials", Section: "credentials"}}, http.StatusOK
	var err error
	if page.CredentialList, err = v.Credentials.List(v.ctx, v.caller); err != nil {
		var refusal *core.Error
		refusal, status = v.refusal(err)
		page.Faults = faultsOf(refusal)
	}
	return v.render(status, "credentials", page)
}

type credentialPage struct {
	frame
	Credential *wire.Credential
	Inputs     []*credentialInput
	// Errors are about no one input. Unknown means that the write may have been stored.
	Errors           []wire.Fault
	Written, Refused bool
	Unknown          bool
}

// credentialInput is drawn by hand: a form's State would carry the secret back to the browser.
type credentialInput struct {
	Name, Label string
	// Was is the value that the form began from. Only one that differs from it is sent.
	Value, Was        string
	Secret, Multiline bool
	Replacing         bool
	Errors            []string
}

func (v *visit) credentialPage(shown *wire.Credential) *credentialPage {
	page := &credentialPage{frame: frame{Title: shown.Name, Section: "credentials"}, Credential: shown}
	known, _ := v.Surveyor.Known(v.ctx) // without it, the inputs go by Rancher's names
	for _, name := range append(slices.Sorted(maps.Keys(shown.Fields)), shown.SecretFields...) {
		value, visible := shown.Fields[name]
		in := &credentialInput{Name: name, Label: name, Value: value, Was: value, Secret: !visible}
		if field := credentialField(known.Catalog, shown.Driver, name); field != nil {
			in.Label, in.Multiline = field.Label, field.Control == drivers.ControlMultiline
		}
		page.Inputs = append(page.Inputs, in)
	}
	return page
}

func credentialField(catalog *drivers.Catalog, driver, name string) *drivers.Field {
	if catalog == nil || catalog.ByName(driver) == nil {
		return nil
	}
	return catalog.ByName(driver).ByRancher(name)
}

func showCredential(v *visit) error {
	shown, err := v.Credentials.Get(v.ctx, v.caller, v.param("name"))
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "credential", v.credentialPage(shown))
}

func submitCredential(v *visit) error {
	if err := credential.MayPatch(v.caller); err != nil {
		return err
	}
	shown, err := v.Credentials.Get(v.ctx, v.caller, v.param("name"))
	if err != nil {
		return err
	}
	page, patch := v.credentialPage(shown), wire.CredentialPatch{Fields: map[string]string{}}
	for _, in := range page.Inputs {
		key := "fields." + in.Name
		typed := strings.ReplaceAll(v.field(key), "\r\n", "\n")
		if in.Replacing = v.field(key+":choice") == string(form.Replace); !in.Secret {
			in.Value, in.Was = typed, v.field(key+":was")
		}
		if in.Secret && in.Replacing || in.Value != in.Was {
			patch.Fields[in.Name] = typed
		}
	}
	written, err := v.Credentials.Patch(v.ctx, v.caller, shown.ID, patch, false)
	if err != nil {
		refusal, status := v.refusal(err)
		page.refuse(faultsOf(refusal))
		return v.render(status, "credential", page)
	}
	page = v.credentialPage(written)
	page.Written = true
	return v.render(http.StatusOK, "credential", page)
}

func (page *credentialPage) refuse(faults []wire.Fault) {
	page.Refused = true
	for _, fault := range faults {
		page.Unknown = page.Unknown || fault.Code == wire.CodeOutcomeUnknown
		if at := slices.IndexFunc(page.Inputs, func(in *credentialInput) bool { return fault.Pointer == core.Pointer("fields", in.Name) }); at >= 0 {
			page.Inputs[at].Errors = append(page.Inputs[at].Errors, fault.Detail)
		} else {
			page.Errors = append(page.Errors, fault)
		}
	}
}
