package reconcile

import (
	"testing"

	"github.com/paddock/paddock/drivers"
	mc "github.com/paddock/paddock/machineconfig"
)

func TestAReplyOutranksTheWatchsCopyOfTheSameVersion(t *testing.T) {
	copyFrom := func(from source) *mc.Object {
		object := &mc.Object{Name: "web", ResourceVersion: "7", Marks: mc.Marks{Installation: "here"}, Fields: drivers.Values{}}
		if from == fromReply {
			object.Fields["newField"] = drivers.Text("kept")
		}
		return object
	}
	for _, order := range [][]source{{fromWatch, fromReply}, {fromReply, fromWatch}} {
		cache := newObjectCache("here")
		for _, from := range order {
			cache.put(copyFrom(from), from)
		}
		if live, _ := cache.get("web"); live.Fields["newField"].String() != "kept" {
			t.Errorf("after %v the cache holds %v", order, live.Fields)
		}

		cache.put(copyFrom(fromDeletion), fromDeletion)
		cache.put(copyFrom(fromReply), fromReply)
		if live, last := cache.get("web"); live != nil || last == nil {
			t.Errorf("after %v a late reply brought back a deleted object", order)
		}
	}
}
