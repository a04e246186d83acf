//go:build unix

package app_test

import (
	"net/http"
	"testing"

	"github.com/paddock/paddock/internal/app/apptest"
	"github.com/paddock/paddock/internal/testenv"
)

func TestAnAcceptedWriteOutlivesItsProcess(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		server := apptest.StartProcess(t, apptest.Settings(t, databaseURL, nil))
		config := server.Do("POST", "/machine-configs", droplet("web")).Want(http.StatusCreated).Config()
		server.Kill()
		if _, err := server.Try("GET", apptest.Path(config), nil); err == nil {
			t.Fatal("a killed server answered")
		}
		server.Restart()
		server.Get(config)
		server.Pause()
		server.Restart()
		server.Get(config)
	})
}
