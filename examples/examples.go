// Package examples holds one valid request for each built-in driver.
package examples

import "embed"

// Requests holds the requests, each as <driver>.yaml.
//
//go:embed *.yaml
var Requests embed.FS
