package wire

// Fault is one thing wrong with a request or, as a warning, doubtful about it.
type Fault struct {
	Document int    `json:"document,omitempty" doc:"Which document of a file, from 1."`
	Line     int    `json:"line,omitempty"`
	Pointer  string `json:"pointer" doc:"A JSON pointer into the document as it was sent."`
	Code     Code   `json:"code" doc:"Stable, for programs."`
	Detail   string `json:"detail" doc:"What is wrong and what to write instead."`
	Advice   string `json:"advice,omitempty" doc:"The parameter or route that helps. Another client words its own from the code."`
}

// Problem is the body of every error: an RFC 9457 problem document.
type Problem struct {
	Type      string  `json:"type"`
	Title     string  `json:"title"`
	Status    int     `json:"status"`
	Code      Code    `json:"code" doc:"Stable, for programs."`
	Detail    string  `json:"detail"`
	Advice    string  `json:"advice,omitempty" doc:"The parameter or route that helps. Another client words its own from the code."`
	RequestID string  `json:"requestId,omitempty"`
	Errors    []Fault `json:"errors,omitempty" doc:"Every fault at once."`
	Plan      *Plan   `json:"plan,omitempty" doc:"With rollout-required or plan-changed: what the write would do now."`
}
