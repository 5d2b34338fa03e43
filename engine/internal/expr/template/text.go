// Package template compiles and evaluates {{ variables }}.
//
// What a variable gives is data: it is never scanned for more variables, so
// text in a request cannot read what the policy can.
package template

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/jmespath"
)

// Env is what a template is evaluated in.
type Env struct {
	jmespath.Machine
	// Scope serves bare expressions, such as a foreach list.
	Scope jmespath.Scope
	// TextScope serves {{ variables }}. It differs from Scope only on a DELETE,
	// where request.object in a variable means the old object.
	TextScope jmespath.Scope
	// HasBuilt is set when an expression is built from variables. From then on,
	// an error that quotes an expression may quote the request.
	HasBuilt bool
	// HasReadSecret is set once a rule has looked a Secret up. From then on, any value may quote it.
	HasReadSecret bool
	// Trace is nil unless the evaluation is being explained.
	Trace *trace.Recorder
}

// Text is a compiled string with variables.
type Text struct {
	parts []part
}

// part is plain text, or a variable: one whose expression is known, one whose
// expression is built from other variables, or one that did not compile.
type part struct {
	plain      string
	expression *jmespath.Expression
	built      *Text
	broken     error
}

func (p *part) isPlain() bool { return p.expression == nil && p.built == nil && p.broken == nil }

// Constant returns the text if it has no variables.
func (t *Text) Constant() (text string, ok bool) {
	switch {
	case t == nil || len(t.parts) == 0:
		return "", true
	case len(t.parts) == 1 && t.parts[0].isPlain():
		return t.parts[0].plain, true
	}
	return "", false
}

// FirstChoice is [jmespath.Expression.FirstChoice] of a text that is one variable. Else it is nil.
func (t *Text) FirstChoice() []string {
	if t == nil || len(t.parts) != 1 || t.parts[0].expression == nil {
		return nil
	}
	return t.parts[0].expression.FirstChoice()
}

// Eval substitutes the variables. One that stands alone keeps its type.
func (t *Text) Eval(env *Env) (value.Value, error) {
	if t != nil && len(t.parts) == 1 {
		return t.parts[0].eval(env)
	}
	text, err := t.String(env)
	return value.OfString(text), err
}

// String substitutes the variables as text; anything but a string as JSON.
func (t *Text) String(env *Env) (string, error) {
	if text, ok := t.Constant(); ok {
		return text, nil
	}
	values := env.Arena.Items(len(t.parts))
	for i := range t.parts {
		var err error
		if values[i], err = t.parts[i].eval(env); err != nil {
			return "", err
		}
	}
	if len(values) == 1 && values[0].Kind() == value.String {
		return values[0].Str(), nil
	}
	if !env.Meter.Traverse(value.OfItems(values)) {
		return "", env.Meter.Err()
	}
	buf := env.Arena.Scratch()
	for _, v := range values {
		if text, ok := v.Text(); ok {
			buf = append(buf, text...)
		} else {
			buf = env.Arena.AppendCanonical(buf, v)
		}
	}
	return env.Arena.Keep(buf), nil
}

func (p *part) eval(env *Env) (value.Value, error) {
	expression := p.expression
	switch {
	case expression != nil:
	case p.broken != nil:
		return value.Value{}, p.broken
	case p.built == nil:
		return value.OfString(p.plain), nil
	default:
		var err error
		if expression, err = build(env, p.built); err != nil {
			return value.Value{}, err
		}
	}
	v, err := env.eval(expression, env.TextScope)
	if err != nil {
		return v, &Error{expression.String(), err}
	}
	return v, nil
}

func (env *Env) eval(expression *jmespath.Expression, scope jmespath.Scope) (value.Value, error) {
	if env.Trace == nil {
		return expression.Eval(&env.Machine, scope)
	}
	env.Trace.Begin(trace.Variable, expression.String())
	v, err := expression.Eval(&env.Machine, scope)
	env.Trace.EndWith(v, err)
	return v, err
}

// Error is the failure of one expression.
type Error struct {
	Expression string
	Err        error
}

func (e *Error) Error() string { return fmt.Sprintf("failed to resolve %s: %v", e.Expression, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// build compiles an expression whose text depends on the request.
func build(env *Env, text *Text) (*jmespath.Expression, error) {
	source, err := text.String(env)
	if err != nil {
		return nil, err
	}
	return compileBuilt(env, source)
}

func compileBuilt(env *Env, source string) (*jmespath.Expression, error) {
	env.HasBuilt = true
	const stepsPerByte = 16
	if !env.Meter.Spend(len(source) * stepsPerByte) {
		return nil, env.Meter.Err()
	}
	expression, err := compileExpression(source)
	if err != nil {
		return nil, fmt.Errorf("the expression built from variables is not valid: %w", err)
	}
	return expression, nil
}

// Kyverno rewrites request.object.spec and request.object.metadata as text, and
// policies quote a key to stop it. These are the variable "request" in such spellings.
const (
	// RequestWithoutView is for request.object."metadata", which is a controller's own.
	RequestWithoutView = "request without view"
	// RequestAsSent is for request."object", which on a DELETE is also null.
	RequestAsSent = "request as sent"
)

var (
	quotedObject = regexp.MustCompile(`^request(\."(?:object|oldObject)")`)
	quotedPart   = regexp.MustCompile(`^request(\.(?:object|oldObject)\."(?:spec|metadata)")`)
)

// renameQuotedRequests changes only the variable, and not a literal or a key that is spelt like it.
func renameQuotedRequests(source string) string {
	if !strings.Contains(source, `."`) {
		return source
	}
	for _, offset := range slices.Backward(jmespath.VariableOffsets(source)) {
		rest := quotedObject.ReplaceAllString(source[offset:], `"`+RequestAsSent+`"$1`)
		source = source[:offset] + quotedPart.ReplaceAllString(rest, `"`+RequestWithoutView+`"$1`)
	}
	return source
}

// written has the expressions of the policies that are in use, and expressions those that were built from variables.
var (
	written     intern.WeakTable[jmespath.Expression]
	expressions intern.Table[*jmespath.Expression]
)

// maxBuiltBytes bounds an expression that is kept though no policy is charged for it.
const maxBuiltBytes = 4 << 10

func compileWritten(source string) (expression *jmespath.Expression, err error) {
	expression = written.Get(value.OfString(source), func() (*jmespath.Expression, bool) {
		expression, err = jmespath.Compile(renameQuotedRequests(source))
		return expression, err == nil
	})
	return expression, err
}

func compileExpression(source string) (expression *jmespath.Expression, err error) {
	expression = expressions.Get(value.OfString(source), func() (*jmespath.Expression, bool) {
		expression, err = jmespath.Compile(renameQuotedRequests(source))
		return expression, err == nil && expression.Size() <= maxBuiltBytes
	})
	return expression, err
}

// BestEffort is String for a message. It cannot fail: a variable that does not
// resolve is left in braces.
func (t *Text) BestEffort(env *Env) string {
	if text, err := t.String(env); err == nil {
		return text
	}
	var text string
	for i := range t.parts {
		piece, err := (&Text{t.parts[i : i+1]}).String(env)
		if failure, ok := errors.AsType[*Error](err); ok && t.parts[i].built == nil {
			piece = "{{ " + failure.Expression + " }}"
		} else if err != nil {
			piece = "{{ … }}"
		}
		text += piece
	}
	return text
}
