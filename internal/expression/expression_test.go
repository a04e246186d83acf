package expression_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/expression"
)

const secret = "hunter2"

func inputs(t *testing.T) expression.Variables {
	t.Helper()
	var body document.Node
	text := `{"size": 40, "ratio": 0.5, "id": 9007199254740993, "token": "` + secret + `", "none": null, "ref": "refs/heads/main",
		"commits": [{"added": ["pools/a.yaml"], "tags": "team,ledger"}], "labels": {"team": "ledger"}}`
	if err := json.Unmarshal([]byte(text), &body); err != nil {
		t.Fatal(err)
	}
	return expression.Variables{"body": &body, "claims": map[string]any{"groups": []string{"ops", "dev"}, "level": 3.0}}
}

func TestEverydayConditionsCompileAndHold(t *testing.T) {
	for _, source := range []string{
		`"ops" in claims.groups && claims.level == 3 && claims.level > 2 && 1 < 1.5`,
		`body.size + 2 == 42 && body.ratio < 1 && body.none == null`,
		`body.?absent.orValue("x") == "x" && !has(body.absent)`,
		`sets.intersects(claims.groups, ["ops"]) && claims.groups.sort() == ["dev", "ops"]`,
		`body.commits.exists(c, c.added.exists(f, f.matches("^pools/[a-z0-9-]+\\.ya?ml$")))`,
		`body.commits.all(c, c.tags.split(",").all(t, t.lowerAscii().trim() in ["team", "ledger"]))`,
		`body.commits.map(c, c.added).flatten().filter(f, f.endsWith(".yaml")).distinct().size() == 1`,
		`body.labels.all(k, v, k != v) && ["team"].all(k, k in body.labels)`,
		`cel.bind(branch, body.ref.replace("refs/heads/", ""), branch == "main")`,
		`regex.extract(body.ref, "heads/(.*)").orValue("") == "main"`,
		`claims.groups.map(g, g.upperAscii()).join(",").contains("OPS") && "%s-%d".format([body.ref, body.size]) != ""`,
		`claims.groups.exists(g, claims.groups.exists(h, (g + h).startsWith("ops") && string(body.size).size() == 2))`,
		"// A comment\r\ntrue",
	} {
		condition, err := expression.NewCondition(source, "body", "claims")
		if err != nil {
			t.Errorf("%s: %v", source, err)
			continue
		}
		if holds, err := condition.Holds(t.Context(), inputs(t)); !holds || err != nil {
			t.Errorf("%s gives %v, %v", source, holds, err)
		}
	}
}

func TestCompileErrorsSayWhereAndWhat(t *testing.T) {
	for source, want := range map[string]string{
		" ":                     "it is empty",
		"true &&\n  bdy.x":      "line 2, column 3: undeclared reference to 'bdy' (the variables are body, claims)",
		"body.x = 1":            "line 1, column 8: Syntax error",
		`"text"`:                "must give true or false, but gives a value of type string",
		`body.ref.matches("(")`: "line 1, column 18: invalid matches argument",
		"body.all(a, body.all(b, body.all(c, body.all(d, a == d))))":     "too long to run",
		"lists.range(5000).all(a, lists.range(5000).all(b, a + b >= 0))": "too long to run",
		strings.Repeat(" ", expression.MaxLength) + "true":               "the limit is 16384",
	} {
		if _, err := expression.NewCondition(source, "body", "claims"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gives %v, want %q", source, err, want)
		}
	}
}

func TestRunErrorsQuoteNoInput(t *testing.T) {
	for source, want := range map[string]string{
		`body.absent == 1`:                     `line 1, column 5: the key "absent" is missing`,
		`body.labels[body.token] == 1`:         "a key is missing",
		`int(body.token) == 1`:                 "cannot be converted",
		`timestamp(body.token) > timestamp(0)`: "line 1",
		`body.ref.matches("(" + body.token)`:   "regular expression",
		`body.token > 1`:                       "wrong type",
		`body.commits[body.size] == 1`:         "outside its list",
		`body.token`:                           "must give true or false",
	} {
		condition, err := expression.NewCondition(source, "body")
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		holds, err := condition.Holds(t.Context(), inputs(t))
		if holds || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s gives %v, %v, want %q", source, holds, err, want)
		}
	}
}

