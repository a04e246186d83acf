package app_test

import (
	"testing"

	"github.com/paddock/paddock/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// droplet is a valid request whose secret, and user data, hold the word "planted".
func droplet(generateName string) map[string]any {
	return map[string]any{"generateName": generateName, "digitaloceanConfig": map[string]any{
		"region": "ams3", "size": "s-2vcpu-4gb", "accessToken": "planted-token", "userdata": "#cloud-config\nhostname: planted\n",
	}}
}
