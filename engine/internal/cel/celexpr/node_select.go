package celexpr

import (
	"errors"
	"fmt"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// selection is a chain such as a.b.?c[d], or has() of one. Most of a policy's work is here.
type selection struct {
	// operand is nil if the chain starts at the local in place, which spares a call.
	operand node
	place   int
	first   *qualifier
	// otherwise is the argument of an orValue that follows the chain, or nil.
	otherwise node
	// isBegun is set if the operand is the chain's first link, and not its start. isTest is set for has().
	isBegun, isTest bool
}

func newSelection(operand node, first *qualifier) *selection {
	s := &selection{operand: operand, first: first}
	if start, isLocal := operand.(*local); isLocal {
		s.operand, s.place = nil, start.place
	}
	for q := first; q != nil; q = q.next {
		s.isTest = q.isTest
	}
	return s
}

// qualifier is one link of a selection.
type qualifier struct {
	name string
	// key is set in place of name, for a key that is computed or is no string.
	key  node
	next *qualifier
	// From an optional link on, a missing key gives optional.none(). A test is the last link of has().
	isOptional, isTest bool
}

// planSelection plans e with some qualifiers after it. As in cel-go, they carry on each branch of a
// conditional, and only the start of a chain may be an optional.
func (p *planner) planSelection(e ast.Expr, next *qualifier) node {
	call := e.AsCall()
	switch {
	case e.Kind() == ast.SelectKind:
		field := e.AsSelect()
		return p.planSelection(field.Operand(), &qualifier{name: field.FieldName(), next: next, isTest: field.IsTestOnly()})
	case isCallOf(e, operators.Index):
		return p.planSelection(call.Args()[0], p.planKey(call.Args()[1], false, next))
	case isCallOf(e, operators.OptIndex), isCallOf(e, operators.OptSelect):
		return p.planSelection(call.Args()[0], p.planKey(call.Args()[1], true, next))
	case isCallOf(e, operators.Conditional):
		return &conditional{p.plan(call.Args()[0]), p.planSelection(call.Args()[1], next), p.planSelection(call.Args()[2], next)}
	case next == nil:
		return p.plan(e)
	case e.AsIdent() == "variables" && p.findLocal("variables") == nil && next.key == nil && !next.isOptional && !next.isTest:
		if next.next == nil {
			return &variable{next.name}
		}
		s := newSelection(&variable{next.name}, next.next)
		s.isBegun = true
		return s
	}
	return newSelection(p.plan(e), next)
}

// variable is variables.name.
type variable struct{ name string }

func (v *variable) eval(f *Frame) datum {
	if found := f.variables.find(v.name); found.exists() {
		return found
	}
	return datum{value.OfString(v.name), missingKey{}}
}

func (p *planner) planKey(e ast.Expr, isOptional bool, next *qualifier) *qualifier {
	q := &qualifier{key: p.plan(e), next: next, isOptional: isOptional}
	switch constant, isConstant := q.key.(*literal); {
	case isConstant && constant.is(value.String):
		q.name, q.key = constant.json.Str(), nil
	case isConstant && !isKey(constant.datum):
		p.fail(errInvalidKey)
	}
	return q
}

var errInvalidKey = errors.New("invalid qualifier type: a key is a string, a number or a bool")

func isKey(d datum) bool {
	switch d.other.(type) {
	case nil:
		return !d.json.IsNil() && !d.json.IsContainer()
	case types.Int, types.Uint, types.Double:
		return true
	}
	return false
}

func (s *selection) eval(f *Frame) datum {
	var d datum
	if s.operand == nil {
		d = f.locals[s.place]
	} else {
		d = s.operand.eval(f)
	}
	// Most chains are only fields of small objects.
	q, isOptional := s.first, false
	for ; q != nil && q.key == nil && d.is(value.Object) && d.json.Len() <= freeMembers; q = q.next {
		isOptional = isOptional || q.isOptional
		d.json = d.json.Get(q.name)
		if !d.json.Exists() && !isOptional && !q.isTest {
			return datum{value.OfString(q.name), missingKey{}}
		}
	}
	if q != nil && d.exists() {
		d, isOptional = s.evalRest(f, d, q, isOptional)
		if d.isError() {
			return d
		}
	}
	switch {
	case s.isTest:
		return ofBool(d.exists())
	case isOptional && s.otherwise == nil:
		return f.optionalOf(d)
	case !d.exists():
		return s.otherwise.eval(f)
	case !isOptional && s.otherwise != nil && d.other != nil:
		return f.orValue(d, s.otherwise)
	}
	return d
}

// evalRest takes the chain on from q, on any values.
func (s *selection) evalRest(f *Frame, d datum, q *qualifier, isOptional bool) (datum, bool) {
	if content, ok := d.content(); ok && q == s.first && !s.isBegun {
		d, isOptional = content, true
	}
	for ; q != nil && d.exists() && !d.isError(); q = q.next {
		isOptional = isOptional || q.isOptional
		d = q.apply(f, d, isOptional || q.isTest)
	}
	return d, isOptional
}

// apply looks the key up in any value. It gives no value for one that is missing and may be.
func (q *qualifier) apply(f *Frame, from datum, mayBeMissing bool) datum {
	key := ofString(q.name)
	if q.key != nil {
		key = q.key.eval(f)
		if key.isError() {
			return key
		}
		if !isKey(key) {
			return ofError(errInvalidKey)
		}
	}
	found := f.find(from, key, mayBeMissing)
	switch {
	case found.exists() || mayBeMissing:
		return found
	case key.is(value.String):
		return datum{key.json, missingKey{}}
	}
	if _, isList := f.box(from).(traits.Lister); isList {
		return ofError(fmt.Errorf("index out of bounds: %v", f.box(key)))
	}
	return ofError(fmt.Errorf("no such key: %v", f.box(key)))
}

// find gives no value for a missing key.
func (f *Frame) find(from, key datum, mayBeMissing bool) datum {
	if all, isVariables := from.other.(*variables); isVariables {
		return all.find(key.json.Str())
	}
	if from.is(value.Object) && key.is(value.String) {
		return f.member(from.json, key.json.Str())
	}
	if i, isInt := key.int(); isInt && from.is(value.Array) {
		if i < 0 || i >= int64(from.json.Len()) {
			return datum{}
		}
		return datum{json: from.json.Items()[i]}
	}
	return findBoxed(f.box(from), f.box(key), mayBeMissing)
}

// freeMembers is the size of an object that a search for a key is not charged for.
const freeMembers = 48

func (f *Frame) member(object value.Value, name string) datum {
	if size := object.Len(); size > freeMembers && !f.meter.Spend(size/4) {
		return ofError(f.meter.Err())
	}
	return datum{json: object.Get(name)}
}

func findBoxed(from, key ref.Val, mayBeMissing bool) datum {
	switch from := from.(type) {
	case traits.Mapper:
		if member, found := from.Find(key); found || types.IsError(member) {
			return unbox(member)
		}
	case traits.Lister:
		i, err := types.IndexOrError(key)
		if err != nil {
			return ofError(err)
		}
		if size, _ := from.Size().(types.Int); i >= 0 && types.Int(i) < size {
			return unbox(from.Get(key))
		}
	case traits.Indexer:
		if tester, canTest := from.(traits.FieldTester); canTest && mayBeMissing {
			if isSet := tester.IsSet(key); isSet == types.False {
				return datum{}
			} else if types.IsError(isSet) {
				return unbox(isSet)
			}
		}
		return unbox(from.Get(key))
	}
	return datum{}
}
