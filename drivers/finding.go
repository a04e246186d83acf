package drivers

// Finding is a fault or a warning about one field. Its Detail names the field and the fix,
// and never quotes a sensitive value.
type Finding struct {
	Field  string
	Code   string // one of the Code constants: what programs branch on
	Detail string
}

// Report is the outcome of checking a block.
type Report struct {
	Faults   []Finding
	Warnings []Finding
}

// The kinds of Finding. They are part of the API, so none is renamed. Only CodeRequired and
// CodeNeedsField mark faults that adding a field would mend.
const (
	CodeRequired          = "required"           // the field is empty and must not be
	CodeNeedsField        = "needs-field"        // the field is set, and another that it needs is not
	CodeConflictingFields = "conflicting-fields" // two fields do not go together
	CodeInvalidValue      = "invalid-value"      // the driver or the cloud cannot take the value
	CodeOutOfRange        = "out-of-range"       // a number outside its bounds
	CodeTooLarge          = "too-large"          // a text or a list past its limit
	CodePlaceholder       = "placeholder"        // what a template prints for a missing value
	CodeUnsupported       = "unsupported"        // Rancher cannot pass the field on
	CodeBlocksJoin        = "blocks-join"        // the machine starts, and does not join its cluster
	CodeWrongUnit         = "wrong-unit"         // a size that seems meant in another unit
	CodeSharedValue       = "shared-value"       // one address or name for every machine of a pool
	CodeNoEffect          = "no-effect"          // the driver ignores the value
	CodeDeprecated        = "deprecated"         // the field has a successor
	CodeRetired           = "retired"            // the cloud or the vendor has withdrawn it
	CodeDoubtful          = "doubtful"           // it may work, but is most likely a mistake
)
