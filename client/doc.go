// Package client calls Paddock's API from Go. The types that it sends and gives are in package
// [github.com/paddock/paddock/client/wire]. Neither imports any part of the server.
//
//	paddock, err := client.New("https://paddock.example.com", token)
//	...
//	config, err := paddock.CreateConfig(ctx, wire.ConfigRequest{
//		GenerateName: "web",
//		Block:        "digitaloceanConfig",
//		Fields:       wire.Values{"region": wire.Text("ams3")},
//	}, client.WriteOptions{Wait: 30 * time.Second})
//
// # Consent
//
// A write that would replace machines is refused with [wire.CodeRolloutRequired] and a plan. Show
// that plan, or a dry run's, and send its digest as [WriteOptions.PlanDigest]. The server then
// carries out exactly that plan, or refuses with [wire.CodePlanChanged] and the new one.
//
// # Errors
//
// Tell errors apart with [errors.As], never by their text. An [*Error] is the server's refusal, a
// [*ConnectionError] is no answer, and a [*ReplyError] is an answer that is not Paddock's. A write
// that may have been stored all the same wraps one of them in an [*UnknownOutcomeError], so look
// for that first.
//
// # Retries
//
// A call is tried again after no answer, 429, 502, 503 or 504, and honours Retry-After. Every try
// of a write to a config carries the same idempotency key, so that it is stored once.
package client
