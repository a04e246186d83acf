package sandbox_test

import (
	"testing"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestAWatchResumesFromAVersion(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		c.seed("before", nil)
		version := c.version()
		c.seed("a", nil)
		must(c.Create(kind, "team-b", "elsewhere", nil))(t)
		events := c.watch("resourceVersion=" + version)
		patched := c.expect(200, "PATCH", configs+"/a", object{"serverType": "large"}).object
		ok(t, c.Delete(kind, "team-a", "a"))

		deleted := events.expect("ADDED a", "MODIFIED a", "DELETED a")
		equal(t, "last value", at(deleted, "serverType"), "large")
		if at(deleted, "metadata", "resourceVersion") == at(patched, "metadata", "resourceVersion") {
			t.Error("the deletion has no version of its own")
		}
	})
}

func TestAWatchCanStartWithWhatExists(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		c.seed("a", nil)
		c.watch("timeoutSeconds=3").expect("ADDED a", "end")
	})
}

// Only some releases of Kubernetes stream lists. The real engine here does not, so between them
// the two engines try both of a client's ways to fill its cache.
func TestTheMemoryEngineStreamsLists(t *testing.T) {
	c := client{t, sandboxtest.Memory(t)}
	c.seed("a", nil)
	end := c.watch("sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true").expect("ADDED a", "BOOKMARK")
	equal(t, "mark", at(end, "metadata", "annotations"), `{"k8s.io/initial-events-end":"true"}`)
}

func TestAfterAnExpiryAWatchCanFollowACachedList(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		ok(t, c.PutCluster("team-a", "later-than-any-config"))
		ok(t, c.ExpireWatches())
		list := c.expect(200, "GET", configs+"?resourceVersion=0", nil).object
		events := c.watch("labelSelector=new&resourceVersion=" + at(list, "metadata", "resourceVersion"))
		c.seed("a", object{"metadata": object{"labels": object{"new": "yes"}}})
		events.expect("ADDED a")
	})
}

func TestLeavingASelectorLooksLikeADeletion(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		c.seed("a", nil)
		events := c.watch("labelSelector=team&resourceVersion=" + c.version())
		for _, team := range []any{"ledger", "search", nil} {
			c.expect(200, "PATCH", configs+"/a", object{"metadata": object{"labels": object{"team": team}}})
		}
		events.expect("ADDED a", "MODIFIED a", "DELETED a")
	})
}

func TestACutWatchResumesAndAnExpiredOneCannot(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		from := "resourceVersion=" + c.version()
		events := c.watch(from)
		equal(t, "open watches", c.Stats().Watches, 1)
		c.CutWatches()
		events.expect("end")
		testenv.Eventually(t, "no open watch", func() bool { return c.Stats().Watches == 0 })

		c.seed("a", nil)
		events = c.watch(from)
		events.expect("ADDED a")
		ok(t, c.ExpireWatches())
		events.expect("ERROR 410", "end")
		c.watch(from).expect("ERROR 410", "end")

		events = c.watch("resourceVersion=" + c.version())
		c.seed("b", nil)
		events.expect("ADDED b")
	})
}

func TestHeldEventsArriveOnReleaseUnlessTheWatchHasEnded(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		events := c.watch("resourceVersion=" + c.version())
		release := c.HoldWatches()
		c.seed("a", nil)
		c.seed("b", nil)
		release()
		events.expect("ADDED a", "ADDED b")

		release = c.HoldWatches()
		ok(t, c.Delete(kind, "team-a", "a"))
		equal(t, "a list meanwhile", namesOf(c.expect(200, "GET", configs, nil).object), "b")
		ok(t, c.ExpireWatches())
		release()
		events.expect("ERROR 410", "end")
	})
}

func TestAChangedCRDEndsWatchesAndExpiresTheirVersions(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		from := "resourceVersion=" + c.version()
		c.seed("a", nil)
		events := c.watch(from)
		ok(t, c.AddField(kind, sandbox.Field{Name: "zone"}))
		events.expect("ADDED a", "end")
		c.watch(from).expect("ERROR 410", "end")
	})
}
