package celexpr

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
	"github.com/stile-policy/stile/engine/internal/limit/regexcost"
)

// cel-go's cost tracker watches every step, which makes an expression several
// times slower. Only two things can make one run long: a loop, and a function
// of a large value. So the range of each loop and the operands of such
// functions are charged for, once and in advance, by their size.

const (
	meterFunction = "@meter"
	// stepsPerNode is what one node of a loop's body costs, in the meter's steps.
	stepsPerNode  = 8
	maxBuiltBytes = budget.MaxRuleBytes
	itemBytes     = 16
	mapBytes      = 400
)

// charge is the price of an operand.
type charge struct {
	// steps is for each step of reading it whole.
	steps            int
	squared, isBuilt bool
	// isPattern is set for a regular expression that is compiled at each call.
	isPattern bool
	// matches is set for a text in which every match of a literal pattern is found.
	matches *regexcost.Counter
}

// meters are the charges of an expression's calls to meterFunction, by their ids.
type meters map[int64]charge

// regexFunctions take a text and then a pattern.
var regexFunctions = []string{"matches", "find", "findAll", "regex.extract", "regex.extractAll", "regex.replace"}

// everyMatchFunctions are those of regexFunctions that search again after a match.
var everyMatchFunctions = []string{"findAll", "regex.extractAll", "regex.replace"}

// cheapFunctions take the same time whatever they are given.
var cheapFunctions = []string{
	operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.Conditional, operators.NotStrictlyFalse, operators.Negate,
	operators.OptSelect, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo,
	"dyn", "type", "or", "orValue", "hasValue", "value", "optional.of", "optional.ofNonZeroValue", "first", "last",
}

func addMeters(tree *ast.AST) meters {
	m, factory, id := meters{}, ast.NewExprFactory(), ast.MaxID(tree)
	metered := func(e ast.Expr, c charge) ast.Expr {
		id++
		m[id] = c
		return factory.NewCall(id, meterFunction, e)
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.MapKind {
			entries := slices.Clone(e.AsMap().Entries())
			for i, entry := range entries {
				if member := entry.AsMapEntry(); !isLiteral(member.Key()) {
					entries[i] = factory.NewMapEntry(entry.ID(), metered(member.Key(), charge{steps: 1}), member.Value(), member.IsOptional())
				}
			}
			e.SetKindCase(factory.NewMap(e.ID(), entries))
		}
		if e.Kind() != ast.CallKind || slices.Contains(cheapFunctions, e.AsCall().FunctionName()) {
			return
		}
		call, operands := e.AsCall(), slices.Clone(operandsOf(e.AsCall()))
		if c, ok := operandCharge(call.FunctionName(), operands); ok {
			for i, operand := range operands {
				isIndexed := i == 0 && (call.FunctionName() == operators.Index || call.FunctionName() == operators.OptIndex)
				if c.matches = nil; i == 0 && slices.Contains(everyMatchFunctions, call.FunctionName()) && isLiteral(operands[1]) {
					c.matches = matchCounter(textOf(operands[1].AsLiteral()))
				}
				if c.isPattern = i == 1 && slices.Contains(regexFunctions, call.FunctionName()); !isLiteral(operand) && !isAccumulator(operand) && !isIndexed {
					operands[i] = metered(operand, c)
				}
			}
		}
		if call.IsMemberFunction() {
			e.SetKindCase(factory.NewMemberCall(e.ID(), call.FunctionName(), operands[0], operands[1:]...))
		} else {
			e.SetKindCase(factory.NewCall(e.ID(), call.FunctionName(), operands...))
		}
	}))
	return m
}

func isAccumulator(e ast.Expr) bool {
	return e.Kind() == ast.IdentKind && strings.HasPrefix(e.AsIdent(), "@")
}

func isLiteral(e ast.Expr) bool {
	return e.Kind() == ast.LiteralKind || e.Kind() == ast.ListKind && !slices.ContainsFunc(e.AsList().Elements(), func(item ast.Expr) bool { return !isLiteral(item) })
}

// weightOf is the cost of running e once, and the memory that its literals take each time.
func weightOf(e ast.Expr) (nodes, bytes int) {
	ast.PostOrderVisit(e, ast.NewExprVisitor(func(part ast.Expr) {
		switch nodes++; part.Kind() {
		case ast.LiteralKind:
			text, _ := part.AsLiteral().(types.String)
			nodes += len(text) / 16
		case ast.ListKind:
			bytes += itemBytes * (4 + part.AsList().Size())
		case ast.MapKind:
			bytes += mapBytes + 4*itemBytes*part.AsMap().Size()
		default:
		}
	}))
	return nodes, bytes
}

// loopCharge is the price of each element of a loop.
type loopCharge struct{ steps, keptBytes int }

func chargeOf(loop ast.ComprehensionExpr) loopCharge {
	nodes, bytes := weightOf(loop.LoopStep())
	if loop.AccuInit().Kind() == ast.LiteralKind {
		bytes = 0 // all and exists keep nothing.
	}
	return loopCharge{stepsPerNode * (nodes + 2), bytes}
}

