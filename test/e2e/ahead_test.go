package e2e

import (
	"context"
	"testing"

	"github.com/paddock/paddock/internal/core"
)

func TestAMistakenApplyIsRefusedWithoutWaitingForItsTurn(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *stack) {
		mistaken := ec2("wrong", object{"zone": "eu-west-1b"})
		s.Do("POST", "/apply", mistaken).Want(422)
		s.ok(s.App.Store.Write(t.Context(), func(context.Context, *core.Tx) error {
			reply, err := s.Try("POST", "/apply", mistaken)
			if err == nil && reply.Status != 422 {
				t.Errorf("the apply answered %d: %s", reply.Status, reply.Body)
			}
			return err
		}))
	})
}
