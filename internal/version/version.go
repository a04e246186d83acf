// Package version says which build of Paddock this is.
package version

import "runtime/debug"

// release is set by the linker in release builds.
var release string

// String gives the release, or else what Go recorded of the module, or else "dev".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
