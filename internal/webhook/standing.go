package webhook

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// Standing gives the consent of each receiver whose reach a label can widen.
func (s *Service) Standing(resources *core.Resources) ([]machineconfig.Standing, error) {
	entries, err := s.Receivers.All(resources)
	var standing []machineconfig.Standing
	for _, entry := range entries {
		receiver := entry.Value
		scope := core.Caller{Grants: receiver.Grants}.Scope(wire.RoleOperator)
		if !receiver.AllowRollout || receiver.Action == Delete || receiver.LabelSelector == "" && len(scope.Teams) == 0 {
			continue
		}
		selector, err := labels.Parse(receiver.LabelSelector)
		if err != nil {
			return nil, err
		}
		standing = append(standing, machineconfig.Standing{
			Holder: "the receiver " + entry.Name, Scope: scope, Selector: selector,
		})
	}
	return standing, err
}
