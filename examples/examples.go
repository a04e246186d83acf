// Package examples holds one valid request for each built-in driver, and some policies and presets.
package examples

import "embed"

// Requests holds the requests, each as <driver>.yaml.
//
//go:embed *.yaml
var Requests embed.FS

// Rules holds the example policies and presets, as policies/<name>.yaml and presets/<name>.yaml.
//
//go:embed policies/*.yaml presets/*.yaml
var Rules embed.FS
