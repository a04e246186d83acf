// Package compat holds later releases to what earlier ones stored and promised. It has only tests.
//
// Each folder of testdata is one release: its OpenAPI document, a database of each engine, and what
// was read from each when it was recorded. The keys and secrets in them protect nothing else.
// `make fixtures RELEASE=name` records a folder. That of a published release is never changed.
package compat
