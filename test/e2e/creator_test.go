package e2e

import (
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	mc "github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestAnObjectHasACreatorOrOptsOutButNeverBoth(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		release         sandbox.Release
		creator, optOut any
		writes          int
	}{
		"a current Rancher":             {sandbox.Release{Version: "v2.10.0"}, nil, "true", 1},
		"a development build":           {sandbox.Release{Version: "dev"}, nil, "true", 1},
		"a Rancher before 2.10":         {sandbox.Release{Version: "v2.9.3", StampsAll: true}, "u-sandbox", nil, 1},
		"a webhook that lags behind it": {sandbox.Release{Version: "v2.10.1-rc2", StampsAll: true}, "u-sandbox", nil, 2},
	} {
		t.Run(name, func(t *testing.T) {
			rancher := sandboxtest.Memory(t)
			rancher.SetRelease(c.release)
			s := startOn(t, "", rancher)
			testenv.Eventually(t, "Rancher's version to be known", func() bool {
				known, err := s.App.Surveyor.Known(t.Context())
				return err == nil && known.Version == c.release.Version
			})

			request := ec2("a", nil)
			request["annotations"] = object{"note": "kept"}
			config := s.Create(request)
			wantState(t, config, wire.StateReady)
			rancher.Settle()
			annotations := metadata(s.live(config), "annotations")
			equal(t, "the creator, the opt-out and the note",
				[]any{annotations[mc.CreatorAnnotation], annotations[mc.NoCreatorAnnotation], annotations["note"]}, []any{c.creator, c.optOut, "kept"})
			equal(t, "the annotations that callers see", config.Annotations, map[string]string{"note": "kept"})

			carriedOut := 0
			for _, write := range rancher.Journal() {
				if write.Status < 300 {
					carriedOut++
				}
			}
			equal(t, "the writes", carriedOut, c.writes)
		})
	}
}
