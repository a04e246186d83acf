package machineconfig

import (
	"reflect"
	"slices"
	"testing"

	"github.com/paddock/paddock/client/wire"
)

func TestAPreviewAnswersNoGuessAtAFieldThatTheDriverHasLost(t *testing.T) {
	caller, options := previewing(callerWith(wire.RoleViewer), Options{DryRun: true, Preview: true}, wire.DefaultNamespace)
	guess := func(value string) written {
		return writeTo(t, scene(has("fields.formerToken", "right")), caller, options, merging, "digitaloceanConfig: {formerToken: "+value+"}")
	}
	right, wrong := guess("right"), guess("wrong")
	if !reflect.DeepEqual(right, wrong) || !slices.Contains(codesOf(wrong.warnings), string(wire.CodeNotCompared)) {
		t.Errorf("the right guess gives %+v, and a wrong one %+v", right, wrong)
	}
}
