package compat

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// isAnnounced knows the changes that were made on purpose, each with an upgrade step in the changelog.
func isAnnounced(change string) bool {
	return strings.HasSuffix(change, "linodeConfig.image: default changed from linode/ubuntu18.04 to linode/ubuntu24.04")
}

func TestTheAPIKeepsEveryReleasesPromises(t *testing.T) {
	current := currentOpenAPI(t)
	eachRelease(t, func(t *testing.T, folder string) {
		found := breaks(decode[object](t, must(os.ReadFile(filepath.Join(folder, openAPIFile)))), current)
		if found = slices.DeleteFunc(found, isAnnounced); len(found) > 0 {
			t.Errorf("a client of this release would break:\n%s", strings.Join(found, "\n"))
		}
	})
}

const smallDocument = `{
	"paths": {"/things": {"post": {
		"operationId": "makeThing",
		"parameters": [{"name": "limit", "in": "query", "schema": {"type": "integer", "maximum": 100}}],
		"requestBody": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/In"}}}},
		"responses": {"201": {"headers": {"ETag": {}}, "content": {"text/json": {"schema": {"$ref": "#/components/schemas/Out"}}}}}
	}}},
	"components": {"schemas": {
		"In": {"type": "object", "required": ["name"], "description": "Old words", "properties": {
			"name": {"type": "string"}, "mode": {"enum": ["a", "b"], "default": "a"}, "size": {"oneOf": [{"type": "number"}, {"type": "boolean"}]}}},
		"Out": {"type": "object", "required": ["id"], "properties": {
			"id": {"type": "integer"}, "state": {"enum": ["on", "off"]}, "value": {"oneOf": [{"type": "array"}]},
			"labels": {"additionalProperties": {"type": "null"}}, "parts": {"type": "array", "items": {"$ref": "#/components/schemas/Out"}}}}
	}}
}`

func TestIncompatibleChangesAreFoundAndOthersAllowed(t *testing.T) {
	for _, change := range []struct{ from, to, found string }{
		{`"/things"`, `"/stuff"`, "POST /things is gone"},
		{`"post"`, `"put"`, "POST /things is gone"},
		{`"makeThing"`, `"createThing"`, "operationId changed"},
		{`"name": "limit"`, `"name": "max"`, "query limit is gone"},
		{`"in": "query"`, `"in": "header"`, "query limit is gone"},
		{`"in": "query"`, `"in": "query", "required": true`, "query limit is now required"},
		{`"parameters": [`, `"parameters": [{"name": "new", "in": "query", "required": true}, `, "query new is now required"},
		{`"maximum": 100`, `"maximum": 10`, "maximum is tighter"},
		{`"maximum": 100`, `"maximum": 100, "minimum": 1`, "minimum is tighter"},
		{`"requestBody": {`, `"requestBody": {"required": true, `, "body is now required"},
		{`"application/json"`, `"application/yaml"`, "application/json is gone"},
		{`"201"`, `"200"`, "201 is gone"},
		{`"ETag"`, `"Tag"`, "ETag is gone"},
		{`"mode"`, `"kind"`, "mode is gone"},
		{`"state"`, `"status"`, "state is gone"},
		{`["name"]`, `["name", "mode"]`, "mode is now required"},
		{`["id"]`, `[]`, "id may now be absent"},
		{`["a", "b"]`, `["a"]`, "the value b is gone"},
		{`["on", "off"]`, `["on"]`, "the value off is gone"},
		{`{"type": "string"}`, `{"type": "string", "enum": ["x"]}`, "only some values"},
		{`{"type": "string"}`, `{"type": "string", "pattern": "x"}`, "pattern"},
		{`"default": "a"`, `"default": "b"`, "default changed"},
		{`{"type": "string"}`, `{"type": "array"}`, "name changed its type"},
		{`{"type": "integer"}`, `{"type": ["integer", "null"]}`, "id changed its type"},
		{`, {"type": "boolean"}`, ``, "size changed its type"},
		{`[{"type": "array"}]`, `[{"type": "array"}, {"type": "null"}]`, "value changed its type"},
		{`{"type": "null"}`, `{"type": "object"}`, "labels.* changed its type"},
		{`"items": {"$ref": "#/components/schemas/Out"}`, `"items": {"type": "string"}`, "parts[] changed its type"},

		{`"Old words"`, `"New words"`, ""},
		{`Out"`, `Reply"`, ""},
		{`"paths": {`, `"paths": {"/more": {"get": {}}, `, ""},
		{`"parameters": [`, `"parameters": [{"name": "new", "in": "query"}, `, ""},
		{`"properties": {`, `"properties": {"new": {}, `, ""},
		{`"responses": {`, `"responses": {"404": {}, `, ""},
		{`"maximum": 100`, `"maximum": 200`, ""},
		{`["name"]`, `[]`, ""},
		{`["id"]`, `["id", "state"]`, ""},
		{`["a", "b"]`, `["a", "b", "c"]`, ""},
		{`{"type": "string"}`, `{"oneOf": [{"type": "string"}, {"type": "null"}]}`, ""},
	} {
		changed := strings.ReplaceAll(smallDocument, change.from, change.to)
		found := strings.Join(breaks(decode[object](t, []byte(smallDocument)), decode[object](t, []byte(changed))), "\n")
		if changed == smallDocument || !strings.Contains(found, change.found) || change.found == "" && found != "" {
			t.Errorf("%s to %s: found %q, want %q", change.from, change.to, found, change.found)
		}
	}
}
