package wire

// Code is the stable name of a kind of error, fault or warning. Later releases may add more.
type Code string

// The codes of a Problem. A Fault has one of these unless there is a closer one below.
const (
	CodeUnreadable       Code = "unreadable"
	CodeUnauthorized     Code = "unauthorized"
	CodeForbidden        Code = "forbidden"
	CodeWrongMethod      Code = "method-not-allowed"
	CodeNotFound         Code = "not-found"
	CodeRolloutRequired  Code = "rollout-required"
	CodeChangeRequired   Code = "change-required"
	CodeChangeConflict   Code = "change-conflict"
	CodeWrongState       Code = "wrong-state"
	CodePlanChanged      Code = "plan-changed"
	CodeInUse            Code = "in-use"
	CodeFieldConflict    Code = "field-conflict"
	CodeAmbiguousName    Code = "ambiguous-name"
	CodeNameTaken        Code = "name-taken"
	CodeBeingDeleted     Code = "being-deleted"
	CodeStaleGeneration  Code = "precondition-failed"
	CodeTooLarge         Code = "too-large"
	CodeUnsupportedMedia Code = "unsupported-media-type"
	CodeInvalid          Code = "invalid"
	CodePolicyDenied     Code = "policy-denied"
	CodeQuotaExceeded    Code = "quota-exceeded"
	CodeKeyReused        Code = "idempotency-key-reused"
	CodeRateLimited      Code = "rate-limited"
	CodeUnavailable      Code = "unavailable"
	CodeInternal         Code = "internal"
)

// What a driver's rules find, as a fault or as a warning.
const (
	CodeRequired          Code = "required"           // the field is empty and must not be
	CodeNeedsField        Code = "needs-field"        // the field is set, and another that it needs is not
	CodeConflictingFields Code = "conflicting-fields" // two fields do not go together
	CodeInvalidValue      Code = "invalid-value"      // the driver or the cloud cannot take the value
	CodeOutOfRange        Code = "out-of-range"       // a number outside its bounds
	CodePlaceholder       Code = "placeholder"        // what a template prints for a missing value
	CodeUnsupported       Code = "unsupported"        // Rancher cannot pass the field on
	CodeBlocksJoin        Code = "blocks-join"        // the machine starts, and does not join its cluster
	CodeWrongUnit         Code = "wrong-unit"         // a size that seems meant in another unit
	CodeSharedValue       Code = "shared-value"       // one address or name for every machine of a pool
	CodeNoEffect          Code = "no-effect"          // the driver ignores the value
	CodeDeprecated        Code = "deprecated"         // the field has a successor
	CodeRetired           Code = "retired"            // the cloud or the vendor has withdrawn it
	CodeDoubtful          Code = "doubtful"           // it may work, but is most likely a mistake
)

// The other faults of a request.
const (
	CodeWrongType        Code = "wrong-type"        // a list for a string, or the like
	CodeUnknownField     Code = "unknown-field"     // the driver has no such field
	CodeUnknownMember    Code = "unknown-member"    // a key that has no place there
	CodeUnknownDriver    Code = "unknown-driver"    // a block, kind or name of no known driver
	CodeUnknownPreset    Code = "unknown-preset"    // no such preset in the namespace
	CodeUnknownNamespace Code = "unknown-namespace" // Rancher has no such Fleet workspace
	CodeUnknownObject    Code = "unknown-object"    // Rancher has nothing of that name to adopt
	CodeManifest         Code = "manifest"          // a manifest where only a request is taken
	CodeDuplicate        Code = "duplicate"         // one thing is given twice
	CodeReserved         Code = "reserved"          // a label or annotation that is not the caller's to set
	CodeImmutable        Code = "immutable"         // it cannot change after creation
	CodeLocked           Code = "locked"            // the preset has locked it
	CodeSecretNeeded     Code = "secret-needed"     // the secret itself must be sent
	CodeSoftPolicy       Code = "soft-policy"       // a policy refuses, which an operator may override
)

// The other warnings.
const (
	CodeConsentNeeded    Code = "consent-needed"    // the write of this dry run would replace machines
	CodeReplacesMachines Code = "replaces-machines" // an earlier consent, or enforce, now takes effect
	CodeHeld             Code = "held"              // values still wait for an operator's consent
	CodeSuspended        Code = "suspended"         // nothing reaches Rancher until the config is resumed
	CodeFrozenSchema     Code = "frozen-schema"     // a pool ignores the field
	CodeNameNotKept      Code = "name-not-kept"     // Rancher gets another name than the document's
	CodeDriverInactive   Code = "driver-inactive"   // the config waits for its node driver
	CodePolicyAdvisory   Code = "policy-advisory"   // a policy objects but does not refuse
	CodePolicyOverridden Code = "policy-overridden" // a soft policy was set aside
	CodeOtherOwner       Code = "other-owner"       // Helm, Fleet or another Paddock seems to own the object
	CodeNotCompared      Code = "not-compared"      // a viewer's dry run takes a secret or user data to be unchanged
	CodeIncomplete       Code = "incomplete"        // a list or a check is not whole
)

// CodeOutcomeUnknown is a fault of a refusal that may have stored its write: the database failed while
// committing, or Rancher's answer about a cloud credential was lost.
const CodeOutcomeUnknown Code = "outcome-unknown"
