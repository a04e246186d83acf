package sandbox_test

import (
	"net/url"
	"strings"
	"testing"
)

const defaults = `{"apiToken":"","backups":false,"serverType":"small"}`

func TestDefaultsFillOnlyWhatIsLeftOut(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		for name, tc := range map[string]struct {
			sent object
			want string
		}{
			"omitted": {nil, defaults},
			"empty":   {object{"serverType": "", "networks": []any{}}, `{"apiToken":"","backups":false,"networks":[],"serverType":""}`},
			"null": {object{"serverType": nil, "networks": nil, "backups": nil},
				`{"apiToken":"","backups":false,"networks":null,"serverType":null}`},
		} {
			equal(t, name, fieldsOf(c.expect(201, "POST", configs, config(named(name), tc.sent)).object), tc.want)
			c.Settle()
			equal(t, name+", after a write to its metadata", fieldsOf(c.read(name)), tc.want)
		}
		c.seed("set", object{"serverType": "large", "networks": []any{"a"}, "backups": true})
		patched := c.expect(200, "PATCH", configs+"/set", object{"serverType": nil, "networks": nil, "backups": nil})
		equal(t, "null in a merge patch", fieldsOf(patched.object), defaults)
	})
}

func TestUnknownFieldsArePrunedOrRefused(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		typo := object{"colour": "red"}
		created := c.expect(201, "POST", configs, config(named("a"), typo))
		equal(t, "fields", fieldsOf(created.object), defaults)
		equal(t, "warning", created.header.Get("Warning"), `299 - "unknown field \"colour\""`)
		equal(t, "ignored", c.expect(201, "POST", configs+"?fieldValidation=Ignore", config(named("b"), typo)).header.Get("Warning"), "")
		c.expect(400, "POST", configs+"?fieldValidation=Strict", config(named("c"), typo),
			`ExamplecloudConfig in version "v1" cannot be handled as a ExamplecloudConfig: strict decoding error: unknown field "colour"`)
		c.expect(404, "GET", configs+"/c", nil)
	})
}

func TestARefusedStrictPatchQuotesTheWholeObject(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		c.seed("a", object{"apiToken": "planted-secret"})
		c.expect(422, "PATCH", configs+"/a?fieldValidation=Strict", object{"colour": "red"},
			` "" is invalid: patch: Invalid value: "{`, "planted-secret", `strict decoding error: unknown field "colour"`)
	})
}

func TestInvalidObjectsAreRefusedInTheSameWords(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		for want, sent := range map[string]object{
			`ExamplecloudConfig.rke-machine-config.cattle.io "a" is invalid: serverType: Invalid value: "integer": serverType in body must be of type string: "integer"`: config(named("a"), object{"serverType": 4}),

			`backups in body must be of type boolean: "string"`:    config(named("a"), object{"backups": "true"}),
			`networks in body must be of type array: "string"`:     config(named("a"), object{"networks": "x"}),
			`networks[1] in body must be of type string: "number"`: config(named("a"), object{"networks": []any{"x", 0.5}}),
			`metadata.name: Invalid value: "Not_A_Name"`:           config(named("Not_A_Name"), nil),
			`name or generateName is required`:                     config(object{}, nil),
			`metadata.labels: Invalid value: "two words"`:          config(object{"name": "a", "labels": object{"k": "two words"}}, nil),
			`metadata.annotations: Too long`:                       config(object{"name": "a", "annotations": object{"k": strings.Repeat("x", 300_000)}}, nil),
			`metadata.ownerReferences`:                             config(object{"name": "a", "ownerReferences": []any{object{"apiVersion": "v1", "kind": "Namespace", "name": "team-a"}}}, nil),
		} {
			c.expect(422, "POST", configs, sent, want, `"reason":"Invalid"`)
		}
		c.expect(400, "POST", configs, config(object{"name": "a", "namespace": "team-b"}, nil), "does not match the namespace")
		c.expect(400, "POST", configs, config(object{"name": "a", "labels": object{"k": 1}}, nil))
		c.expect(400, "POST", configs, object{"metadata": named("a")})
		c.expect(500, "POST", configs, config(object{"name": "a", "resourceVersion": "5"}, nil), "resourceVersion should not be set")
		equal(t, "stored", namesOf(c.expect(200, "GET", configs, nil).object), "")
	})
}

func TestWritesFromAStaleViewConflict(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		stale := c.seed("a", nil)
		staleVersion := object{"resourceVersion": at(stale, "metadata", "resourceVersion")}
		current := c.expect(200, "PATCH", configs+"/a", object{"metadata": staleVersion, "serverType": "large"}).object

		c.expect(409, "POST", configs, config(named("a"), nil), `"reason":"AlreadyExists"`)
		c.expect(409, "PATCH", configs+"/a", object{"metadata": staleVersion, "serverType": "huge"}, `"reason":"Conflict"`)
		c.expect(409, "PUT", configs+"/a", stale, "the object has been modified")
		c.expect(409, "DELETE", configs+"/a", object{"preconditions": object{"uid": "other"}}, "UID in the precondition")
		c.expect(409, "DELETE", configs+"/a", object{"preconditions": staleVersion}, `"reason":"Conflict"`)
		c.expect(422, "PATCH", configs+"/a", object{"metadata": object{"uid": "other"}}, "metadata.uid", "immutable")
		equal(t, "after the refusals", at(c.read("a")), at(current))

		c.expect(200, "DELETE", configs+"/a", object{"preconditions": object{"uid": at(current, "metadata", "uid")}}, `"status":"Success"`)
		if again := c.seed("a", nil); at(again, "metadata", "uid") == at(current, "metadata", "uid") {
			t.Error("a name that was made again has its old UID")
		}
	})
}

