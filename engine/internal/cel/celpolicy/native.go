package celpolicy

import (
	"cmp"
	"strings"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/schema"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// binding puts one of Kubernetes' own policies into force.
type binding struct {
	base
	policyKind string
	params     *paramRef
	mode       program.Mode
	warns      bool
}

func compileBinding(spec cursor.Node, p *program.Policy) {
	b := &binding{policyKind: strings.TrimSuffix(p.ID.Kind, "Binding"), params: compileParamRef(spec.Field("paramRef"))}
	if b.policyKind == "ValidatingAdmissionPolicy" {
		spec.Allow("policyName", "paramRef", "matchResources", "validationActions")
		b.mode, b.warns = compileActions(spec.Field("validationActions"))
	} else {
		spec.Allow("policyName", "paramRef", "matchResources")
	}
	b.constraints = compileConstraints(spec.Field("matchResources"))
	p.Exception = &program.Exception{Script: b, From: []program.Exempted{{Policy: spec.Field("policyName").Required().String()}}}
}

// eachBinding runs a policy for each binding that selects the request, and each
// of its parameters, and returns the gravest outcome. A policy without any
// binding runs once, so that it can be tried on its own.
func eachBinding(s eval.Session, kind paramKind, run func(params value.Value) eval.Outcome) (gravest eval.Outcome) {
	if !s.HasAttached() {
		return run(value.NullValue)
	}
	for attached := s.FirstAttached(); attached != nil; attached = s.NextAttached() {
		b, ok := attached.Exception.Script.(*binding)
		if !ok || b.policyKind != s.Policy().ID.Kind {
			continue
		}
		if t := b.constraints.targetOf(s); !b.constraints.admits(&t) {
			continue
		}
		var out eval.Outcome
		if selected, err := b.constraints.selects(s); err != nil {
			out = s.Errored("failed to match the binding "+attached.ID.Name, err)
		} else if selected {
			out = eachParams(s, kind, b.params, run)
		}
		out.Mode = b.mode
		warns := gravest.Warns || (b.warns && out.Status == verdict.Fail)
		gravest = graver(gravest, out)
		gravest.Warns = warns
	}
	return gravest
}

func eachParams(s eval.Session, kind paramKind, ref *paramRef, run func(params value.Value) eval.Outcome) (gravest eval.Outcome) {
	all, err := kind.find(s, ref)
	if err != nil {
		return s.Errored("failed to find the parameters", err)
	}
	if all == nil {
		return passed
	}
	for _, params := range all {
		gravest = graver(gravest, run(params))
	}
	return gravest
}

// graver puts what can deny first.
func graver(a, b eval.Outcome) eval.Outcome {
	rank := func(out eval.Outcome) int {
		rank := [...]int{verdict.None: 0, verdict.Skip: 1, verdict.Pass: 2, verdict.Error: 3, verdict.Fail: 4}[out.Status]
		if rank > 2 && out.Mode != program.Audit {
			rank += 2
		}
		return rank
	}
	if rank(b) > rank(a) {
		return b
	}
	return a
}

// nativeValidating is a ValidatingAdmissionPolicy.
type nativeValidating struct {
	validating
	params paramKind
}

func compileNativeValidating(spec cursor.Node, p *program.Policy) {
	spec.Allow("matchConstraints", "matchConditions", "variables", "validations", "auditAnnotations", "failurePolicy", "paramKind")
	v := &nativeValidating{validating: validating{base: compileBase(spec, p, program.Validate)}}
	v.validations, p.Action.Mode = compileValidations(&v.Scope, spec.Field("validations")), program.Enforce
	v.params = compileParamKind(spec.Field("paramKind"), &v.Scope)
	v.install(p, v)
}

func (v *nativeValidating) Run(s eval.Session) eval.Outcome {
	f := celexpr.FrameOf(s)
	return eachBinding(s, v.params, func(params value.Value) eval.Outcome { return v.runWith(s, f, params) })
}

func (v *nativeValidating) runWith(s eval.Session, f *celexpr.Frame, params value.Value) eval.Outcome {
	inputs := v.inputsOf(s)
	inputs.Params = params
	f.Bind(inputs, v.Variables)
	hold, err := allHold(f, v.conditions)
	switch {
	case err != nil:
		return v.errored(s, conditionsFailed, err)
	case !hold:
		return notMatched
	}
	failed, err := validate(s, f, v.validations)
	switch {
	case err != nil:
		return v.errored(s, "failed to evaluate", err)
	case failed >= 0:
		message := v.validations[failed].messageOf(s, f)
		if message == "" && !v.Native {
			message = s.RuleMessage()
		}
		message = cmp.Or(message, "failed expression: "+strings.TrimSpace(v.validations[failed].expression.String()))
		return v.annotate(s, f, eval.Outcome{Status: verdict.Fail, Message: message})
	}
	return v.annotate(s, f, eval.Outcome{Status: verdict.Pass})
}

// errored gives a failure for a rule's error, as Kyverno does, where the request's fate is the same.
func (v *nativeValidating) errored(s eval.Session, what string, err error) eval.Outcome {
	out := s.Errored(what, err)
	if !v.Native && s.FailsClosed() && !eval.IsOutage(err) {
		out.Status = verdict.Fail
	}
	return out
}

// ruleBody is validate.cel of a kyverno.io rule: a ValidatingAdmissionPolicy and its binding in one.
type ruleBody struct {
	nativeValidating
	ref *paramRef
}

func compileRuleBody(written cursor.Node, rule *program.Rule) {
	n, r := written.Field("validate").Field("cel"), new(ruleBody)
	n.Allow("expressions", "variables", "auditAnnotations", "paramKind", "paramRef", "generate")
	if n.Field("generate").Bool(false) {
		warnOfNoNativePolicy(n.Field("generate"))
	}
	r.Subjects = subjectsOf(rule.Match)
	r.compileVariables(n.Field("variables"))
	r.conditions = compileConditions(&r.Scope, written.Field("celPreconditions"))
	r.validations = compileValidations(&r.Scope, n.Field("expressions"))
	r.compileAnnotations(n.Field("auditAnnotations"))
	r.params, r.ref = compileParamKind(n.Field("paramKind"), &r.Scope), compileParamRef(n.Field("paramRef"))
	if r.params.kind != "" {
		n.Field("paramRef").Required()
	} else if r.ref != nil {
		n.Field("paramKind").Required()
	}
	// As in Kyverno, the old object is no excuse here: an expression can look at it by itself.
	rule.Script, rule.Validation.AllowExisting = r, false
}

// subjectsOf gives the types of the objects that a rule matches, or nil unless it knows them all.
func subjectsOf(matched *match.Block) (subjects []schema.Type) {
	if matched == nil || !matched.LimitsKinds() {
		return nil
	}
	for _, kind := range matched.Kinds() {
		types := schema.Named(kind.Kind)
		isCustom := strings.Contains(kind.Group, ".") && !strings.HasSuffix(kind.Group, ".k8s.io")
		if types == nil || isCustom || kind.Subresource != "" {
			return nil
		}
		subjects = append(subjects, types...)
	}
	return subjects
}

func (r *ruleBody) Run(s eval.Session) eval.Outcome {
	f := celexpr.FrameOf(s)
	return eachParams(s, r.params, r.ref, func(params value.Value) eval.Outcome { return r.runWith(s, f, params) })
}
