package celexpr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// literal is a value that is known when the program is planned.
type literal struct{ datum }

func (l *literal) eval(*Frame) datum { return l.datum }

// fold computes a literal, the name of a type, and a list, a map or a conversion of such.
func (p *planner) fold(e ast.Expr) (ref.Val, bool) {
	switch e.Kind() {
	case ast.LiteralKind:
		return e.AsLiteral(), true
	case ast.IdentKind:
		if p.findLocal(e.AsIdent()) != nil {
			return nil, false
		}
		return environment().cel.CELTypeProvider().FindIdent(strings.TrimPrefix(e.AsIdent(), "."))
	case ast.ListKind:
		items, isConstant := p.foldEach(e.AsList().Elements())
		return types.NewRefValList(adapter, items), isConstant && len(e.AsList().OptionalIndices()) == 0
	case ast.MapKind:
		return p.foldMap(e.AsMap())
	case ast.CallKind:
		return p.foldConversion(e)
	default:
		return nil, false
	}
}

func (p *planner) foldEach(parts []ast.Expr) (folded []ref.Val, isConstant bool) {
	for _, part := range parts {
		v, isConstant := p.fold(part)
		if !isConstant {
			return nil, false
		}
		folded = append(folded, v)
	}
	return folded, true
}

func (p *planner) foldMap(e ast.MapExpr) (ref.Val, bool) {
	members := map[ref.Val]ref.Val{}
	for _, entry := range e.Entries() {
		member := entry.AsMapEntry()
		key, isString := member.Key().AsLiteral().(types.String)
		if !isString || member.IsOptional() {
			return nil, false
		}
		v, isConstant := p.fold(member.Value())
		if !isConstant {
			return nil, false
		}
		members[key] = v
	}
	return types.NewRefValMap(adapter, members), true
}

// foldConversion refuses the expression for one that cannot work, such as int('a').
func (p *planner) foldConversion(e ast.Expr) (ref.Val, bool) {
	name := e.AsCall().FunctionName()
	if !overloads.IsTypeConversionFunction(name) || slices.Contains(buildingFunctions, name) || len(e.AsCall().Args()) != 1 {
		return nil, false
	}
	operand, isConstant := p.fold(e.AsCall().Args()[0])
	if !isConstant {
		return nil, false
	}
	converted := p.libraryFunction(e).call(operand)
	if failure, failed := converted.(*types.Err); failed {
		p.fail(failure.Unwrap())
	}
	return converted, true
}

// constantOf gives JSON wherever that reads back as v.
func constantOf(v ref.Val) datum {
	var heap *value.Arena
	switch v := v.(type) {
	case types.Int:
		return datum{json: heap.Int(int64(v))}
	case traits.Mapper:
		if size, _ := shallowSize(v); size > freeMembers {
			break // cel-go's map finds a key without a search.
		}
		var members []value.Member
		for it := v.Iterator(); it.HasNext() == types.True; {
			key := it.Next()
			member := constantOf(v.Get(key))
			if member.other != nil {
				return datum{other: v}
			}
			members = append(members, value.Member{Key: textOf(key), Value: member.json})
		}
		slices.SortFunc(members, func(a, b value.Member) int { return cmp.Compare(a.Key, b.Key) })
		return datum{json: value.OfMembers(members)}
	case traits.Lister:
		var items []value.Value
		for it := v.Iterator(); it.HasNext() == types.True; {
			item := constantOf(it.Next())
			if item.other != nil {
				return datum{other: v}
			}
			items = append(items, item.json)
		}
		return datum{json: value.OfItems(items)}
	}
	return unbox(v)
}

// element is an item of a list literal, or a value in a map literal. An optional one, as in [?a], may be left out.
type element struct {
	node
	isOptional bool
}

// evalIn gives no value for an element that is left out. The key is nil in a list.
func (e element) evalIn(f *Frame, key ref.Val) datum {
	d := e.eval(f)
	if !e.isOptional || d.isError() {
		return d
	}
	switch content, isOptional := d.content(); {
	case isOptional:
		return content
	case key == nil:
		return ofError(fmt.Errorf("cannot initialize optional list element from non-optional value %s", quoted(f.box(d))))
	}
	return ofError(fmt.Errorf("cannot initialize optional entry '%s' from non-optional value %s", quoted(key), quoted(f.box(d))))
}

