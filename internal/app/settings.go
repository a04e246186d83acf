package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/internal/document"
)

// Settings are the server's flags. Each is also the environment variable PADDOCK_<FLAG>.
type Settings struct {
	Listen    string `default:"127.0.0.1:8080" help:"The address to serve on."`
	TLSCert   string `name:"tls-cert-file" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate, which is read again when it changes."`
	TLSKey    string `name:"tls-key-file" placeholder:"FILE" help:"The certificate's PEM key."`
	PublicURL string `name:"public-url" placeholder:"URL" help:"The address at which browsers reach Paddock, if it is behind a proxy."`

	StoreSettings  `embed:"" group:"Storage"`
	AuditRetention time.Duration `default:"0" group:"Storage" help:"Delete events older than this, as in 2160h. 0 keeps them all."`

	RancherSettings `embed:"" group:"Rancher"`
	AccessSettings  `embed:"" group:"Access"`
	WebhookSettings `embed:"" group:"Webhooks"`

	// Simulated says that Rancher is the demo's simulator.
	Simulated bool `kong:"-"`
}

// DefaultSettings gives the settings of a server started without flags or environment.
func DefaultSettings() Settings {
	var settings Settings
	if err := kong.ApplyDefaults(&settings); err != nil {
		panic(err) // a tag above is wrong
	}
	return settings
}

// secretSetting gives a setting that may instead be in a file. name is its variable.
func secretSetting(name, value, file string) (string, error) {
	if file == "" {
		return strings.TrimSpace(value), nil
	}
	if value != "" {
		return "", fmt.Errorf("both %s and %s_FILE are set: keep one", name, name)
	}
	content, err := readText(file)
	if content = strings.TrimSpace(content); err == nil && content == "" {
		err = errors.New("the file is empty")
	}
	if err != nil {
		return "", fmt.Errorf("%s_FILE: %w", name, err)
	}
	return content, nil
}

// readText reads UTF-8, or UTF-16 as PowerShell writes it. Its errors leave out the path, which may be a secret in the wrong setting.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("the file cannot be read: %w", failed.Err)
	}
	return document.ReadText(data)
}
