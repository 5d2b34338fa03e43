package match

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
)

// Term is a test of one field that an index can answer by looking a text up.
type Term struct {
	Field Field
	Test  Test
	Key   string // of a label
	Text  string
}

// Field is what a term reads of a subject.
type Field uint8

// The fields, in the order that an index tests them.
const (
	// Namespace and Name are what a kyverno.io rule compares its namespaces and names with.
	Namespace Field = iota
	Name
	// The next five are as written in the request, and in its object's metadata.
	RequestNamespace
	RequestName
	GenerateName
	ObjectNamespace
	ObjectName
	Label
	// NewOrOldLabel is a label of the object or of the old object.
	NewOrOldLabel
	// NamespaceLabel is last, because it needs a look-up.
	NamespaceLabel
)

// IsLabel reports whether the field has a key.
func (f Field) IsLabel() bool { return f >= Label }

// Test is how a term compares its text.
type Test uint8

// The tests. Every label that exists has the prefix "".
const (
	Equals Test = iota
	HasPrefix
	HasSuffix
)

// Holds reports whether a field's text passes the test.
func (t Test) Holds(text, wanted string) bool {
	switch t {
	case HasPrefix:
		return strings.HasPrefix(text, wanted)
	case HasSuffix:
		return strings.HasSuffix(text, wanted)
	default:
		return text == wanted
	}
}

// TextOf reads a field that is no label.
func (s *Subject) TextOf(field Field) string {
	switch field {
	case Namespace:
		return s.Request.MatchNamespace()
	case Name:
		return s.Request.NameOf(s.Object)
	case RequestNamespace:
		return s.Request.Namespace
	case RequestName:
		return s.Request.Name
	case GenerateName:
		return s.Request.GenerateName()
	case ObjectNamespace:
		return s.Object.At("metadata", "namespace").Str()
	default:
		return s.Object.At("metadata", "name").Str()
	}
}

// Clauses are necessary for a match: a subject that matches has all the terms of some clause.
// They may let more through than matches, never less. Nil lets everything through.
type Clauses [][]Term

// What would pass one of these bounds is left out, which lets more through.
const (
	maxClauses = 1024
	maxTerms   = 8
	// maxProduct bounds the clauses that two lists of alternatives multiply to.
	maxProduct = 256
)

// And gives what is necessary for both.
func (c Clauses) And(other Clauses) Clauses {
	switch {
	case c == nil:
		return other
	case other == nil, len(c[0]) >= maxTerms:
		return c
	case len(c) > 1 && len(other) > 1 && len(c)*len(other) > maxProduct:
		return narrower(c, other)
	}
	product := make(Clauses, 0, len(c)*len(other))
	for _, left := range c {
		for _, right := range other {
			both := slices.Concat(left, right)
			product = append(product, both[:min(len(both), maxTerms)])
		}
	}
	return product
}

// narrower guesses which lets less through: the one that names namespaces, or else the shorter.
func narrower(a, b Clauses) Clauses {
	namesNamespaces := func(c Clauses) bool { return c[0][0].Field == Namespace && c[0][0].Test == Equals }
	if namesNamespaces(a) || (!namesNamespaces(b) && len(a) <= len(b)) {
		return a
	}
	return b
}

// AnyOf gives what is necessary for one of count alternatives.
func AnyOf(count int, alternative func(i int) Clauses) (union Clauses) {
	for i := range count {
		clauses := alternative(i)
		if clauses == nil || len(union)+len(clauses) > maxClauses {
			return nil
		}
		union = append(union, clauses...)
	}
	return union
}

// OneOf gives a clause for each text.
func OneOf(field Field, key string, test Test, texts ...string) Clauses {
	return AnyOf(len(texts), func(i int) Clauses { return Clauses{{{field, test, key, texts[i]}}} })
}

// like gives what is necessary to match one of the patterns: the text before its wildcards, and the text after them.
func like(field Field, key string, patterns ...string) Clauses {
	return AnyOf(len(patterns), func(i int) (clauses Clauses) {
		if !wildcard.Has(patterns[i]) {
			return OneOf(field, key, Equals, patterns[i])
		}
		prefix, suffix := wildcard.Ends(patterns[i])
		if prefix != "" || (field.IsLabel() && suffix == "") {
			clauses = OneOf(field, key, HasPrefix, prefix)
		}
		if suffix != "" {
			clauses = clauses.And(OneOf(field, key, HasSuffix, suffix))
		}
		return clauses
	})
}

// Clauses gives what is necessary for the selector to select the labels in field.
func (s *Selector) Clauses(field Field) (clauses Clauses) {
	if s == nil {
		return nil
	}
	for _, label := range s.labels {
		if !wildcard.Has(label.key) {
			clauses = clauses.And(like(field, label.key, label.value))
		}
	}
	for _, e := range s.expressions {
		switch e.operator {
		case "In":
			clauses = clauses.And(OneOf(field, e.key, Equals, e.values...))
		case "Exists":
			clauses = clauses.And(OneOf(field, e.key, HasPrefix, ""))
		}
	}
	return clauses
}

// Clauses gives what is necessary for the block to match, or to give an error.
func (b *Block) Clauses() (clauses Clauses) {
	if b == nil {
		return nil
	}
	if !b.all {
		return AnyOf(len(b.filters), func(i int) Clauses { return b.filters[i].clauses() })
	}
	for i := range b.filters {
		clauses = clauses.And(b.filters[i].clauses())
	}
	return clauses
}

func (f *filter) clauses() Clauses {
	clauses, o := like(Namespace, "", f.namespaces...), f.object
	if o == nil {
		return clauses
	}
	if o.name != "" {
		clauses = clauses.And(like(Name, "", o.name))
	}
	clauses = clauses.And(like(Name, "", o.names...)).And(o.selector.Clauses(Label))
	if o.selectsNamespaces {
		return clauses
	}
	return clauses.And(o.namespaceSelector.Clauses(NamespaceLabel))
}
