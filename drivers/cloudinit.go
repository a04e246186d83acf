package drivers

import "strings"

// bootScriptCheck judges the user data to which rancher-machine adds Rancher's bootstrap script.
func bootScriptCheck(_ func(subject) []string) fieldCheck {
	return func(s subject, value string) {
		if !strings.HasPrefix(value, "#cloud-config") && !strings.HasPrefix(value, "#!") {
			s.fault("must start with #cloud-config or #!")
		}
	}
}
