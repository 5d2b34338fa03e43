package celexpr

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// The parser turns each macro into a comprehension. This file tells from its step which macro that was.

func (p *planner) planLoop(e ast.ComprehensionExpr) node {
	outer := len(p.scope)
	defer func() { p.scope = p.scope[:outer] }()
	if e.LoopCondition().AsLiteral() == types.False {
		return p.planBinding(e)
	}
	l := loop{over: p.plan(e.IterRange()), charge: chargeOf(e), hasSecond: e.HasIterVar2()}
	initial := p.plan(e.AccuInit())
	l.first = p.declare(e.IterVar())
	if l.hasSecond {
		l.second = p.declare(e.IterVar2())
	}
	step := e.LoopStep()
	operands := step.AsCall().Args()
	switch {
	case isCallOf(step, operators.LogicalAnd), isCallOf(step, operators.LogicalOr):
		return &quantifier{l, p.plan(operands[1]), isCallOf(step, operators.LogicalOr)}
	case appendedBy(step) != nil:
		return &collector{l, nil, p.plan(appendedBy(step))}
	case isCallOf(step, operators.Conditional) && appendedBy(operands[1]) != nil:
		return &collector{l, p.plan(operands[0]), p.plan(appendedBy(operands[1]))}
	}
	accumulator := p.declare(e.AccuVar())
	return &fold{l, accumulator, initial, p.plan(e.LoopCondition()), p.plan(step), p.plan(e.Result())}
}

// planBinding takes a comprehension that never makes a step.
func (p *planner) planBinding(e ast.ComprehensionExpr) node {
	reader := &bound{p.newLocal(), p.plan(e.AccuInit())}
	p.scope = append(p.scope, declared{e.AccuVar(), reader})
	return &binding{reader.place, p.plan(e.Result())}
}

func (p *planner) declare(name string) (place int) {
	place = p.newLocal()
	p.scope = append(p.scope, declared{name, &local{place}})
	return place
}

// appendedBy gives the x of "accumulator + [x]", or nil.
func appendedBy(step ast.Expr) ast.Expr {
	operands := step.AsCall().Args()
	if !isCallOf(step, operators.Add) || !isAccumulator(operands[0]) || operands[1].AsList().Size() != 1 {
		return nil
	}
	return operands[1].AsList().Elements()[0]
}
