// Package provider lets Terraform and OpenTofu manage machine configs through a Paddock server. The
// server decides what is valid and what replaces machines: a plan is its dry run.
package provider

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/version"
)

//go:generate go test -run TestReferencePagesAreCurrent . -update

// Source is the provider's address in required_providers.
const Source = "paddock/paddock"

// Terraform works on ten resources at once, which can use up a caller's rate limit for some seconds.
const retries = 7

type paddock struct{ connection }

func (*paddock) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "paddock", version.String()
}

func (*paddock) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "Connects to a Paddock server. It reads the same environment variables as the `paddock` client.",
		Attributes: map[string]schema.Attribute{
			"url": schema.StringAttribute{Optional: true, Description: "The server, such as `https://paddock.example.com`. The default is `PADDOCK_URL`."},
			"token": schema.StringAttribute{Optional: true, Sensitive: true,
				Description: "A Paddock token or an OIDC JWT. The default is the content of the file `PADDOCK_TOKEN_FILE`, or else `PADDOCK_TOKEN`."},
			"ca_certs": schema.StringAttribute{Optional: true,
				Description: "PEM certificates to trust besides the system's. The default is the content of the file `PADDOCK_CA_FILE`."},
		},
	}
}

func (p *paddock) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return &machineConfig{p.connection} }}
}

func (p *paddock) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource { return &configSource{p.connection} },
		func() datasource.DataSource { return &poolsSource{p.connection} },
	}
}

// Configure gives no client while a setting is unknown. New configs can be planned all the same.
func (p *paddock) Configure(_ context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	if !req.Config.Raw.IsFullyKnown() {
		return
	}
	p.api = connect(objectOf(req.Config.Raw), &resp.Diagnostics)
}

func connect(settings object, diags *diag.Diagnostics) *client.Client {
	refuse := func(name, detail string) {
		diags.AddAttributeError(path.Root(name), "Cannot connect to Paddock", detail)
	}
	orFile := func(name, variable string) string {
		if settings.text(name) != "" || os.Getenv(variable) == "" {
			return settings.text(name)
		}
		text, err := readText(os.Getenv(variable))
		if err != nil {
			refuse(name, variable+" cannot be read: "+err.Error()+".")
		}
		return text
	}
	token := cmp.Or(orFile("token", "PADDOCK_TOKEN_FILE"), os.Getenv("PADDOCK_TOKEN"))
	options := []client.Option{client.WithRetries(retries), client.WithUserAgent("terraform-provider-paddock/" + version.String())}
	if certificates := orFile("ca_certs", "PADDOCK_CA_FILE"); certificates != "" {
		transport := trusting(certificates)
		if transport == nil {
			refuse("ca_certs", "ca_certs, or the file PADDOCK_CA_FILE, holds no PEM certificate.")
		}
		options = append(options, client.WithTransport(transport))
	}
	if diags.HasError() {
		return nil
	}
	api, err := client.New(cmp.Or(settings.text("url"), os.Getenv("PADDOCK_URL")), token, options...)
	switch {
	case errors.Is(err, client.ErrInvalidURL):
		refuse("url", "Set url, or PADDOCK_URL, to an address like https://paddock.example.com, with no user or query.")
	case err != nil && strings.TrimSpace(token) == "":
		refuse("token", "There is no token. Set token, PADDOCK_TOKEN or PADDOCK_TOKEN_FILE.")
	case err != nil:
		refuse("token", "The token must be one word of ASCII.")
	}
	return api
}

// readText leaves the path out of its errors: it may be a token, set by mistake.
func readText(name string) (string, error) {
	data, err := os.ReadFile(name)
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		return "", failed.Err
	}
	return document.ReadText(data)
}

// trusting gives nil if the text holds no certificate.
func trusting(certificates string) *http.Transport {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(certificates)) {
		return nil
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.MaxIdleConnsPerHost = &tls.Config{RootCAs: roots}, transport.MaxIdleConns
	return transport
}

// connection is the part of a resource or data source that reaches the server.
type connection struct{ api *client.Client }

func (c *connection) ready(diags *diag.Diagnostics) bool {
	if c.api == nil {
		diags.AddError("Cannot connect to Paddock", "The provider's settings are not known yet. Apply what they depend on first, with -target.")
	}
	return c.api != nil
}
