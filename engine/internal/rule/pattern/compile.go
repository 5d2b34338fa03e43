// Package pattern compiles and checks validate.pattern: a picture of what an
// object must look like, with anchors on its keys and operators in its leaves.
package pattern

import (
	"cmp"
	"slices"
	"sort"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/prefetch"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// Pattern is a compiled pattern or a part of one. It holds no position, so
// equal parts of different policies are one Pattern.
type Pattern struct {
	shape             shape
	isPlain           bool
	required          uint8 // of a plain object, how many fields have no anchor
	hasRequiredAnchor bool  // an object has a key in ( ) or ^( )

	keyLengths uint32  // a bit for the length of each key
	anchored   int32   // how many of an object's fields are in the first round
	hole       int32   // for shapeHole
	fields     []field // an object's members in the order checked, or a list's items
	scalar     *scalar
}

type shape uint8

const (
	shapeScalar shape = iota
	shapeObject
	shapeList
	shapeHole
)

type field struct {
	key      string
	pattern  *Pattern
	keyHole  int32 // 0 unless the key has variables
	anchor   cursor.Anchor
	globKey  bool // the key is a wildcard over labels or annotations
	anyValue bool // the pattern is "*", which asks only for presence
}

// Compiler compiles the patterns of one site.
type Compiler struct {
	Site template.Site
	// Holes receives the parts with variables. If it is nil, the pattern came
	// from a variable, and "{{" in it is plain text.
	Holes *template.Holes
}

// position is where in an object a pattern stands, as far as that changes its meaning.
type position uint8

const (
	elsewhere position = iota
	inMetadata
	inLabels
	atLabelValue
)

var shared intern.WeakTable[Pattern]

// Compile compiles a pattern.
func (c Compiler) Compile(n cursor.Node) *Pattern { return c.compile(n, elsewhere) }

func (c Compiler) compile(n cursor.Node, at position) *Pattern {
	if c.Holes == nil || at != elsewhere || template.Varies(n.Value) {
		return c.build(n, at)
	}
	return shared.Get(n.Value, func() (*Pattern, bool) {
		problems := n.Report().Count()
		compiled := c.build(n, at)
		return compiled, n.Report().Count() == problems
	})
}

func (c Compiler) build(n cursor.Node, at position) *Pattern {
	built := c.buildShape(n, at)
	built.notePlain()
	if own := &n.Report().Own; c.Holes != nil {
		prefetch.Add(own, built)
		prefetch.AddSlice(own, built.fields)
		if prefetch.Add(own, built.scalar); built.scalar != nil {
			text, _ := built.scalar.literal.Text()
			prefetch.AddString(own, text)
		}
	}
	return built
}

func (c Compiler) buildShape(n cursor.Node, at position) *Pattern {
	switch n.Value.Kind() {
	case value.Object:
		return c.object(n, at)
	case value.Array:
		list := &Pattern{shape: shapeList}
		for _, item := range n.Items() {
			list.fields = append(list.fields, field{pattern: c.compile(item, elsewhere)})
		}
		return list
	}
	literal, hole := c.leaf(n)
	if hole != 0 {
		return &Pattern{shape: shapeHole, hole: hole}
	}
	if text, _ := literal.Text(); at == atLabelValue && literal.Kind() == value.Bool {
		literal = value.OfString(text) // A label is a string, so an unquoted true can only mean "true".
	}
	return &Pattern{scalar: compileScalar(literal)}
}

// leaf returns a scalar's value, or the number of the hole that will hold it.
func (c Compiler) leaf(n cursor.Node) (literal value.Value, hole int32) {
	if c.Holes == nil {
		return n.Value, 0
	}
	tree := c.Site.CompileTree(n)
	if literal, ok := tree.Constant(); ok {
		return literal, 0
	}
	return value.Value{}, c.Holes.Add(tree)
}

func (c Compiler) object(n cursor.Node, at position) *Pattern {
	members := n.Members()
	sort.SliceStable(members, func(i, j int) bool { return checkOrder(members[i], members[j]) < 0 })
	object := &Pattern{shape: shapeObject, fields: make([]field, len(members))}
	for i, member := range members {
		anchor, key := cursor.ParseAnchor(member.Key())
		f := field{anchor: anchor, anyValue: member.Value.Str() == "*"}
		var literalKey value.Value
		literalKey, f.keyHole = c.leaf(member.Holding(value.OfString(key)))
		f.key = literalKey.Str()
		f.globKey = at == inLabels && (f.keyHole != 0 || wildcard.Has(key))
		f.pattern = c.compile(member, at.below(key))
		checkAnchor(member, anchor)
		if anchor < cursor.Global {
			object.anchored++
		}
		object.fields[i], object.hasRequiredAnchor = f, object.hasRequiredAnchor || f.isRequiredAnchor()
	}
	return object
}

func (at position) below(key string) position {
	switch {
	case at == inLabels:
		return atLabelValue
	case at == inMetadata && (key == "labels" || key == "annotations"):
		return inLabels
	case key == "metadata":
		return inMetadata
	}
	return elsewhere
}

func checkAnchor(member cursor.Node, anchor cursor.Anchor) {
	switch anchor {
	case cursor.AddIfMissing:
		member.Errorf("the anchor +( ) is for mutation, and means nothing in a pattern").
			Suggest("=( ) checks a field only if it is there")
	case cursor.Existence:
		items := member.Value.Items()
		if len(items) == 0 || slices.ContainsFunc(items, func(item value.Value) bool { return item.Kind() != value.Object }) {
			member.Errorf("the anchor ^( ) needs a list of objects, each of which some item must match")
		}
	}
}

// checkOrder is the order in which Kyverno visits an object's keys. It decides
// which path a message names, and whether a skip or a failure is met first:
// local anchors, then whatever holds an anchor in reverse, then the rest.
func checkOrder(a, b cursor.Node) int {
	round := func(n cursor.Node) int {
		switch anchor, _ := cursor.ParseAnchor(n.Key()); {
		case anchor < cursor.Global:
			return 0
		case anchor == cursor.Global || hasAnchors(n.Value):
			return 1
		}
		return 2
	}
	x, y := round(a), round(b)
	if x == 1 && y == 1 {
		return cmp.Compare(b.Key(), a.Key())
	}
	return cmp.Or(cmp.Compare(x, y), cmp.Compare(a.Key(), b.Key()))
}

func hasAnchors(v value.Value) bool {
	for _, member := range v.Members() {
		if anchor, _ := cursor.ParseAnchor(member.Key); anchor <= cursor.Global || hasAnchors(member.Value) {
			return true
		}
	}
	return slices.ContainsFunc(v.Items(), hasAnchors)
}
