package drivers

import "github.com/paddock/paddock/client/wire"

// Finding is a fault or a warning about one field. Its Detail names the field and the fix,
// and never quotes a sensitive value.
type Finding struct {
	Field string
	// Code is what programs branch on. Only required and needs-field mark faults that adding a field would mend.
	Code   wire.Code
	Detail string
}

// Report is the outcome of checking a block.
type Report struct {
	Faults   []Finding
	Warnings []Finding
}
