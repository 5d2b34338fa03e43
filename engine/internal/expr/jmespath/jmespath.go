// Package jmespath compiles JMESPath, in Kyverno's dialect, to a tree that runs
// on the engine's values without allocating.
//
// The dialect differs from the specification in one rule: reading a key that
// an object lacks is an error. Dots, indexes and the right side of && pass that
// error on. Every other operator takes it for null.
package jmespath

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/image"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// Expression is a compiled expression. It is safe for concurrent use.
type Expression struct {
	text string
	root node
	size int
}

// Scope holds the variables that an expression reads as the fields of its root.
type Scope interface {
	// Variable returns Absent if name is undefined. It may evaluate other
	// expressions on the same Machine.
	Variable(name string) (value.Value, error)
	// Root returns all variables as one object, for a bare @ or *.
	Root() (value.Value, error)
}

// Machine holds what evaluations need, for one goroutine at a time.
type Machine struct {
	Arena  *value.Arena
	Meter  budget.Meter
	Now    func() time.Time // nil means time.Now
	Images image.Config
	// LookupHost resolves a name for is_external_url, which without it takes
	// only addresses and localhost.
	LookupHost func(name string) ([]netip.Addr, error)

	scope       Scope
	scopeFailed bool        // the error on its way up is the Scope's
	missing     *missingKey // why the last node to return Absent did so

	shared     [4]sharedList
	nextShared int
}

// Compile compiles text, or returns a *SyntaxError. It keeps none of text's memory.
func Compile(text string) (*Expression, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	var c compiler
	root := c.compile(tree)
	return &Expression{intern.String(text), root, fixedBytes + 2*len(text) + tree.nodes()*nodeBytes + c.patternBytes}, nil
}

// Size is about the bytes that e keeps, with the regular expressions that it compiles now or later.
func (e *Expression) Size() int { return e.size }

const (
	fixedBytes = 96
	nodeBytes  = 48
)

// nodes counts a tree's nodes, and the values in its literals.
func (s *syntax) nodes() int {
	if s == nil {
		return 0
	}
	count := valuesIn(s.literal)
	for _, child := range s.children {
		count += child.nodes()
	}
	return count
}

func valuesIn(v value.Value) int {
	count := 1
	for _, item := range v.Items() {
		count += valuesIn(item)
	}
	for _, member := range v.Members() {
		count += valuesIn(member.Value)
	}
	return count
}

// Eval evaluates e with the variables of scope as the fields of its root.
func (e *Expression) Eval(m *Machine, scope Scope) (value.Value, error) {
	outer := m.scope
	m.scope = scope
	result, err := e.run(m, value.Value{})
	m.scope, m.scopeFailed = outer, false
	return result, err
}

// Search evaluates e on root.
func (e *Expression) Search(m *Machine, root value.Value) (value.Value, error) {
	return e.run(m, root.OrNull())
}

func (e *Expression) run(m *Machine, root value.Value) (value.Value, error) {
	result, err := e.root.eval(m, root)
	switch {
	case err != nil:
		return value.NullValue, err
	case !result.Exists():
		return value.NullValue, m.missing
	}
	return result, nil
}

// String returns the text of e.
func (e *Expression) String() string { return e.text }

// PlainPath returns the field names of an expression that is only a.b.c.
func (e *Expression) PlainPath() ([]string, bool) {
	path, ok := e.root.(*pathNode)
	if !ok {
		return nil, false
	}
	return slices.Clone(path.keys), true
}

// FirstChoice returns the field names of a.b.c in an expression that is only that, or a.b.c || anything. Else it is nil.
func (e *Expression) FirstChoice() []string {
	root := e.root
	if or, isOr := root.(*orNode); isOr {
		root = or.left
	}
	if path, isPath := root.(*pathNode); isPath {
		return slices.Clone(path.keys)
	}
	return nil
}

// Tree returns the syntax tree of e, one node to a line.
func (e *Expression) Tree() string { return string(e.syntax().appendTo(nil, 0)) }

// syntax parses the text again, so that an Expression need not hold its tree.
func (e *Expression) syntax() *syntax {
	tree, _ := parse(e.text) // Compile has parsed this text.
	return tree
}

// SyntaxError says where and why an expression does not compile.
type SyntaxError struct {
	Offset     int // in bytes, from 0
	Message    string
	Suggestion string // a short piece of advice, or ""
}

func (e *SyntaxError) Error() string {
	text := fmt.Sprintf("%s at offset %d", e.Message, e.Offset)
	if e.Suggestion != "" {
		text += "; " + e.Suggestion
	}
	return text
}
