package client

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strings"
)

const (
	jsonType = "application/json"
	yamlType = "application/yaml"
)

// Document is the body of a write: a [wire.ConfigRequest], a [wire.ConfigPatch], a [wire.ChangeRequest], a [wire.Policy] or [Raw].
type Document interface {
	// Document gives JSON or YAML.
	Document() ([]byte, error)
}

// Raw is JSON or YAML, which is sent as it is. A fault's line then counts its lines.
type Raw []byte

// Document gives the text.
func (r Raw) Document() ([]byte, error) { return r, nil }

type encoded struct{ value any }

func (e encoded) Document() ([]byte, error) { return json.Marshal(e.value) }

// repeatability says what a second try does where the first was carried out.
type repeatability int

const (
	// harmless changes nothing: a read, or a dry run.
	harmless repeatability = iota
	// idempotent leaves things as the first try did.
	idempotent
	// removal is idempotent, but is answered with not-found.
	removal
	// once would be carried out again.
	once
)

// request is a call to a path under /api/v1. Its methods give changed copies.
type request struct {
	method, path string
	query        url.Values
	body         []byte
	// headers are sent under the very keys that they have here.
	headers map[string]string
	repeat  repeatability
	// err is why the request cannot be sent.
	err error
}

func newRequest(method string, repeat repeatability, segments ...string) request {
	r := request{method: method, repeat: repeat, query: url.Values{}, headers: map[string]string{}}
	for _, segment := range segments {
		if strings.Trim(segment, ".") == "" || strings.Contains(segment, "/") {
			r.err = &NameError{segment}
		}
		r.path += "/" + url.PathEscape(segment)
	}
	return r
}

func get(segments ...string) request { return newRequest(http.MethodGet, harmless, segments...) }

func post(segments ...string) request { return newRequest(http.MethodPost, idempotent, segments...) }

// with sets a query parameter, unless the value is empty.
func (r request) with(name, value string) request {
	if value == "" {
		return r
	}
	return r.withEach(name, []string{value})
}

func (r request) withEach(name string, values []string) request {
	r.query = maps.Clone(r.query)
	r.query[name] = values
	return r
}

func (r request) withFlag(name string, on bool) request {
	if on {
		return r.with(name, "true")
	}
	return r
}

func (r request) withDryRun(dryRun bool) request {
	if dryRun {
		r.repeat = harmless
	}
	return r.withFlag("dryRun", dryRun)
}

func (r request) withHeader(name, value string) request {
	r.headers = maps.Clone(r.headers)
	r.headers[name] = value
	return r
}

// withBody takes nil for none. Without a content type it picks that of JSON or of YAML.
func (r request) withBody(contentType string, body Document) request {
	if body == nil || r.err != nil {
		return r
	}
	r.body, r.err = body.Document()
	switch {
	case contentType != "":
	case json.Valid(r.body):
		contentType = jsonType
	default:
		contentType = yamlType
	}
	return r.withHeader("Content-Type", contentType)
}

func (r request) withJSON(value any) request { return r.withBody(jsonType, encoded{value}) }
