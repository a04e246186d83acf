package expression

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"
)

// Later errors mostly follow from the first.
const maxCompileErrors = 3

func compileError(found []*cel.Error, variables []string) error {
	var clauses []string
	for _, one := range found[:min(len(found), maxCompileErrors)] {
		message := one.Message
		if strings.HasPrefix(message, "undeclared reference") {
			message += " (the variables are " + strings.Join(variables, ", ") + ")"
		}
		clauses = append(clauses, position(one.Location)+message)
	}
	return errors.New(strings.Join(clauses, "; "))
}

func position(at common.Location) string {
	if at.Line() < 1 {
		return ""
	}
	return fmt.Sprintf("line %d, column %d: ", at.Line(), at.Column()+1)
}

func stopped(ctx context.Context) error {
	return fmt.Errorf("it was stopped: %w", ctx.Err())
}

// causes puts CEL's messages, which may quote an input, into words that do not.
var causes = []struct{ fragment, cause string }{
	{"no such overload", "a value has the wrong type for this operation"},
	{"index", "an index is outside its list or string"},
	{"by zero", "a number is divided by zero"},
	{"overflow", "a number is too large"},
	{"conver", "a value cannot be converted to that type"},
	{"regex", "a regular expression is not valid"},
}

func (p *program) runError(err error) error {
	if errors.As(err, new(interpreter.EvalCancelledError)) {
		return errors.New("it takes too many steps for this input")
	}
	where := ""
	if failure := new(types.Err); errors.As(err, &failure) {
		where = position(p.ast.NativeRep().SourceInfo().GetStartLocation(failure.NodeID()))
	}
	if key, missing := strings.CutPrefix(err.Error(), "no such key: "); missing {
		if p.spells(key) {
			return fmt.Errorf("%sthe key %q is missing", where, key)
		}
		return fmt.Errorf("%sa key is missing", where)
	}
	for _, known := range causes {
		if strings.Contains(err.Error(), known.fragment) {
			return errors.New(where + known.cause)
		}
	}
	return errors.New(where + "a value does not suit this operation")
}

// spells reports whether the expression itself holds the key, so that naming it gives no input away.
func (p *program) spells(key string) bool {
	return len(ast.MatchDescendants(ast.NavigateAST(p.ast.NativeRep()), func(e ast.NavigableExpr) bool {
		return e.Kind() == ast.SelectKind && e.AsSelect().FieldName() == key ||
			e.Kind() == ast.LiteralKind && e.AsLiteral() == types.String(key)
	})) > 0
}
