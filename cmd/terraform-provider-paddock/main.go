// Command terraform-provider-paddock is Paddock's provider for Terraform and OpenTofu, which start it themselves.
package main

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/paddock/paddock/cmd/terraform-provider-paddock/internal/provider"
)

func main() {
	quietUnlessAsked()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400) // it keeps a few megabytes, and each call leaves about as much garbage
	}
	if err := tf6server.Serve("registry.terraform.io/"+provider.Source, provider.NewServer); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// quietUnlessAsked stops the libraries from tracing every call to a Terraform that throws it away.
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
