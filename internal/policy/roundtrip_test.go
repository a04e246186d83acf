package policy_test

import (
	"testing"

	"github.com/paddock/paddock/test/apptest"
)

func TestWhatAGetReturnsOfAPresetsConfigChangesNothing(t *testing.T) {
	s := start(t, nil)
	s.Do("PUT", "/presets/small", smallPreset).Want(200)
	path := apptest.Path(s.Do("POST", configs, fromPreset("small", dropletBlock, object{"tags": nil})).Want(201).Config())
	read := s.Do("GET", path, nil).Want(200)
	equal(t, "the action", string(s.Do("PUT", path, read.Body).Want(200).Config().Plan.Action), "none")
}
