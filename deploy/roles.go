// Package deploy gives the server the Rancher roles that are shipped in this folder.
package deploy

import "embed"

// BaseRole is the file of the one role that is not optional.
const BaseRole = "rancher-role.yaml"

// Roles holds a GlobalRole in each file.
//
//go:embed rancher-role*.yaml
var Roles embed.FS