func TestPutReplacesAndNeedsAResourceVersion(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		version := at(c.seed("a", object{"serverType": "large"}), "metadata", "resourceVersion")
		c.expect(422, "PUT", configs+"/a", config(named("a"), nil), "must be specified for an update")
		c.expect(400, "PUT", configs+"/a", config(named("b"), nil), "does not match the name on the URL")
		replaced := c.expect(200, "PUT", configs+"/a", config(object{"name": "a", "resourceVersion": version}, nil))
		equal(t, "fields", fieldsOf(replaced.object), defaults)
	})
}

func TestOnlyAMissingObjectOrNamespaceGivesAStatus(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		for method, body := range map[string]object{"GET": nil, "DELETE": nil, "PATCH": {}, "PUT": config(named("a"), nil)} {
			missing := c.expect(404, method, configs+"/a", body, `"kind":"Status"`, `"reason":"NotFound"`)
			equal(t, method, at(missing.object, "details"), `{"group":"rke-machine-config.cattle.io","kind":"examplecloudconfigs","name":"a"}`)
		}
		nowhere := strings.Replace(configs, "team-a", "nowhere", 1)
		equal(t, "details", at(c.expect(404, "POST", nowhere, config(named("a"), nil)).object, "details"), `{"kind":"namespaces","name":"nowhere"}`)
		equal(t, "items", namesOf(c.expect(200, "GET", nowhere, nil).object), "")
		equal(t, "missing CRD", c.expect(404, "GET", strings.Replace(configs, "example", "other", 1)+"/a", nil).text, "404 page not found\n")
	})
}

func TestGenerationCountsChangesToFields(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		previous := c.seed("a", nil)
		for _, step := range []struct {
			what       string
			patch      object
			generation string
			written    bool
		}{
			{"a label", object{"metadata": object{"labels": object{"k": "v"}}}, "1", true},
			{"a field", object{"serverType": "large"}, "2", true},
			{"the same value", object{"serverType": "large"}, "2", false},
			{"an unknown field", object{"colour": "red"}, "2", false},
		} {
			got := c.expect(200, "PATCH", configs+"/a", step.patch).object
			equal(t, "generation after "+step.what, at(got, "metadata", "generation"), step.generation)
			equal(t, "new version after "+step.what, at(got, "metadata", "resourceVersion") != at(previous, "metadata", "resourceVersion"), step.written)
			previous = got
		}
	})
}

func TestAFinalizerHoldsADeletion(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		c.seed("a", object{"metadata": object{"finalizers": []any{"example.com/hold"}}})
		events := c.watch("resourceVersion=" + c.version())
		c.expect(200, "DELETE", configs+"/a", nil, "deletionTimestamp")
		equal(t, "generation", at(c.read("a"), "metadata", "generation"), "2")
		c.expect(409, "POST", configs, config(named("a"), nil))
		c.expect(422, "PATCH", configs+"/a", object{"metadata": object{"finalizers": []any{"example.com/hold", "example.com/new"}}})
		c.expect(200, "PATCH", configs+"/a", object{"metadata": object{"finalizers": nil}})
		c.expect(404, "GET", configs+"/a", nil)
		events.expect("MODIFIED a", "DELETED a")
	})
}

func TestADryRunChangesAndCountsNothing(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		stored := c.seed("a", nil)
		generated := c.expect(201, "POST", configs+"?dryRun=All", config(object{"generateName": strings.Repeat("n", 70)}, nil))
		equal(t, "length of a generated name", len(at(generated.object, "metadata", "name")), 63)
		c.expect(200, "PATCH", configs+"/a?dryRun=All", object{"serverType": "large"}, "large")
		c.expect(200, "DELETE", configs+"/a?dryRun=All", nil)
		equal(t, "stored", at(c.expect(200, "GET", configs, nil).object, "items"), "["+at(stored)+"]")
		equal(t, "writes", c.Stats().Writes+len(c.Journal()), 0)
	})
}

func TestPagesComeFromOneSnapshot(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		for _, name := range []string{"d", "b", "a", "c"} {
			c.seed(name, nil)
		}
		first := c.expect(200, "GET", configs+"?limit=2", nil).object
		ok(t, c.Delete(kind, "team-a", "c"))
		c.seed("e", nil)
		second := c.expect(200, "GET", configs+"?limit=2&continue="+url.QueryEscape(at(first, "metadata", "continue")), nil).object
		equal(t, "pages", namesOf(first)+" | "+namesOf(second), "a b | c d")
		equal(t, "version", at(second, "metadata", "resourceVersion"), at(first, "metadata", "resourceVersion"))
		if token := at(second, "metadata", "continue"); token != "" && token != "absent" {
			t.Errorf("the last page continues at %q", token)
		}
		c.expect(400, "GET", configs+"?limit=2&continue=nonsense", nil)
	})
}

func TestListsSelectByNamespaceLabelAndName(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		c.seed("a", nil)
		c.seed("b", object{"metadata": object{"labels": object{"team": "ledger"}}})
		must(c.Create(kind, "team-b", "c", nil))(t)
		for uri, want := range map[string]string{
			allConfigs: "a b c",
			configs:    "a b",
			allConfigs + "?labelSelector=team%3Dledger":     "b",
			allConfigs + "?labelSelector=!team":             "a c",
			allConfigs + "?fieldSelector=metadata.name%3Dc": "c",
		} {
			equal(t, uri, namesOf(c.expect(200, "GET", uri, nil).object), want)
		}
	})
}
