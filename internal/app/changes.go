package app

import "github.com/paddock/paddock/internal/change"

type changeParts struct {
	rolloutRules *change.Rulebook
}
