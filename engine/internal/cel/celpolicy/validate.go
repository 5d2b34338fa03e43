package celpolicy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/prefetch"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

type validation struct {
	expression, messageExpression *celexpr.Expression
	message                       string
}

func compileValidations(scope *celexpr.Scope, n cursor.Node) (validations []validation) {
	for _, item := range n.Items() {
		item.Allow("expression", "message", "messageExpression", "reason")
		item.Field("reason").OneOf("Unauthorized", "Forbidden", "Invalid", "RequestEntityTooLarge")
		v := validation{expression: scope.Compile(item.Field("expression"), celexpr.Bool), message: item.Field("message").String()}
		if written := item.Field("messageExpression"); written.String() != "" {
			v.messageExpression = scope.Compile(written, celexpr.String)
		}
		validations = append(validations, v)
	}
	return validations
}

// messageOf falls back on the plain message, since a broken one must not change the verdict.
func (v *validation) messageOf(s eval.Session, f *celexpr.Frame) string {
	if v.messageExpression != nil {
		if text, _ := f.String(v.messageExpression); strings.TrimSpace(text) != "" {
			s.NoteComputedMessage()
			return strings.TrimSpace(text)
		}
	}
	return strings.TrimSpace(v.message)
}

// validate returns the index of the first validation that is false or gives an error, or else -1.
// Under Ignore it goes on past an error, which must not let a later failure through.
func validate(s eval.Session, f *celexpr.Frame, validations []validation) (index int, firstErr error) {
	index = -1
	for i := range validations {
		holds, err := f.Bool(validations[i].expression)
		if err == nil && !holds {
			return i, nil
		}
		if err != nil && firstErr == nil {
			index, firstErr = i, &expressionError{validations[i].expression, err}
		}
		if err != nil && s.FailsClosed() {
			break
		}
	}
	return index, firstErr
}

type expressionError struct {
	expression *celexpr.Expression
	err        error
}

func (e *expressionError) Unwrap() error { return e.err }

func (e *expressionError) Error() string {
	return "expression '" + strings.TrimSpace(e.expression.String()) + "' resulted in error: " + e.err.Error()
}

// compileActions reads validationActions, which deny unless they say otherwise.
func compileActions(n cursor.Node) (mode program.Mode, warns bool) {
	var actions []string
	for _, item := range n.Items() {
		actions = append(actions, item.OneOf("Deny", "Audit", "Warn"))
	}
	if actions == nil || slices.Contains(actions, "Deny") {
		return program.Enforce, false
	}
	return program.Audit, slices.Contains(actions, "Warn")
}

// validating is a ValidatingPolicy.
type validating struct {
	base
	validations []validation
}

func compileValidating(spec cursor.Node, p *program.Policy) {
	spec.Allow("matchConstraints", "matchConditions", "variables", "validations", "validationActions", "auditAnnotations",
		"failurePolicy", "autogen", "evaluation", "webhookConfiguration")
	spec.Field("evaluation").Allow("admission", "background", "mode")
	v := &validating{base: compileBase(spec, p, program.Validate)}
	v.skipsOnError = true
	if !isRefusedMode(spec) {
		v.validations = compileValidations(&v.Scope, spec.Field("validations"))
	}
	p.Action.Mode, p.EmitWarning = compileActions(spec.Field("validationActions"))
	v.install(p, v)
	prefetch.Add(&spec.Report().Own, v)
	prefetch.AddSlice(&spec.Report().Own, v.validations)
}

func (v *validating) Run(s eval.Session) eval.Outcome {
	f, out := v.begin(s, new(celexpr.Inputs))
	if out.Status != verdict.None {
		return out
	}
	return v.judge(s, f)
}

func (v *validating) judge(s eval.Session, f *celexpr.Frame) eval.Outcome {
	index, err := validate(s, f, v.validations)
	if index < 0 {
		return v.annotate(s, f, passed)
	}
	// An audit annotation of the same name replaces this one.
	s.Detail().Properties = s.Env().Arena.With(s.Detail().Properties, "cel.validationIndex", value.OfString(strconv.Itoa(index)))
	if err != nil {
		return s.Errored("failed to evaluate", err)
	}
	message := v.validations[index].messageOf(s, f)
	if message == "" {
		message = s.Env().Arena.Concat("CEL expression validation failed at index ", strconv.Itoa(index))
	}
	return v.annotate(s, f, eval.Outcome{Status: verdict.Fail, Message: message})
}
