// Command terraform-provider-paddock is Paddock's provider for Terraform and OpenTofu, which start it themselves.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/paddock/paddock/cmd/terraform-provider-paddock/internal/provider"
)

func main() {
	quietUnlessAsked()
	options := providerserver.ServeOpts{Address: "registry.terraform.io/" + provider.Source}
	if err := providerserver.Serve(context.Background(), provider.New, options); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// quietUnlessAsked stops the framework from tracing every attribute to a Terraform that throws it away.
func quietUnlessAsked() {
	if os.Getenv("TF_LOG") != "" || os.Getenv("TF_LOG_PROVIDER") != "" {
		return
	}
	for _, name := range []string{"TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK"} {
		if os.Getenv(name) == "" {
			_ = os.Setenv(name, "off") // at worst it stays talkative
		}
	}
}
