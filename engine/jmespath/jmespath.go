// Package jmespath evaluates JMESPath as Stile's policies do: the standard
// language, and the functions that Kyverno adds to it.
package jmespath

import (
	"context"
	"errors"
	"fmt"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/jmespath"
)

// Expression is a compiled expression. It is safe for concurrent use.
type Expression struct{ compiled *jmespath.Expression }

// SyntaxError says where and why an expression does not compile.
type SyntaxError struct {
	Offset     int // in bytes, from 0
	Message    string
	Suggestion string // a short piece of advice, or ""
}

func (e *SyntaxError) Error() string { return (*jmespath.SyntaxError)(e).Error() }

// Compile compiles text, or returns a *SyntaxError. An unknown function and a
// wrong number of arguments are syntax errors.
func Compile(text string) (*Expression, error) {
	compiled, err := jmespath.Compile(text)
	if fault, ok := errors.AsType[*jmespath.SyntaxError](err); ok {
		return nil, (*SyntaxError)(fault)
	}
	return &Expression{compiled}, nil
}

// Search evaluates e on a JSON document, and returns compact JSON. It stops
// when ctx ends, or at the limits of work and memory that a policy's rule has.
//
// As the specification says, a key that an object lacks gives null. In a
// policy that is an error, as in Kyverno.
// Search resolves no host names, so is_external_url takes only addresses.
func (e *Expression) Search(ctx context.Context, document []byte) ([]byte, error) {
	m := jmespath.Machine{Arena: new(value.Arena)}
	root, err := m.Arena.Parse(document)
	if err != nil {
		return nil, fmt.Errorf("the document is not JSON: %w", err)
	}
	m.Meter.Start(ctx, m.Arena)
	result, err := e.compiled.Search(&m, root)
	switch {
	case err != nil && !jmespath.IsMissingKey(err):
		return nil, err
	case !m.Meter.Traverse(result):
		return nil, m.Meter.Err()
	}
	return value.AppendJSON(nil, result), nil
}

// ReadYAML returns a YAML text as a document for [Expression.Search], within the same
// limits. The value may be of any type. Unlike parse_yaml, it refuses a second document.
func ReadYAML(ctx context.Context, text string) ([]byte, error) {
	m := jmespath.Machine{Arena: new(value.Arena)}
	m.Meter.Start(ctx, m.Arena)
	document, err := jmespath.ParseYAML(&m, text)
	if err != nil {
		return nil, err
	}
	return value.AppendJSON(nil, document), nil
}

// String returns the text of e.
func (e *Expression) String() string { return e.compiled.String() }

// Tree returns the syntax tree of e for people to read: one node to a line,
// with its children indented below it.
func (e *Expression) Tree() string { return e.compiled.Tree() }

// Function describes a function of the language.
type Function struct {
	Name        string
	Signature   string // such as "join(string, array[string]) string"
	Description string // one sentence
}

// Functions lists every function, in the order of their names.
func Functions() []Function {
	var functions []Function
	for _, f := range jmespath.Functions() {
		functions = append(functions, Function{f.Name, f.Signature, f.Summary})
	}
	return functions
}