func operandCharge(function string, operands []ast.Expr) (c charge, ok bool) {
	literalNodes := 0
	for _, operand := range operands {
		if isLiteral(operand) {
			nodes, _ := weightOf(operand)
			literalNodes += nodes
		}
	}
	if slices.Contains(regexFunctions, function) {
		const stepsPerWord = 64 // A regular expression is far slower than a comparison.
		size := regexSize(textOf(operands[1].AsLiteral()))
		return charge{steps: stepsPerWord * max(literalNodes, size/8, 1), squared: !slices.ContainsFunc(operands[:2], isLiteral)}, true
	}
	switch function {
	case operators.Index, operators.OptIndex:
		return charge{steps: 1}, true // A key is hashed, or quoted in an error.
	case operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals, "startsWith", "endsWith":
		return charge{steps: 1}, literalNodes == 0 // A comparison with a literal ends with the literal.
	case operators.In:
		return charge{steps: stepsPerNode}, true
	case "size":
		return charge{}, true
	case operators.Add:
		return charge{isBuilt: true}, !isAccumulator(operands[0])
	case "distinct", "sets.contains", "sets.equivalent", "sets.intersects":
		return charge{steps: stepsPerNode * max(literalNodes, 1), squared: literalNodes == 0}, true
	}
	return charge{steps: stepsPerNode}, true
}

// buildingFunctions can give more than they are given, or a copy of it.
var buildingFunctions = []string{
	"replace", "join", "format", "split", "flatten", "lists.range", "lowerAscii", "upperAscii", "reverse", "sort", "slice", "string", "bytes",
	"strings.quote", "base64.encode", "base64.decode", "regex.replace", "regex.extractAll", "jsonpatch.escapeKey", "substring",
}

// metered charges for the value of a node.
type metered struct {
	inner node
	charge
}

func (m *metered) eval(f *Frame) datum {
	const short = 64 // The loop that it is in has paid for a string of this size.
	d := m.inner.eval(f)
	size, bytes := d.shallowSize()
	if size == 0 || (d.is(value.String) && size <= short && !m.squared && !m.isPattern) {
		return d
	}
	switch {
	case m.isBuilt:
		f.build(bytes)
	case m.isPattern:
		instructions := min(regexSize(d.json.Str()), 1<<24)
		f.meter.Spend(instructions * (stepsPerNode + instructions/16))
	case m.steps == 0:
		f.meter.Scan(len(d.json.Str()))
	case m.squared:
		words := min(f.weighDatum(d), 1<<24)
		f.meter.Spend(words * words)
	default:
		f.meter.Spend(f.weighDatum(d) * (m.steps - 1))
	}
	if m.matches != nil {
		f.build(itemBytes * m.matches.AtMost(f.meter, d.json.Str()))
	}
	if err := f.meter.Err(); err != nil {
		return ofError(err)
	}
	return d
}

// shallowSize is 0 for what cannot be large.
func (d datum) shallowSize() (size, bytes int) {
	switch other := d.other.(type) {
	case nil:
		if d.json.Kind() == value.String {
			return len(d.json.Str()), len(d.json.Str())
		}
		return d.json.Len(), d.json.Len() * itemBytes
	case optional:
		return 1, itemBytes
	case ref.Val:
		return shallowSize(other)
	}
	return 0, 0
}

func (f *Frame) weighDatum(d datum) (steps int) {
	if boxed, isBoxed := d.other.(ref.Val); isBoxed {
		return f.weigh(boxed, 0)
	}
	return f.weighJSON(d.json)
}

// weighJSON charges for a list item by item, since a joined one can hold a large object many times over.
func (f *Frame) weighJSON(v value.Value) (steps int) {
	if v.Kind() != value.Array {
		steps = 1 + value.Weight(v, maxBuiltBytes)/itemBytes
		f.meter.Spend(steps)
		return steps
	}
	for _, item := range v.Items() {
		more := 1 + value.Weight(item, maxBuiltBytes)/itemBytes
		steps += more
		if !f.meter.Spend(more) {
			break
		}
	}
	return steps + 1
}

func textOf(v ref.Val) string {
	text, _ := v.(types.String)
	return string(text)
}

// shallowSize is 0 for what cannot be large.
func shallowSize(v ref.Val) (size, bytes int) {
	switch v := v.(type) {
	case types.Bool, types.Int:
	case types.String:
		return len(v), len(v)
	case types.Bytes:
		return len(v), len(v)
	case *list:
		size = v.value.Len()
	case *object:
		size = v.value.Len()
	case *types.Optional:
		size = 1
	case traits.Sizer:
		n, _ := v.Size().(types.Int)
		size = int(n)
	}
	return size, size * itemBytes
}

// weigh charges for reading v whole, and returns the steps. A list can hold
// another many times over, so the walk itself is on the meter.
func (f *Frame) weigh(v ref.Val, depth int) (steps int) {
	switch v := v.(type) {
	case *list:
		return f.weighJSON(v.value)
	case *object:
		return f.weighJSON(v.value)
	case *types.Optional:
		if v.HasValue() {
			return f.weigh(v.GetValue(), depth)
		}
	case traits.Iterable:
		mapper, isMap := v.(traits.Mapper)
		for it := v.Iterator(); it.HasNext() == types.True && f.meter.Spend(stepsPerNode+depth); {
			item := it.Next()
			if steps += f.weigh(item, depth+1); isMap {
				steps += f.weigh(mapper.Get(item), depth+1)
			}
		}
		return steps + 1
	default:
		_, bytes := shallowSize(v)
		steps = bytes / itemBytes
	}
	f.meter.Spend(steps + 1)
	return steps + 1
}

// build counts memory that CEL takes from the heap, which the arena does not see.
func (f *Frame) build(bytes int) {
	f.builtBytes += bytes
	f.meter.Hold(f.builtBytes, bytes)
}
