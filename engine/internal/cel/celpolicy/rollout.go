package celpolicy

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// The kinds in CEL have no fields for rolling a policy out, so Stile reads annotations, which Kyverno ignores.
const (
	overridesAnnotation = "stile-policy.io/validation-action-overrides"
	existingAnnotation  = "stile-policy.io/allow-existing-violations"
)

// compileRollout reads both annotations, for a policy whose rule has been installed.
func compileRollout(annotations cursor.Node, p *program.Policy) {
	for _, member := range annotations.Value.Members() {
		n := annotations.Field(member.Key)
		switch {
		case member.Key == overridesAnnotation && (p.ID.Kind == "ValidatingPolicy" || p.ID.Kind == "ImageValidatingPolicy"):
			setOverrides(n, p)
		case member.Key == overridesAnnotation:
			n.Errorf("this annotation is only for a ValidatingPolicy or an ImageValidatingPolicy of the whole cluster")
		case member.Key == existingAnnotation && strings.TrimPrefix(p.ID.Kind, "Namespaced") == "ValidatingPolicy":
			p.Rules[0].Validation.AllowExisting = n.OneOf("true", "false") == "true"
		case member.Key == existingAnnotation:
			n.Errorf("this annotation is only for a ValidatingPolicy or a NamespacedValidatingPolicy")
		case strings.HasPrefix(member.Key, "stile"):
			if closest := diag.Closest(member.Key, []string{overridesAnnotation, existingAnnotation}); closest != "" {
				n.Errorf("unknown annotation %q", member.Key).Suggest("did you mean %q?", closest)
			}
		}
	}
}

// setOverrides takes all of them or none: one that is half read would select every namespace in a stored policy's stand-in.
func setOverrides(annotation cursor.Node, p *program.Policy) {
	problems := annotation.Report().Count()
	overrides := compileOverrides(annotation)
	if annotation.Report().Count() > problems && annotation.Report().Failed() {
		return
	}
	if p.EmitWarning { // It holds only where no override does.
		overrides, p.EmitWarning = append(overrides, program.Override{Mode: p.Action.Mode, Warns: true}), false
	}
	p.Action.Overrides = overrides
}

// compileOverrides reads a list in YAML or JSON, whose items are like those of failureActionOverrides.
func compileOverrides(annotation cursor.Node) (overrides []program.Override) {
	// The list is put under a key, since a document must be an object.
	text := "list:\n " + strings.ReplaceAll(annotation.Required().String(), "\n", "\n ")
	docs, problems := source.Parse("", []byte(text))
	if len(problems) > 0 {
		annotation.ValueErrorf("the annotation is not YAML or JSON: %s", problems[0].Message)
		return nil
	}
	list := annotation.Holding(docs[0].Value.Get("list"))
	if !list.Keep(cursor.SizeOf(list.Value)) {
		return nil
	}
	for _, item := range list.Items() {
		item.Allow("action", "namespaces", "namespaceSelector")
		override := program.Override{Namespaces: item.Field("namespaces").Strings(), Selector: match.CompileSelector(item.Field("namespaceSelector"))}
		action := item.Field("action").Required().OneOf("Deny", "Enforce", "Audit", "Warn")
		override.Mode, override.Warns = program.Enforce, action == "Warn"
		if action == "Audit" || action == "Warn" {
			override.Mode = program.Audit
		}
		if override.Namespaces == nil && override.Selector == nil {
			item.Errorf("an override needs namespaces or a namespaceSelector").Suggest("validationActions is for every namespace")
		}
		overrides = append(overrides, override)
	}
	return slices.Clip(overrides)
}

// OldObjectFailedToo implements [eval.Excusing]. Every validation that the new object does not pass
// must be false for the old, and be about the object alone: one about the change or the user has no existing violation.
func (v *validating) OldObjectFailedToo(s eval.Session) bool {
	old := s.Request().OldObject
	if selector := v.constraints.objectSelector; selector != nil && !selector.Matches(old.At("metadata", "labels"), s.Meter()) {
		return false
	}
	detail := *s.Detail()
	defer func() { *s.Detail() = detail }()
	f, out := v.begin(s, new(celexpr.Inputs))
	broken := slices.DeleteFunc(slices.Clone(v.validations), func(check validation) bool {
		holds, _ := f.Bool(check.expression)
		return holds
	})
	isAboutRequest := func(check validation) bool { return v.ReadsRequest(check.expression) }
	if out != (eval.Outcome{}) || len(broken) == 0 || slices.ContainsFunc(broken, isAboutRequest) {
		return false
	}
	object := &s.Subject().Object
	current := *object
	*object = old
	s.Env().Trace.Begin(trace.OldObject, "")
	f, out = v.begin(s, new(celexpr.Inputs))
	failedToo := out == (eval.Outcome{}) && !slices.ContainsFunc(broken, func(check validation) bool {
		holds, err := f.Bool(check.expression)
		return holds || err != nil
	})
	s.Env().Trace.End(map[bool]string{true: "fail", false: "pass"}[failedToo], "")
	*object = current
	return failedToo
}
