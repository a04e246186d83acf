// Package expression compiles and runs the CEL that administrators write in policies, binding
// rules and webhook receivers.
//
// A [Condition] gives true or false, and a [Mapping] gives any JSON value. Both are compiled once,
// over named variables of any shape, and are then safe for concurrent use:
//
//	condition, err := expression.NewCondition(`"ops" in claims.groups`, "claims")
//	holds, err := condition.Holds(ctx, expression.Variables{"claims": claims})
//
// Besides standard CEL there are optional values (a.?b.orValue(c)), cel.bind, comprehensions over
// two variables, and the extensions for strings, lists, sets and regular expressions. Integers and
// decimals compare with each other.
//
// An expression has at most [MaxLength] characters. Compiling refuses one that would be too costly
// even for inputs of an everyday size, and CheckNesting one with four nested loops. Running stops
// at a fixed cost, or when the context ends.
//
// Every error is a clause that may be shown to a caller. It says where in the expression the
// trouble is, and never quotes an input, which may hold a secret.
package expression

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"

	"github.com/paddock/paddock/internal/document"
)

// MaxLength is the most characters that an expression may have.
const MaxLength = 16_384

const (
	// maxCost is counted in CEL's units, of which a simple step takes one.
	maxCost = 1_000_000
	// everydaySize is what compiling assumes for the length of every list, map and string of an input.
	everydaySize = 20
	// interruptEvery is how many turns of a loop pass between two looks at the context.
	interruptEvery = 100
)

// Variables gives each variable its value: a *document.Node, or what encoding/json decodes into,
// with Go's integers, and slices and maps of strings, as well. A func() any gives such a decoded
// value, and is called only if the expression needs it.
type Variables map[string]any

// Condition is an expression that gives true or false.
type Condition struct{ *program }

// NewCondition compiles a condition over the named variables.
func NewCondition(source string, variables ...string) (*Condition, error) {
	compiled, err := compile(source, variables)
	if err != nil {
		return nil, err
	}
	if result := compiled.ast.OutputType(); result.Kind() != types.BoolKind && result.Kind() != types.DynKind {
		return nil, notBoolean(result)
	}
	return &Condition{compiled}, nil
}

// Holds runs the condition. With an error, it is false.
func (c *Condition) Holds(ctx context.Context, variables Variables) (bool, error) {
	result, err := c.run(ctx, variables)
	if err != nil {
		return false, err
	}
	holds, ok := result.(types.Bool)
	if !ok {
		return false, notBoolean(result.Type())
	}
	return bool(holds), nil
}

func notBoolean(result ref.Type) error {
	return fmt.Errorf("it must give true or false, but gives a value of type %s", result.TypeName())
}

// Mapping is an expression that gives any JSON value.
type Mapping struct{ *program }

// NewMapping compiles a mapping over the named variables.
func NewMapping(source string, variables ...string) (*Mapping, error) {
	compiled, err := compile(source, variables)
	if err != nil {
		return nil, err
	}
	return &Mapping{compiled}, nil
}

// Value runs the mapping. Whole numbers are written as integers, keys are sorted, times and
// durations become strings, and an optional without a value becomes null.
func (m *Mapping) Value(ctx context.Context, variables Variables) (*document.Node, error) {
	result, err := m.run(ctx, variables)
	if err != nil {
		return nil, err
	}
	return new(nodeBuilder).node(result, 0)
}

type program struct {
	ast      *cel.Ast
	runnable cel.Program
}

var language = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		ext.Strings(), ext.Lists(), ext.Sets(), ext.Regex(), ext.Bindings(), ext.TwoVarComprehensions(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	)
})

func compile(source string, variables []string) (*program, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("it is empty")
	}
	if length := utf8.RuneCountInString(source); length > MaxLength {
		return nil, fmt.Errorf("it has %d characters, and the limit is %d", length, MaxLength)
	}
	env, err := environment(variables)
	if err != nil {
		return nil, fmt.Errorf("set up CEL: %w", err)
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, compileError(issues.Errors(), variables)
	}
	estimate, err := env.EstimateCost(ast, everydayInputs{})
	if err != nil {
		return nil, fmt.Errorf("its cost cannot be estimated: %w", err)
	}
	if estimate.Max > maxCost {
		return nil, errTooCostly
	}
	runnable, err := env.Program(ast, cel.CostLimit(maxCost), cel.InterruptCheckFrequency(interruptEvery), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, fmt.Errorf("it can never run: %w", err)
	}
	return &program{ast, runnable}, nil
}

func environment(variables []string) (*cel.Env, error) {
	base, err := language()
	if err != nil {
		return nil, err
	}
	declarations := make([]cel.EnvOption, len(variables))
	for i, name := range variables {
		declarations[i] = cel.Variable(name, cel.DynType)
	}
	return base.Extend(declarations...)
}

// everydayInputs stands in for sizes that only running can tell. Without it every loop over an
// input would count as endless.
type everydayInputs struct{}

func (everydayInputs) EstimateSize(cost.AstNode) *cost.SizeEstimate {
	return &cost.SizeEstimate{Max: everydaySize}
}

func (everydayInputs) EstimateCallCost(string, string, *cost.AstNode, []cost.AstNode) *cost.CallEstimate {
	return nil
}

func (p *program) run(ctx context.Context, variables Variables) (ref.Val, error) {
	if ctx.Err() != nil {
		return nil, stopped(ctx)
	}
	inputs := make(map[string]any, len(variables))
	for name, value := range variables {
		if node, ok := value.(*document.Node); ok {
			value = Decode(node)
		}
		inputs[name] = value
	}
	result, _, err := p.runnable.ContextEval(ctx, inputs)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return nil, stopped(ctx)
	default:
		return nil, p.runError(err)
	}
}
