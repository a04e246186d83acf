package wire

// Code is the stable name of a kind of error.
type Code string

// The error codes.
const (
	CodeUnreadable       Code = "unreadable"
	CodeUnauthorized     Code = "unauthorized"
	CodeForbidden        Code = "forbidden"
	CodeNotFound         Code = "not-found"
	CodeRolloutRequired  Code = "rollout-required"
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

// Fault is one thing wrong with a request or, as a warning, doubtful about it.
type Fault struct {
	Document int    `json:"document,omitempty" doc:"Which document of a file, from 1."`
	Line     int    `json:"line,omitempty"`
	Pointer  string `json:"pointer" doc:"A JSON pointer into the document as it was sent."`
	Detail   string `json:"detail" doc:"What is wrong and what to write instead."`
}
