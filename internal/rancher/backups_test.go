package rancher

import "testing"

func TestAWorkspaceIsBackedUpByItsNameOrItsLabel(t *testing.T) {
	for _, c := range []struct {
		name, managedBy string
		want            bool
	}{
		{"fleet-default", "", true}, {"c-shop", "", true}, {"ledger", "rancher", true},
		{"ledger", "", false}, {"ledger", "Helm", false}, {"my-fleet-a", "", false}, {"locals", "", false},
	} {
		if got := backedUp(c.name, map[string]string{managedByKey: c.managedBy}); got != c.want {
			t.Errorf("%+v gives %v", c, got)
		}
	}
}
