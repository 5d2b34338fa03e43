package celexpr

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// Tenants' policies often differ only in the constants that they compare with.
// Such expressions share one program, which reads the constants from the frame.
// It then stays in the processor's cache, however many tenants take turns.

// shape is what expressions have in common, if they differ only in their constants.
type shape struct {
	cursor.Part
	once    sync.Once
	program plan
	err     error
}

// shapes never forgets one that is in use, since policies are charged for a shape as if it were shared.
var shapes intern.Registry[shape]

// comparisons are planned alike, whatever their literal operands are.
var comparisons = []string{
	operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals,
	"orValue", "startsWith", "endsWith",
}

// constantSlots number the literals that an expression's shape leaves open, by their ids.
type constantSlots map[int64]int

// link gives x its program. The first expression of a shape keeps its constants in place, which is faster for one alone.
func (x *Expression) link(tree *ast.AST, programBytes int) (err error) {
	slots, constants := findConstants(tree)
	digest := slots.shapeOf(tree)
	common, isFirst := shapes.Get(digest, &shape{Part: cursor.Part{Key: [16]byte(digest[:]), Bytes: programBytes}})
	x.shape = common
	if isFirst && constants != nil {
		x.program, err = newPlanner(tree, nil).planAll()
		return err
	}
	common.once.Do(func() { common.program, common.err = newPlanner(tree, slots).planAll() })
	x.program, x.constants = common.program, constants
	return common.err
}

func findConstants(tree *ast.AST) (slots constantSlots, constants []datum) {
	slots = constantSlots{}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.CallKind || !slices.Contains(comparisons, e.AsCall().FunctionName()) {
			return
		}
		for _, operand := range e.AsCall().Args() {
			if operand.Kind() == ast.LiteralKind {
				slots[operand.ID()], constants = len(constants), append(constants, constantOf(operand.AsLiteral()))
			}
		}
	}))
	return slots, slices.Clip(constants)
}

// shapeOf digests all of a tree but its open constants. Each node follows its children, and says how many it has.
func (slots constantSlots) shapeOf(tree *ast.AST) [sha256.Size]byte {
	var text []byte
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		text = fmt.Appendf(text, "\n%d ", e.Kind())
		switch e.Kind() {
		case ast.LiteralKind:
			if _, isOpen := slots[e.ID()]; isOpen {
				weight, _ := weightOf(e) // The meter's charges are part of the program.
				text = fmt.Appendf(text, "open %T %d", e.AsLiteral(), weight)
			} else {
				text = fmt.Appendf(text, "%T %#v", e.AsLiteral(), e.AsLiteral().Value())
			}
		case ast.IdentKind:
			text = fmt.Appendf(text, "%q", e.AsIdent())
		case ast.SelectKind:
			text = fmt.Appendf(text, "%q %t", e.AsSelect().FieldName(), e.AsSelect().IsTestOnly())
		case ast.CallKind:
			text = fmt.Appendf(text, "%q %t %d", e.AsCall().FunctionName(), e.AsCall().IsMemberFunction(), len(e.AsCall().Args()))
		case ast.ListKind:
			text = fmt.Appendf(text, "%d %d", e.AsList().Size(), e.AsList().OptionalIndices())
		case ast.MapKind:
			for _, entry := range e.AsMap().Entries() {
				text = fmt.Appendf(text, "%t ", entry.AsMapEntry().IsOptional())
			}
		case ast.ComprehensionKind:
			loop := e.AsComprehension()
			text = fmt.Appendf(text, "%q %q %q", loop.IterVar(), loop.IterVar2(), loop.AccuVar())
		case ast.StructKind:
			text = fmt.Appendf(text, "%q", e.AsStruct().TypeName())
			for _, entry := range e.AsStruct().Fields() {
				text = fmt.Appendf(text, " %q %t", entry.AsStructField().Name(), entry.AsStructField().IsOptional())
			}
		default:
		}
	}))
	return sha256.Sum256(text)
}

// constant is one of the running expression's.
type constant struct{ slot int }

func (c *constant) eval(f *Frame) datum { return f.constants[c.slot] }
