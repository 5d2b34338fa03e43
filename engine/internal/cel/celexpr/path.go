package celexpr

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// Most of a policy's work is a.b.c, a.?b.c and has(a.b.c). Such a path is walked
// on the engine's values in one step. Whatever is irregular about one, such as
// a missing key, is left to cel-go's own plan of it, so no outcome changes.

const pathFunction = "@path"

type path struct {
	root string
	keys []string
	// firstOptional is the index of the first key with a "?", or else len(keys).
	firstOptional int
	isTest        bool
	general       interpreter.InterpretableV2
}

// paths are an expression's calls to pathFunction, by their ids.
type paths map[int64]path

func findPaths(tree *ast.AST) paths {
	found, factory, id := paths{}, ast.NewExprFactory(), ast.MaxID(tree)
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		var operand ast.Expr
		var key string
		isOptional := e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.OptSelect
		switch {
		case isOptional:
			operand, key = e.AsCall().Args()[0], textOf(e.AsCall().Args()[1].AsLiteral())
		case e.Kind() == ast.SelectKind:
			operand, key = e.AsSelect().Operand(), e.AsSelect().FieldName()
		default:
			return
		}
		p, extends := found[operand.ID()]
		if extends {
			operand = operand.AsCall().Args()[0]
		} else if p.root = operand.AsIdent(); p.root == "" || p.root == "variables" || strings.Contains(p.root, ".") {
			return
		}
		if p.firstOptional == len(p.keys) && !isOptional {
			p.firstOptional++
		}
		p.keys, p.isTest = append(slices.Clip(p.keys), key), e.AsSelect().IsTestOnly()
		id++
		general := factory.NewSelect(id, operand, key)
		if p.isTest {
			general = factory.NewPresenceTest(id, operand, key)
		} else if isOptional {
			general = factory.NewCall(id, operators.OptSelect, operand, e.AsCall().Args()[1])
		}
		found[e.ID()] = p
		e.SetKindCase(factory.NewCall(e.ID(), pathFunction, general))
	}))
	return found
}

func (found paths) decorate(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if call, isCall := step.(interpreter.InterpretableCall); isCall && call.Function() == pathFunction {
		p := found[call.ID()]
		p.general = call.Args()[0]
		return &p, nil
	}
	return step, nil
}

func (p *path) ID() int64                             { return p.general.ID() }
func (p *path) Eval(a interpreter.Activation) ref.Val { return p.Exec(interpreter.AsFrame(a)) }

func (p *path) Exec(execution *interpreter.ExecutionFrame) ref.Val {
	isOptional := p.firstOptional < len(p.keys)
	switch v, start := p.walk(execution); {
	case start == nil || p.isTest && isOptional:
		return p.general.Exec(execution)
	case p.isTest:
		return types.Bool(v.Exists())
	case !isOptional:
		return start.wrap(v)
	case v.Exists():
		return types.OptionalOf(start.wrap(v))
	}
	return types.OptionalNone
}

// walk also gives the object at which it started, or nil if the path is irregular.
func (p *path) walk(execution *interpreter.ExecutionFrame) (value.Value, *object) {
	root, _ := execution.ResolveName(p.root)
	start, isObject := root.(*object)
	if !isObject {
		return value.Value{}, nil
	}
	v := start.value
	for i, key := range p.keys {
		if v.Kind() != value.Object || v.Len() > freeMembers {
			return v, nil
		}
		if v = v.Get(key); !v.Exists() && (i >= p.firstOptional || p.isTest && i == len(p.keys)-1) {
			break
		} else if !v.Exists() {
			return v, nil
		}
	}
	return v, start
}
