package drivers

import (
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

const (
	cloudConfigHeader = "#cloud-config"
	templateHeader    = "## template"
	shebang           = "#!"

	noScripts = "cannot be a script with this driver: write a cloud-config, with the commands under runcmd"

	restoreLineBreaks = "put its line breaks back, in YAML with a | block"
	oneHostName       = "a host name that every machine then shares, so only one of a pool can join: remove it, and each gets its own"
	oneAddress        = "a fixed address that every machine then shares, so a pool of two or more clashes: use DHCP"
)

// netplanAddress finds an interface's address, which unlike a name server's has a prefix length.
var netplanAddress = regexp.MustCompile(`addresses:\s*[-\[]\s*["']?[0-9a-f.:]+/\d`)

// bootScript judges user data as rancher-machine does when it adds Rancher's bootstrap
// script to it. It gives the cloud-config, which is null for a script or after a fault.
func (s subject) bootScript(value string) yamlValue {
	if strings.HasPrefix(value, shebang) {
		if !s.onWindows() {
			s.script(value)
		}
		return yamlValue{}
	}
	if !strings.HasPrefix(value, cloudConfigHeader) {
		s.fault(wire.CodeInvalidValue, "must start with %s or %s: %s", cloudConfigHeader, shebang, headerAdvice(value))
		return yamlValue{}
	}
	config := s.cloudConfig(value, repeatsFail)
	for _, key := range []string{"write_files", "runcmd"} {
		if section := config.at(key); !section.isNull() && !section.isList() {
			s.fault(wire.CodeInvalidValue, "must hold %s as a list, for Rancher adds an item to it: start each item with a dash", key)
		}
	}
	return config
}

// onWindows means that PowerShell runs the commands. Only vSphere's driver can say so.
func (c *checker) onWindows() bool {
	return c.driver.Field("os") != nil && strings.EqualFold(c.text("os"), "windows")
}

// cloudConfig decodes a cloud-config to whose runcmd Rancher adds its join script.
func (s subject) cloudConfig(text string, repeats repeatedKeys) yamlValue {
	s.headerAlone(text)
	config, _ := s.yamlMapping(text, repeats)
	if strings.HasPrefix(text, templateHeader) { // each machine fills it in for itself
		return config
	}
	if !s.onWindows() {
		s.runcmd(config.at("runcmd"))
	}
	for _, key := range hostNameKeys {
		if name, _ := config.at(key).text(); name != "" {
			s.warn(wire.CodeSharedValue, "sets with %s %s", key, oneHostName)
		}
	}
	for _, file := range config.at("write_files").items() {
		path, _ := file.at("path").text()
		if content, _ := file.at("content").text(); strings.HasPrefix(path, "/etc/netplan/") && netplanAddress.MatchString(content) {
			s.warn(wire.CodeSharedValue, "writes for netplan %s", oneAddress)
		}
	}
	return config
}

var hostNameKeys = []string{"hostname", "fqdn", "set_hostname"}

// headerAlone catches settings on the header's line, which YAML reads as one comment.
func (s subject) headerAlone(text string) {
	header, body, _ := strings.Cut(text, "\n")
	switch {
	case !strings.HasPrefix(header, cloudConfigHeader), !strings.Contains(header, ":"):
	case strings.TrimSpace(body) == "":
		s.fault(wire.CodeInvalidValue, "is all on one line, so it is one comment and none of it is applied: %s", restoreLineBreaks)
	default:
		s.warn(wire.CodeNoEffect, "has a setting on the line of %s, where it is a comment: move it to the next line", cloudConfigHeader)
	}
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
	case strings.HasPrefix(value, templateHeader):
		return "the driver takes no template, so remove the first line"
	case strings.HasPrefix(value, "Content-Type:"), strings.HasPrefix(value, "MIME-Version:"):
		return "the driver takes no multipart message, so merge its parts"
	default:
		return "put the header on the first line"
	}
}
