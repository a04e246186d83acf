package drivers

import (
	"encoding/base64"
	"strings"
)

const (
	cloudConfigHeader = "#cloud-config"
	shebang           = "#!"

	noScripts = "cannot be a script with this driver: write a cloud-config, with the commands under runcmd"
)

func checkBootScript(s subject, value string) { s.bootScript(value) }

// bootScript judges user data as rancher-machine does when it adds Rancher's bootstrap
// script to it. It gives the cloud-config, which is null for a script or after a fault.
func (s subject) bootScript(value string) yamlValue {
	if strings.HasPrefix(value, shebang) {
		if strings.Contains(value, "\r\n") {
			s.warn(CodeDoubtful, "is a script with Windows line ends, which a Linux shell misreads: save it with LF line ends")
		}
		return yamlValue{}
	}
	if !strings.HasPrefix(value, cloudConfigHeader) {
		s.fault(CodeInvalidValue, "must start with %s or %s: %s", cloudConfigHeader, shebang, headerAdvice(value))
		return yamlValue{}
	}
	config, _ := s.yamlMapping(value, repeatsFail)
	for _, key := range []string{"write_files", "runcmd"} {
		if section := config.at(key); !section.isNull() && !section.isList() {
			s.fault(CodeInvalidValue, "must hold %s as a list, for Rancher adds an item to it: start each item with a dash", key)
		}
	}
	return config
}

// headerAdvice names the likely reason why user data lacks its header, without quoting it.
func headerAdvice(value string) string {
	hasHeader := func(text string) bool {
		return strings.HasPrefix(text, cloudConfigHeader) || strings.HasPrefix(text, shebang)
	}
	decoded, _ := base64.StdEncoding.DecodeString(value)
	switch {
	case strings.HasPrefix(value, "\ufeff"):
		return "remove the invisible byte order mark at its start"
	case hasHeader(strings.TrimSpace(value)):
		return "remove the spaces or blank lines before the header"
	case hasHeader(string(decoded)):
		return "send the text itself, not base64"
	case filePath.MatchString(value):
		return "send the file's text, not its path"
	case strings.HasPrefix(value, "## template"):
		return "the driver takes no template, so remove the first line"
	case strings.HasPrefix(value, "Content-Type:"), strings.HasPrefix(value, "MIME-Version:"):
		return "the driver takes no multipart message, so merge its parts"
	default:
		return "put the header on the first line"
	}
}