// quoted writes a value for an error, or only its type if it may be long.
func quoted(v ref.Val) string {
	const short = 200
	if _, isText := v.(types.String); !types.IsPrimitiveType(v) || (isText && len(textOf(v)) > short) || v.Type() == types.BytesType {
		return "of type " + v.Type().TypeName()
	}
	return fmt.Sprint(v)
}

type listLiteral []element

func (p *planner) planList(e ast.ListExpr) node {
	elements := make(listLiteral, e.Size())
	for i, item := range e.Elements() {
		elements[i].node = p.plan(item)
	}
	for _, i := range e.OptionalIndices() {
		elements[i].isOptional = true
	}
	return elements
}

func (l listLiteral) eval(f *Frame) datum {
	start := len(f.pending)
	for _, e := range l {
		switch item := e.evalIn(f, nil); {
		case item.isError():
			f.dropPending(start)
			return item
		case item.exists():
			f.pending = append(f.pending, item)
		}
	}
	return f.listOfPending(start)
}

// listOfPending ends a list that was collected on the frame from start on. One that holds lists is cel-go's
// own, whose depth and size the meter checks as it walks.
func (f *Frame) listOfPending(start int) (built datum) {
	pending := f.pending[start:]
	if slices.ContainsFunc(pending, func(d datum) bool { return d.other != nil || d.is(value.Array) }) {
		items := make([]ref.Val, len(pending))
		for i, item := range pending {
			items[i] = f.box(item)
		}
		built.other = types.NewRefValList(adapter, items)
	} else {
		items := f.roomFor(len(pending) * itemBytes).Items(len(pending))
		for i, item := range pending {
			items[i] = item.json
		}
		built.json = value.OfItems(items)
	}
	f.dropPending(start)
	return built
}

func (f *Frame) dropPending(start int) {
	clear(f.pending[start:])
	f.pending = f.pending[:start]
}

type mapLiteral []mapEntry

type mapEntry struct {
	key   node
	value element
}

func (p *planner) planMap(e ast.MapExpr) node {
	entries := make(mapLiteral, e.Size())
	for i, entry := range e.Entries() {
		member := entry.AsMapEntry()
		entries[i] = mapEntry{p.plan(member.Key()), element{p.plan(member.Value()), member.IsOptional()}}
	}
	return entries
}

func (m mapLiteral) eval(f *Frame) datum {
	members, failure := m.members(f)
	if failure.exists() {
		return failure
	}
	return datum{other: types.NewRefValMap(adapter, members)}
}

func (m mapLiteral) members(f *Frame) (members map[ref.Val]ref.Val, failure datum) {
	members = make(map[ref.Val]ref.Val, len(m))
	for _, entry := range m {
		computed := entry.key.eval(f)
		if computed.isError() {
			return nil, computed
		}
		key := f.box(computed)
		switch member := entry.value.evalIn(f, key); {
		case member.isError():
			return nil, member
		case member.exists():
			members[key] = f.box(member)
		default:
			delete(members, key)
		}
	}
	return members, datum{}
}

// messageLiteral makes one of protobuf's well-known types, as in google.protobuf.Duration{seconds: 1}.
type messageLiteral struct {
	typeName string
	fields   mapLiteral
}

func (p *planner) planMessage(e ast.StructExpr) node {
	m := &messageLiteral{typeName: e.TypeName()}
	for _, entry := range e.Fields() {
		field := entry.AsStructField()
		m.fields = append(m.fields, mapEntry{&literal{ofString(field.Name())}, element{p.plan(field.Value()), field.IsOptional()}})
	}
	return m
}

func (m *messageLiteral) eval(f *Frame) datum {
	members, failure := m.fields.members(f)
	if failure.exists() {
		return failure
	}
	fields := make(map[string]ref.Val, len(members))
	for name, member := range members {
		fields[textOf(name)] = member
	}
	return unbox(environment().cel.CELTypeProvider().NewValue(m.typeName, fields))
}
