package expression

import (
	"errors"

	"cel.dev/cel-go/common/ast"
)

const maxNestedLoops = 3

var errTooCostly = errors.New("it could take too long to run: nest at most three loops (all, exists, map, filter), and loop over less")

// CheckNesting refuses loops that are nested too deep. Such an expression may pass for inputs of an
// everyday size, and then fail for a slightly longer list. It is apart from compiling, so that one
// which is already stored goes on running.
func (p *program) CheckNesting() error {
	if loopDepth(ast.NavigateAST(p.ast.NativeRep())) > maxNestedLoops {
		return errTooCostly
	}
	return nil
}

// loopDepth does not count a loop over another's result, which runs after it, or cel.bind, whose
// body is the result of a loop without turns.
func loopDepth(e ast.NavigableExpr) (depth int) {
	for _, child := range e.Children() {
		inner := loopDepth(child)
		if e.Kind() == ast.ComprehensionKind && child.ID() == e.AsComprehension().LoopStep().ID() && !isEmptyList(e.AsComprehension().IterRange()) {
			inner++
		}
		depth = max(depth, inner)
	}
	return depth
}

func isEmptyList(e ast.Expr) bool { return e.Kind() == ast.ListKind && e.AsList().Size() == 0 }
