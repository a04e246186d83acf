package compat

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// direction decides what may change: a request may come to allow more, and a reply less.
type direction bool

const (
	request direction = true
	reply   direction = false
)

// comparison looks for what would break a client of one OpenAPI document when it meets another.
type comparison struct {
	before, after object
	// entered holds the pairs of references that have been compared, since a schema may hold itself.
	entered map[string]bool
	found   []string
}

func breaks(before, after object) []string {
	c := &comparison{before: before, after: after, entered: map[string]bool{}}
	for path := range child(before, "paths") {
		for method := range child(before, "paths", path) {
			at := strings.ToUpper(method) + " " + path
			if now := child(after, "paths", path, method); c.kept(at, now) {
				c.operation(at, child(before, "paths", path, method), now)
			}
		}
	}
	slices.Sort(c.found)
	return c.found
}

func child(node object, path ...string) object {
	for _, name := range path {
		node, _ = node[name].(object)
	}
	return node
}

func list(node object, name string) []any {
	items, _ := node[name].([]any)
	return items
}

func (c *comparison) report(format string, args ...any) {
	c.found = append(c.found, fmt.Sprintf(format, args...))
}

func (c *comparison) kept(at string, now object) bool {
	if now == nil {
		c.report("%s is gone", at)
	}
	return now != nil
}

func (c *comparison) same(at, keyword string, was, now object) {
	if was[keyword] != nil && !reflect.DeepEqual(was[keyword], now[keyword]) {
		c.report("%s: %s changed from %v to %v", at, keyword, was[keyword], now[keyword])
	}
}

func inputs(operation object) map[string]object {
	byName := map[string]object{}
	for _, item := range list(operation, "parameters") {
		parameter := item.(object)
		byName[fmt.Sprint(parameter["in"], " ", parameter["name"])] = parameter
	}
	if body := child(operation, "requestBody"); body != nil {
		byName["body"] = body
	}
	return byName
}

func (c *comparison) operation(at string, was, now object) {
	c.same(at, "operationId", was, now) // generated clients name their methods by it
	oldInputs, newInputs := inputs(was), inputs(now)
	for name, input := range oldInputs {
		c.carrier(at+": "+name, request, input, newInputs[name])
	}
	for name, input := range newInputs {
		if input["required"] == true && oldInputs[name]["required"] != true {
			c.report("%s: %s is now required", at, name)
		}
	}
	for status := range child(was, "responses") {
		c.carrier(at+": "+status, reply, child(was, "responses", status), child(now, "responses", status))
	}
}

// carrier compares a parameter, body, response, header or media type.
func (c *comparison) carrier(at string, way direction, was, now object) {
	if !c.kept(at, now) {
		return
	}
	c.schema(at, way, child(was, "schema"), child(now, "schema"))
	for _, section := range []string{"headers", "content"} {
		for name := range child(was, section) {
			c.carrier(at+" "+name, way, child(was, section, name), child(now, section, name))
		}
	}
}

// forms gives the shapes that a schema allows, by their type. Any type at all is "".
func forms(document, schema object) map[any]object {
	if ref, ok := schema["$ref"].(string); ok {
		return forms(document, child(document, strings.Split(ref, "/")[1:]...))
	}
	byType := map[any]object{}
	for _, alternative := range slices.Concat(list(schema, "oneOf"), list(schema, "anyOf")) {
		maps.Copy(byType, forms(document, alternative.(object)))
	}
	for _, name := range list(schema, "type") {
		byType[name] = schema
	}
	if name, _ := schema["type"].(string); len(byType) == 0 {
		byType[name] = schema
	}
	return byType
}

func (c *comparison) schema(at string, way direction, was, now object) {
	if pair := fmt.Sprint(way, was["$ref"], now["$ref"]); was == nil || c.entered[pair] {
		return
	} else if was["$ref"] != nil {
		c.entered[pair] = true
	}
	oldForms, newForms := forms(c.before, was), forms(c.after, now)
	sent, understood := oldForms, newForms
	if way == reply {
		sent, understood = newForms, oldForms
	}
	for name := range sent {
		if _, anything := understood[""]; understood[name] == nil && !anything {
			c.report("%s changed its type from %v to %v", at, slices.Collect(maps.Keys(oldForms)), slices.Collect(maps.Keys(newForms)))
			return
		}
	}
	for name, form := range oldForms {
		if newForm, ok := newForms[name]; ok {
			c.values(at, way, form, newForm)
			c.members(at, way, form, newForm)
		}
	}
}

func (c *comparison) values(at string, way direction, was, now object) {
	for _, value := range list(was, "enum") {
		if now["enum"] != nil && !slices.Contains(list(now, "enum"), value) {
			c.report("%s: the value %v is gone", at, value)
		}
	}
	if way == reply {
		return
	}
	c.same(at, "default", was, now)
	if was["enum"] == nil && now["enum"] != nil {
		c.report("%s now takes only some values", at)
	}
	if now["pattern"] != nil && now["pattern"] != was["pattern"] {
		c.report("%s has another pattern", at)
	}
	for keyword, looser := range map[string]float64{"maximum": 1, "maxLength": 1, "maxItems": 1, "minimum": -1, "minLength": -1, "minItems": -1} {
		before, had := was[keyword].(float64)
		if after, has := now[keyword].(float64); has && (!had || (after-before)*looser < 0) {
			c.report("%s: %s is tighter", at, keyword)
		}
	}
}

func (c *comparison) members(at string, way direction, was, now object) {
	for name := range child(was, "properties") {
		if property := child(now, "properties", name); c.kept(at+"."+name, property) {
			c.schema(at+"."+name, way, child(was, "properties", name), property)
		}
	}
	c.schema(at+"[]", way, child(was, "items"), child(now, "items"))
	c.schema(at+".*", way, child(was, "additionalProperties"), child(now, "additionalProperties"))

	needed, given, complaint := now, was, "%s.%s is now required"
	if way == reply {
		needed, given, complaint = was, now, "%s.%s may now be absent"
	}
	for _, name := range list(needed, "required") {
		if !slices.Contains(list(given, "required"), name) {
			c.report(complaint, at, name)
		}
	}
}
