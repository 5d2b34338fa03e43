package celexpr

import (
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// Many policies define the same variable, such as the list of all containers. However it is spaced, it has
// one shape, and a request computes it once. Each rule is still charged for it, as if it had done the work.

// sharedResult is the value of an expression that reads only the objects.
type sharedResult struct {
	shape        *shape
	result       datum
	steps, built int
	isViewed     bool
}

// These bound the search for a result, and the memory that outlasts the rule which was charged for it.
const (
	maxSharedResults = 16
	maxSharedBytes   = 32 << 10
)

// isWorthSharing reports whether a tree reads the objects and nothing else that can vary, and does more than select a field.
func isWorthSharing(tree *ast.AST) bool {
	readsOthers, works := false, false
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		name := strings.TrimPrefix(e.AsIdent(), ".")
		_, isKyvernos := functions[e.AsCall().FunctionName()]
		readsOthers = readsOthers || isKyvernos || (inputs[name] != nil && name != "object" && name != "oldObject")
		works = works || e.Kind() == ast.ComprehensionKind || isCallOf(e, operators.Add)
	}))
	_, constants := findConstants(tree)
	return works && !readsOthers && constants == nil
}

// runShared is run for a variable.
func (f *Frame) runShared(x *Expression) datum {
	if constant, isConstant := x.program.root.(*literal); isConstant {
		return f.finish(x, constant.datum)
	}
	if !x.isShared {
		return f.run(x)
	}
	isViewed := f.inputs.View.IsSet
	for i := range f.shared {
		if known := &f.shared[i]; known.shape == x.shape && known.isViewed == isViewed {
			spent := f.meter.Spent() + known.steps
			f.build(known.built)
			f.meter.Spend(spent - f.meter.Spent())
			return f.finish(x, known.result)
		}
	}
	steps, built := f.meter.Spent()+len(x.source), f.builtBytes
	result := f.run(x)
	if result.other == nil && f.builtBytes-built <= maxSharedBytes && len(f.shared) < maxSharedResults {
		f.shared = append(f.shared, sharedResult{x.shape, result, f.meter.Spent() - steps, f.builtBytes - built, isViewed})
	}
	return result
}

// forgetShared is for when the objects change.
func (f *Frame) forgetShared() {
	clear(f.shared)
	f.shared = f.shared[:0]
}
