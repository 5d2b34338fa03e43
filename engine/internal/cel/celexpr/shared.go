package celexpr

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// Many policies define the same variable, such as the list of all containers. Equal expressions are one
// Expression, so a request computes it once. Each rule is still charged for it, as if it had done the work.

// sharedResult is the value of an expression that reads only the objects.
type sharedResult struct {
	expression   *Expression
	result       datum
	steps, built int
	isViewed     bool
}

// maxSharedResults bounds the search for one.
const maxSharedResults = 16

// isWorthSharing reports whether a tree reads the objects and nothing else that can vary, and does more than select a field.
func isWorthSharing(tree *ast.AST) bool {
	readsOthers, works := false, false
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		name := strings.TrimPrefix(e.AsIdent(), ".")
		_, isKyvernos := functions[e.AsCall().FunctionName()]
		readsOthers = readsOthers || isKyvernos || (inputs[name] != nil && name != "object" && name != "oldObject")
		works = works || e.Kind() == ast.ComprehensionKind || isCallOf(e, operators.Add)
	}))
	return works && !readsOthers
}

// runShared is run for a variable.
func (f *Frame) runShared(x *Expression) datum {
	if !x.isShared {
		return f.run(x)
	}
	isViewed := f.inputs.View.IsSet
	if i := slices.IndexFunc(f.shared, func(s sharedResult) bool { return s.expression == x && s.isViewed == isViewed }); i >= 0 {
		return f.replay(&f.shared[i])
	}
	steps, built := f.meter.Spent(), f.builtBytes
	result := f.run(x)
	if result.other == nil && len(f.shared) < maxSharedResults {
		f.shared = append(f.shared, sharedResult{x, result, f.meter.Spent() - steps, f.builtBytes - built, isViewed})
	}
	return result
}

func (f *Frame) replay(s *sharedResult) datum {
	f.builtBytes += s.built
	// Holding takes a step of its own.
	if !f.meter.Hold(f.builtBytes, 0) || !f.meter.Spend(s.steps-1) {
		return ofError(f.meter.Err())
	}
	return s.result
}

// forgetShared is for when the objects change.
func (f *Frame) forgetShared() {
	clear(f.shared)
	f.shared = f.shared[:0]
}
