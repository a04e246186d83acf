// This drives a server through the client that oapi-codegen has made of its document, with no cast.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
)

func main() {
	ctx := context.Background()
	api, err := NewClientWithResponses(os.Args[1], WithRequestEditorFn(func(_ context.Context, r *http.Request) error {
		r.Header.Set("Authorization", "Bearer "+os.Args[2])
		return nil
	}))
	if err != nil {
		log.Fatal(err)
	}
	made, err := api.CreateConfigWithResponse(ctx, nil, MachineConfigV2{
		GenerateName: "web", DigitaloceanConfig: &DigitaloceanConfig{Region: new("ams3"), Monitoring: new(true)},
	})
	if err != nil || made.JSON201 == nil {
		log.Fatal(made, err)
	}
	read, err := api.GetConfigWithResponse(ctx, made.JSON201.FleetNamespace, made.JSON201.Name)
	if err != nil || read.JSON200 == nil {
		log.Fatal(read, err)
	}
	fmt.Println(*read.JSON200.DigitaloceanConfig.Region, *read.JSON200.DigitaloceanConfig.Monitoring)
}
