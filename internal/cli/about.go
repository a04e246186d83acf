package cli

import "github.com/paddock/paddock/internal/version"

type versionCommand struct{}

func (versionCommand) Run(s *session) error {
	s.out.line("%s", version.String())
	return nil
}