func TestRunningStopsAtTheCostLimitOrWithTheContext(t *testing.T) {
	condition, err := expression.NewCondition(`items.all(a, items.all(b, a == b))`, "items")
	if err != nil {
		t.Fatal(err)
	}
	items := make([]int, 1000)
	if _, err := condition.Holds(t.Context(), expression.Variables{"items": items}); err == nil || !strings.Contains(err.Error(), "too many steps") {
		t.Errorf("a million turns give %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	midway := func() any { cancel(); return items[:100] }
	if _, err := condition.Holds(ctx, expression.Variables{"items": midway}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run gives %v", err)
	}
}

func mapped(ctx context.Context, source string, variables expression.Variables) string {
	mapping, err := expression.NewMapping(source, "body", "claims")
	if err != nil {
		return "compile: " + err.Error()
	}
	node, err := mapping.Value(ctx, variables)
	if err != nil {
		return err.Error()
	}
	text, _ := node.MarshalJSON()
	return string(text)
}

func TestMappingsGiveJSON(t *testing.T) {
	for source, want := range map[string]string{
		`{"b": [claims.level, body.ratio, body.id, 1e21, 2u], "a": null}`: `{"a":null,"b":[3,0.5,9007199254740993,1000000000000000000000,2]}`,
		`{?"a": body.?absent, "b": body.?absent, "c": body.?size}`:        `{"b":null,"c":40}`,
		`body.commits.map(c, {"tags": c.tags.split(",")})`:                `[{"tags":["team","ledger"]}]`,
		`[timestamp(0), duration("1m"), true]`:                            `["1970-01-01T00:00:00Z","60s",true]`,
		`{1: 2}`:                                                          "its result holds a map with a key that is not a string",
		`[body.ratio / 0.0]`:                                              "its result holds a number that is not finite",
		`bytes(body.token)`:                                               "its result holds a value of type bytes, which JSON lacks: convert it with string()",
		strings.Repeat("[", 34) + strings.Repeat("]", 34):                 "its result is too large, or nested too deeply",
	} {
		if got := mapped(t.Context(), source, inputs(t)); got != want {
			t.Errorf("%s gives %s, want %s", source, got, want)
		}
	}
}

func TestAMappingPassesValuesThroughUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scalar := rapid.OneOf(rapid.Int64().AsAny(), rapid.Bool().AsAny(), rapid.StringMatching(`[ -%é世a-z]*`).AsAny())
		text, _ := json.Marshal(rapid.MapOf(rapid.StringMatching(`[a-z]+`), rapid.SliceOf(scalar)).Draw(t, "body"))
		var body document.Node
		if err := json.Unmarshal(text, &body); err != nil {
			t.Fatal(err)
		}
		if got := mapped(t.Context(), "body", expression.Variables{"body": &body}); got != string(text) {
			t.Fatalf("%s became %s", text, got)
		}
	})
}

func TestOnlyLoopsWithinLoopsCountAsNested(t *testing.T) {
	for source, refused := range map[string]bool{
		"l.all(a, l.all(b, l.all(c, true)))":                                             false,
		"l.all(a, l.all(b, l.all(c, l.all(d, true))))":                                   true,
		"[1].exists(a, [1].map(b, [1].filter(c, [1].all(i, d, true))) == [])":            true,
		"[1].all(a, [1].all(b, cel.bind(x, 1, [1].all(c, [1].exists_one(d, true)))))":    true,
		"[1].map(a, a).map(b, b).filter(c, true).map(d, d).all(e, true)":                 false,
		"cel.bind(a, 1, cel.bind(b, 2, cel.bind(c, 3, cel.bind(d, 4, l.all(e, true)))))": false,
	} {
		condition, err := expression.NewCondition(source, "l")
		if err == nil {
			err = condition.CheckNesting()
		}
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "three loops") {
			t.Errorf("%s gives %v", source, err)
		}
	}
}
