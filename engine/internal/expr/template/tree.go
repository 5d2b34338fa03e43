package template

import (
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// Tree is a compiled JSON value with variables in its strings and keys. The
// parts without variables are built once.
type Tree struct {
	constant value.Value // the whole value if there is no variable; else an empty container
	text     *Text
	typing   typing
	branches []branch
}

type branch struct {
	key  *Text // nil in a list
	tree Tree
}

// typing says what type a string with variables ends up with.
type typing uint8

const (
	keepType   typing = iota // a lone variable's own
	alwaysText               // it was quoted or tagged !!str, in YAML inside a string
	asYAMLRead               // it was unquoted there, so "3" is a number
)

// CompileTree compiles any value. A missing one gives Absent.
func CompileTree(n cursor.Node) Tree { return Site{}.CompileTree(n) }

// CompileTree compiles a value that stands in the site.
func (s Site) CompileTree(n cursor.Node) Tree {
	return compileTree(n, func(at cursor.Node, written string) Tree {
		return textTree(compiler{at: at, site: s}.text(written), keepType)
	}, mayVary)
}

func mayVary(text string) bool { return strings.Contains(text, "{{") || strings.Contains(text, "$(") }

// Varies reports whether v has a string that CompileTree would not keep as it is.
func Varies(v value.Value) bool { return hasText(v, mayVary) }

func hasText(v value.Value, wanted func(string) bool) bool {
	for _, item := range v.Items() {
		if hasText(item, wanted) {
			return true
		}
	}
	for _, member := range v.Members() {
		if wanted(member.Key) || hasText(member.Value, wanted) {
			return true
		}
	}
	return wanted(v.Str())
}

var constants intern.Table[value.Value]

func compileTree(n cursor.Node, leaf func(cursor.Node, string) Tree, varies func(string) bool) Tree {
	switch {
	case !n.Value.IsContainer() && !varies(n.Value.Str()):
		return Tree{constant: intern.Value(n.Value)}
	case !n.Value.IsContainer():
		return leaf(n, n.Value.Str())
	case !hasText(n.Value, varies):
		return Tree{constant: constants.Get(n.Value, func() (value.Value, bool) { return intern.Value(n.Value), true })}
	case n.Value.Kind() == value.Array:
		tree := Tree{constant: value.EmptyArray}
		for _, item := range n.Items() {
			tree.branches = append(tree.branches, branch{tree: compileTree(item, leaf, varies)})
		}
		return tree
	}
	tree := Tree{constant: value.EmptyObject}
	for _, member := range n.Members() {
		key := leaf(member, member.Key())
		if key.text == nil {
			key.text = &Text{[]part{{plain: key.constant.Str()}}}
		}
		tree.branches = append(tree.branches, branch{key.text, compileTree(member, leaf, varies)})
	}
	return tree
}

func textTree(text *Text, typing typing) Tree {
	if constant, ok := text.Constant(); ok {
		return Tree{constant: value.OfString(constant)}
	}
	return Tree{text: text, typing: typing}
}

// Constant returns the value if it has no variables.
func (t *Tree) Constant() (v value.Value, ok bool) {
	return t.constant, t.text == nil && t.branches == nil
}

// Text returns the string that the tree is, if that has variables.
func (t *Tree) Text() *Text { return t.text }

// Eval substitutes the variables.
func (t *Tree) Eval(env *Env) (value.Value, error) {
	switch {
	case t.text != nil && t.typing == keepType:
		return t.text.Eval(env)
	case t.text != nil:
		return t.evalInYAML(env)
	case t.branches == nil:
		return t.constant, nil
	case !env.Meter.Spend(len(t.branches)):
		return value.Value{}, env.Meter.Err()
	case t.constant.Kind() == value.Object:
		return t.evalObject(env)
	}
	items := env.Arena.Items(len(t.branches))
	for i := range t.branches {
		var err error
		if items[i], err = t.branches[i].tree.Eval(env); err != nil {
			return value.Value{}, err
		}
	}
	return value.OfItems(items), nil
}

func (t *Tree) evalObject(env *Env) (value.Value, error) {
	object := env.Arena.NewObject()
	for i := range t.branches {
		key, err := t.branches[i].key.Eval(env)
		var v value.Value
		if err == nil {
			err = CheckKey(key)
		}
		if err == nil {
			v, err = t.branches[i].tree.Eval(env)
		}
		if err != nil {
			object.Abandon()
			return value.Value{}, err
		}
		object.Add(key.Str(), v)
	}
	return object.Done(), nil
}

// Masked returns an object of texts with mask for each text that has variables, and without the keys that have any.
func (t *Tree) Masked(arena *value.Arena, mask string) value.Value {
	object := t.constant
	for i := range t.branches {
		text, isConstant := t.branches[i].tree.Constant()
		if !isConstant {
			text = value.OfString(mask)
		}
		if key, isConstant := t.branches[i].key.Constant(); isConstant {
			object = arena.With(object, key, text)
		}
	}
	return object
}

// CheckKey returns an error unless what a variable gave can be a key.
func CheckKey(key value.Value) error {
	if key.Kind() != value.String {
		return fmt.Errorf("a variable in a key gave a %s, not a string", key.Kind())
	}
	return nil
}

// Holes are the parts of a pattern or patch that have variables. They are all
// filled before it runs, so a bad variable is an error whichever branch is taken.
type Holes []Tree

// Add keeps a tree and returns its number, from 1.
func (h *Holes) Add(tree Tree) int32 {
	*h = append(*h, tree)
	return int32(len(*h))
}

// Fill evaluates the holes; hole n is at index n-1.
func (h Holes) Fill(env *Env) ([]value.Value, error) {
	if len(h) == 0 {
		return nil, nil
	}
	filled := env.Arena.Items(len(h))
	for i := range h {
		var err error
		if filled[i], err = h[i].Eval(env); err != nil {
			return nil, err
		}
	}
	if !env.Meter.Traverse(value.OfItems(filled)) {
		return nil, env.Meter.Err()
	}
	return filled, nil
}
