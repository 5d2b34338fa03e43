// Package mutate compiles and applies the two kinds of patch. Both work by
// copy on write: a change copies only the nodes between it and the root, and a
// patch that changes nothing returns the very same object.
package mutate

import (
	"slices"
	"sort"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/prefetch"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/jsonpatch"
	"github.com/stile-policy/stile/engine/internal/rule/pattern"
)

// Patch is a compiled patchStrategicMerge or patchesJson6902.
type Patch struct {
	merge      *node
	holes      template.Holes
	operations *template.Tree
}

// node is a part of a strategic merge patch. One without anchors is plain data.
type node struct {
	data value.Value
	hole int32 // if not 0, the data has variables and is in this hole

	anchors anchorSet // those at or below the node
	fields  []field   // an object's members, conditions first
	items   []*node   // a list's items that have anchors; data holds the others
	delete  bool      // $patch: delete
	replace bool      // $patch: replace
}

type field struct {
	key       string
	keyHole   int32
	anchor    cursor.Anchor
	node      *node            // what to merge, unless the field is only a condition
	condition *pattern.Pattern // nil if the key need only be there
}

type anchorSet uint8

func (s anchorSet) has(anchor cursor.Anchor) bool { return s&(1<<anchor) != 0 }

func anchorsIn(v value.Value) (set anchorSet) {
	for _, member := range v.Members() {
		if anchor, _ := cursor.ParseAnchor(member.Key); anchor != cursor.NoAnchor {
			set |= 1 << anchor
		}
		set |= anchorsIn(member.Value)
	}
	for _, item := range v.Items() {
		set |= anchorsIn(item)
	}
	return set
}

// CompileMerge compiles a patchStrategicMerge. subject is the variable that
// holds the object to be patched.
func CompileMerge(n cursor.Node, subject string) *Patch {
	if n.Value.Kind() != value.Object && !template.HasVariables(n.Value.Str()) {
		n.ValueErrorf("%s must be an object", n.Name())
	}
	checkDirectives(n)
	patch := new(Patch)
	patch.merge = compiler{template.Site{Root: n, Subject: subject}, &patch.holes}.compile(n)
	prefetch.Add(&n.Report().Own, patch)
	return patch
}

// CompileOperations compiles a patchesJson6902.
func CompileOperations(n cursor.Node) *Patch {
	tree, shape, isVariable := template.CompileYAML(n)
	checkOperations(n, shape, isVariable)
	return &Patch{operations: &tree}
}

// CompileOperationList compiles operations that are a list, not text.
func CompileOperationList(n cursor.Node) *Patch {
	checkOperations(n, n.Value, template.HasVariables)
	return &Patch{operations: new(template.CompileTree(n))}
}

func checkOperations(n cursor.Node, shape value.Value, isVariable func(string) bool) {
	if shape.Exists() && shape.Kind() != value.Array && !isVariable(shape.Str()) {
		n.ValueErrorf("%s must hold a list of operations", n.Name()).Suggest(`start each operation with "- "`)
	}
	for i, operation := range shape.Items() {
		if isVariable(operation.Str()) || isVariable(operation.Get("op").Str()) {
			continue
		}
		if err := jsonpatch.Check(operation); err != nil {
			n.ValueErrorf("operation %d of %s: %v", i+1, n.Name(), err)
		}
	}
}

type compiler struct {
	site  template.Site
	holes *template.Holes
}

var shared intern.WeakTable[node]

func (c compiler) compile(n cursor.Node) *node {
	if template.Varies(n.Value) {
		return c.build(n)
	}
	return shared.Get(n.Value, func() (*node, bool) {
		problems := n.Report().Count()
		compiled := c.build(n)
		return compiled, n.Report().Count() == problems
	})
}

func (c compiler) build(n cursor.Node) *node {
	compiled := &node{anchors: anchorsIn(n.Value)}
	switch {
	case compiled.anchors == 0:
		compiled.data, compiled.hole = c.data(n)
	case n.Value.Kind() == value.Object:
		c.object(n, compiled)
	default:
		var plain []value.Value
		for _, item := range n.Items() {
			if anchorsIn(item.Value) == 0 {
				plain = append(plain, item.Value)
			} else {
				compiled.items = append(compiled.items, c.compile(item))
			}
		}
		if plain != nil {
			compiled.data, compiled.hole = c.data(n.Holding(value.OfItems(plain)))
		}
	}
	own := &n.Report().Own
	prefetch.Add(own, compiled)
	prefetch.AddSlice(own, compiled.fields)
	addData(own, compiled.data)
	return compiled
}

// addData leaves out strings, which are mostly shared.
func addData(own *prefetch.Lines, data value.Value) {
	prefetch.AddSlice(own, data.Members())
	for _, member := range data.Members() {
		addData(own, member.Value)
	}
	if text, _ := data.Text(); data.Kind() == value.Number {
		prefetch.AddString(own, text)
	}
}

// data returns a value, or the number of the hole that will hold it.
func (c compiler) data(n cursor.Node) (constant value.Value, hole int32) {
	tree := c.site.CompileTree(n)
	if constant, ok := tree.Constant(); ok {
		return constant, 0
	}
	return value.Value{}, c.holes.Add(tree)
}

func (c compiler) object(n cursor.Node, object *node) {
	for _, member := range n.Members() {
		if member.Key() == directiveKey {
			object.delete, object.replace = member.Value.Str() == "delete", member.Value.Str() == "replace"
			continue
		}
		anchor, key := cursor.ParseAnchor(member.Key())
		constantKey, keyHole := c.data(member.Holding(value.OfString(key)))
		f := field{key: constantKey.Str(), keyHole: keyHole, anchor: anchor}
		switch {
		case anchor == cursor.Equality || anchor == cursor.Negation || anchor == cursor.Existence:
			member.Errorf("the anchor in %q is for validation, and means nothing in a patch", member.Key()).
				Suggest("a patch can use ( ), <( ) and +( )")
		case f.isCondition() && !anchorsIn(member.Value).has(cursor.AddIfMissing):
			f.condition = pattern.Compiler{Site: c.site, Holes: c.holes}.Compile(member.Holding(asText(member.Value)))
		default:
			f.node = c.compile(member)
		}
		object.fields = append(object.fields, f)
	}
	rank := map[cursor.Anchor]int{cursor.Global: -2, cursor.Conditional: -1}
	sort.SliceStable(object.fields, func(i, j int) bool { return rank[object.fields[i].anchor] < rank[object.fields[j].anchor] })
	object.fields = slices.Clone(object.fields)
}

func (f *field) isCondition() bool {
	return f.anchor == cursor.Conditional || f.anchor == cursor.Global
}

// asText turns a scalar into a string. Kyverno compares the scalar of a patch's
// condition as text, so (privileged): true also holds for "true".
func asText(v value.Value) value.Value {
	if text, ok := v.Text(); ok {
		return value.OfString(text)
	}
	return v
}

func checkDirectives(n cursor.Node) {
	switch n.Value.Kind() {
	case value.Array:
		for _, item := range n.Items() {
			checkDirectives(item)
		}
	case value.Object:
		for _, member := range n.Members() {
			if member.Key() == directiveKey && !template.Varies(member.Value) {
				member.OneOf("merge", "replace", "delete")
			} else if isUnsupportedDirective(member.Key()) {
				member.Refuse("the directive " + member.Key())
			}
			checkDirectives(member)
		}
	}
}
