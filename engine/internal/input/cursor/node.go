// Package cursor is a cursor over a parsed policy that knows where it is, so
// that whatever compiles a part of a policy can report a problem at its place.
package cursor

import (
	"slices"
	"strconv"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// Node is a value in a policy, and its place. Reading it as the wrong type
// reports an error and gives a zero result, so compilation goes on and finds
// the other errors too. Null counts as missing, as it does to Kubernetes.
type Node struct {
	Value  value.Value
	place  *place
	report *Report
}

type place struct {
	parent *Node
	key    string
}

// Detached returns a node with no document, for a value that turns up during
// evaluation. Its problems are counted in report but have no position.
func Detached(v value.Value, report *Report) Node { return Node{Value: v, report: report} }

// Report returns where the node's problems go.
func (n Node) Report() *Report { return n.report }

// IsSet reports whether the node is there and not null.
func (n Node) IsSet() bool { return !n.Value.IsNil() }

// Key returns the last step of the node's path.
func (n Node) Key() string {
	if n.place == nil {
		return ""
	}
	return n.place.key
}

// Parent returns the node that holds this one. ok is false at the root.
func (n Node) Parent() (parent Node, ok bool) {
	if n.place == nil {
		return n, false
	}
	return *n.place.parent, true
}

// Path returns the keys and indexes from the document's root.
func (n Node) Path() []string {
	var path []string
	for ; n.place != nil; n = *n.place.parent {
		path = append(path, n.place.key)
	}
	slices.Reverse(path)
	return path
}

// Pointer returns the path as a JSON Pointer.
func (n Node) Pointer() string {
	var pointer []byte
	for _, key := range n.Path() {
		pointer = jsonpointer.AppendToken(pointer, key)
	}
	return string(pointer)
}

// Holding returns a node at the same place with another value.
func (n Node) Holding(v value.Value) Node {
	n.Value = v
	return n
}

// Field returns a member, which may be missing.
func (n Node) Field(key string) Node {
	return Node{n.Value.Get(key), &place{&n, key}, n.report}
}

// Members returns the members of an object; each one's Key is its name.
func (n Node) Members() []Node {
	if !n.is(value.Object) {
		return nil
	}
	members := make([]Node, n.Value.Len())
	for i, member := range n.Value.Members() {
		members[i] = Node{member.Value, &place{&n, member.Key}, n.report}
	}
	return members
}

// Items returns the items of a list.
func (n Node) Items() []Node {
	if !n.is(value.Array) {
		return nil
	}
	items := make([]Node, n.Value.Len())
	for i, item := range n.Value.Items() {
		items[i] = Node{item, &place{&n, strconv.Itoa(i)}, n.report}
	}
	return items
}

// Children returns the items of a list, or the members of an object. Anything else has none.
func (n Node) Children() []Node {
	switch n.Value.Kind() {
	case value.Array:
		return n.Items()
	case value.Object:
		return n.Members()
	}
	return nil
}

// String returns a string that is independent of the document.
func (n Node) String() string {
	if !n.is(value.String) {
		return ""
	}
	return intern.String(n.Value.Str())
}

// Strings returns a list of strings.
func (n Node) Strings() []string {
	var list []string
	for _, item := range n.Items() {
		list = append(list, item.String())
	}
	return slices.Clip(list)
}

// Bool returns a boolean, or fallback if it is missing.
func (n Node) Bool(fallback bool) bool {
	if !n.is(value.Bool) {
		return fallback
	}
	return n.Value.IsTrue()
}

// Int returns an integer from low to high, or 0 if it is missing.
func (n Node) Int(low, high int64) int64 {
	if !n.is(value.Number) {
		return 0
	}
	number, ok := n.Value.Int()
	if !ok || number < low || number > high {
		n.Errorf("%s must be a whole number from %d to %d", n.Name(), low, high)
	}
	return number
}

// Name returns how a message refers to the node.
func (n Node) Name() string {
	parent, ok := n.Parent()
	switch {
	case !ok:
		return "the document"
	case parent.Value.Kind() == value.Array:
		return "an item of " + parent.Name()
	}
	return strconv.Quote(n.Key())
}

// KindNames words the kinds of value for a message.
var KindNames = map[value.Kind]string{
	value.Bool: "true or false", value.Number: "a number", value.String: "a string",
	value.Array: "a list", value.Object: "an object",
}

func (n Node) is(kind value.Kind) bool {
	actual := n.Value.Kind()
	if actual == kind || !n.IsSet() {
		return actual == kind
	}
	problem := n.ValueErrorf("%s must be %s, not %s", n.Name(), KindNames[kind], KindNames[actual])
	switch {
	case kind == value.String && !n.Value.IsContainer():
		problem.Suggest("put the value in quotes")
	case kind == value.Bool && actual == value.String:
		problem.Suggest("write true or false without quotes")
	case kind == value.Array:
		problem.Suggest(`start each item with "- "`)
	case kind == value.Object && actual == value.Array:
		problem.Suggest(`remove the "- "`)
	}
	return false
}
