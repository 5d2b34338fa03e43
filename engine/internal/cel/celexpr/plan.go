package celexpr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// A checked tree is planned into a tree of nodes, which run on the engine's values. The results are
// those of cel-go's interpreter, errors included, and FuzzProgram holds them to that.

// node is a part of a program. An error is a value, which || and && may absorb.
type node interface {
	eval(f *Frame) datum
}

// plan is an expression's program.
type plan struct {
	root node
	// locals is how many places its loops and bindings need.
	locals int
}

type planner struct {
	tree   *ast.AST
	meters meters
	slots  constantSlots
	// scope has the loop variables and bindings around the part being planned, the innermost last.
	scope  []declared
	locals int
	err    error
}

// declared is a local name, and the node that reads it.
type declared struct {
	name   string
	reader node
}

func newPlanner(checked *ast.AST, slots constantSlots) *planner {
	return &planner{tree: checked, meters: addMeters(checked), slots: slots}
}

func (p *planner) planAll() (plan, error) {
	root := p.plan(p.tree.Expr())
	return plan{root, p.locals}, p.err
}

func (p *planner) fail(err error) node {
	p.err = cmp.Or(p.err, err)
	return &literal{ofError(err)}
}

func (p *planner) plan(e ast.Expr) node {
	if slot, isOpen := p.slots[e.ID()]; isOpen {
		return &constant{slot}
	}
	if v, isConstant := p.fold(e); isConstant {
		return &literal{constantOf(v)}
	}
	switch e.Kind() {
	case ast.IdentKind:
		return p.planName(e.AsIdent())
	case ast.SelectKind:
		return p.planSelection(e, nil)
	case ast.CallKind:
		return p.planOperator(e)
	case ast.ListKind:
		return p.planList(e.AsList())
	case ast.MapKind:
		return p.planMap(e.AsMap())
	case ast.StructKind:
		return p.planMessage(e.AsStruct())
	case ast.ComprehensionKind:
		return p.planLoop(e.AsComprehension())
	default:
		return p.fail(fmt.Errorf("an expression of kind %d is not supported", e.Kind()))
	}
}

func (p *planner) planEach(parts []ast.Expr) []node {
	nodes := make([]node, len(parts))
	for i, part := range parts {
		nodes[i] = p.plan(part)
	}
	return nodes
}

// planOperator takes the calls that do not simply evaluate their operands and apply a function.
func (p *planner) planOperator(e ast.Expr) node {
	name, operands := e.AsCall().FunctionName(), operandsOf(e.AsCall())
	switch name {
	case meterFunction:
		return &metered{p.plan(operands[0]), p.meters[e.ID()]}
	case operators.Index, operators.OptIndex, operators.OptSelect, operators.Conditional:
		return p.planSelection(e, nil)
	case operators.LogicalAnd, operators.LogicalOr:
		return &junction{p.planEach(termsOf(name, operands)), name == operators.LogicalOr}
	case operators.Equals, operators.NotEquals:
		return &equality{p.plan(operands[0]), p.plan(operands[1]), name == operators.Equals}
	case "or", "orValue":
		return newFallback(p.plan(operands[0]), p.plan(operands[1]), name == "orValue")
	case "dyn":
		return p.plan(operands[0])
	}
	if slices.Contains(buildingFunctions, name) {
		return &metered{p.planCall(e), charge{isBuilt: true}}
	}
	return p.planCall(e)
}

// operandsOf lists a call's arguments, after its receiver if it has one.
func operandsOf(call ast.CallExpr) []ast.Expr {
	if call.IsMemberFunction() {
		return append([]ast.Expr{call.Target()}, call.Args()...)
	}
	return call.Args()
}

// termsOf flattens (a && b) && c.
func termsOf(operator string, operands []ast.Expr) (terms []ast.Expr) {
	for _, operand := range operands {
		if isCallOf(operand, operator) {
			terms = append(terms, termsOf(operator, operand.AsCall().Args())...)
		} else {
			terms = append(terms, operand)
		}
	}
	return terms
}

func isCallOf(e ast.Expr, function string) bool {
	return e.Kind() == ast.CallKind && e.AsCall().FunctionName() == function
}

func (p *planner) planName(name string) node {
	if reader := p.findLocal(name); reader != nil {
		return reader
	}
	// A dot in front passes over the local names.
	if reader := inputNamed(strings.TrimPrefix(name, ".")); reader != nil {
		return reader
	}
	return p.fail(fmt.Errorf("undeclared reference to '%s'", name))
}

func (p *planner) findLocal(name string) node {
	for _, local := range slices.Backward(p.scope) {
		if local.name == name {
			return local.reader
		}
	}
	return nil
}

// newLocal never hands a place out twice, since a binding is evaluated on first use, in the middle of other loops.
func (p *planner) newLocal() int {
	p.locals++
	return p.locals - 1
}
