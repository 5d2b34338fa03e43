package celpolicy

import (
	"errors"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/k8s/jsonpatch"
	"github.com/stile-policy/stile/engine/internal/k8s/ssa"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// mutating is a MutatingPolicy or a MutatingAdmissionPolicy.
type mutating struct {
	base
	mutations      []mutation
	params         paramKind
	skipsOwnWrites bool
}

type mutation struct {
	expression  *celexpr.Expression
	isJSONPatch bool
	// replacesAtomic lifts Kubernetes' rule against that, as useServerSideApply does.
	replacesAtomic bool
}

func compileNativeMutating(spec cursor.Node, p *program.Policy) {
	spec.Allow("matchConstraints", "matchConditions", "variables", "mutations", "failurePolicy", "paramKind", "reinvocationPolicy")
	m := newMutating(spec, p)
	m.params = compileParamKind(spec.Field("paramKind"), &m.Scope)
	m.install(p, m)
}

func compileMutating(spec cursor.Node, p *program.Policy) {
	spec.Allow("matchConstraints", "matchConditions", "variables", "mutations", "failurePolicy", "reinvocationPolicy", "auditAnnotations",
		"autogen", "evaluation", "webhookConfiguration", "targetMatchConstraints", "targetMatchConditions")
	p.MutatesOnce = spec.Value.Get("reinvocationPolicy").Str() != "IfNeeded"
	evaluation := spec.Field("evaluation")
	evaluation.Allow("admission", "background", "mode", "mutateExisting", "skipBackgroundRequests", "useServerSideApply")
	mutatesExisting := isEnabled(evaluation.Field("mutateExisting"), false)
	m := newMutating(spec, p)
	m.skipsOwnWrites = evaluation.Field("skipBackgroundRequests").Bool(true)
	if !p.Admission && !mutatesExisting && !m.forPayloads {
		evaluation.ClusterErrorf("admission and mutateExisting are both disabled, so the policy would never mutate").Suggest("enable one of them")
	}
	if targets := spec.Field("targetMatchConstraints"); targets.Value.Get("resourceRules").Len() > 0 || targets.Value.Get("expression").Str() != "" {
		t := compileTargets(spec, p, m)
		if !mutatesExisting {
			targets.Warnf("targets are mutated only with mutateExisting, so this policy does nothing").Suggest("set evaluation.mutateExisting.enabled")
			return
		}
		t.install(p)
		describeWork(spec, p, program.Work{Existing: true})
		return
	}
	conditions := spec.Field("targetMatchConditions")
	if !mutatesExisting {
		if conditions.Value.Len() > 0 {
			conditions.Warnf("targetMatchConditions have no effect without mutateExisting")
		}
		m.install(p, m)
		return
	}
	m.install(p, &alsoExisting{m, compileConditions(&m.Scope, conditions)})
	p.Rules[0].Phases |= program.MutateExisting
	p.Bounds.Phases |= program.MutateExisting
	describeWork(spec, p, program.Work{Existing: true, OnlyExisting: true})
}

// Matches implements [eval.Script].
func (m *mutating) Matches(s eval.Session) (bool, error) {
	if m.skipsOwnWrites && s.Phase() == program.Mutate && s.IsOwnWrite() {
		s.Env().Trace.Note(trace.Match, "match", "false", "background work made the request, and skipBackgroundRequests is on")
		return false, nil
	}
	return m.base.Matches(s)
}

// alsoExisting is a policy that also mutates the stored objects that it matches. No request sets that phase off.
type alsoExisting struct {
	*mutating
	targetConditions []*celexpr.Expression
}

func (x *alsoExisting) Matches(s eval.Session) (bool, error) {
	if s.Phase() == program.MutateExisting && !s.IsStored() {
		return false, nil
	}
	return x.mutating.Matches(s)
}

func (x *alsoExisting) Run(s eval.Session) eval.Outcome {
	if s.Phase() == program.Mutate {
		return x.mutating.Run(s)
	}
	inputs := new(celexpr.Inputs)
	f, out := x.begin(s, inputs)
	if out.Status == verdict.None {
		out = x.enter(s, f, inputs, x.targetConditions)
	}
	if out.Status == verdict.None {
		detail := s.Detail()
		detail.Target, detail.Patched = s.Subject().Object, s.Subject().Object
		out = x.mutate(s, f, inputs, &detail.Patched)
	}
	return out
}

func newMutating(spec cursor.Node, p *program.Policy) *mutating {
	m := &mutating{base: compileBase(spec, p, program.Mutate)}
	spec.Field("reinvocationPolicy").OneOf("Never", "IfNeeded")
	replacesAtomic := spec.Field("evaluation").Field("useServerSideApply").Bool(false)
	for _, item := range spec.Field("mutations").Items() {
		item.Allow("patchType", "applyConfiguration", "jsonPatch")
		isJSONPatch := item.Field("patchType").Required().OneOf("ApplyConfiguration", "JSONPatch") == "JSONPatch"
		body, other := item.Field("applyConfiguration"), item.Field("jsonPatch")
		if isJSONPatch {
			body, other = other, body
		}
		if other.IsSet() {
			other.Warnf("%s has no effect with this patchType", other.Key())
		}
		if body.Required().Allow("expression") {
			m.mutations = append(m.mutations, mutation{m.Compile(body.Field("expression"), celexpr.Anything), isJSONPatch, replacesAtomic})
		}
	}
	return m
}

func (m *mutating) Run(s eval.Session) eval.Outcome {
	if m.Native {
		f, before := celexpr.FrameOf(s), s.Subject().Object
		out := eachBinding(s, m.params, func(params value.Value) eval.Outcome {
			inputs := m.inputsOf(s)
			inputs.Params = params
			if out := m.enter(s, f, inputs, m.conditions); out.Status != verdict.None {
				return out
			}
			return m.mutate(s, f, inputs, &s.Subject().Object)
		})
		if out.Status == verdict.Error {
			s.Subject().Object = before
		}
		return out
	}
	inputs := new(celexpr.Inputs)
	f, out := m.begin(s, inputs)
	if out.Status != verdict.None {
		return out
	}
	return m.mutate(s, f, inputs, &s.Subject().Object)
}

// mutate changes the object only if every mutation works. Each sees those before it.
func (m *mutating) mutate(s eval.Session, f *celexpr.Frame, inputs *celexpr.Inputs, object *value.Value) eval.Outcome {
	current := *object
	for _, step := range m.mutations {
		patch, err := step.evaluate(f)
		if err == nil {
			current, err = step.apply(s, current, m.viewOf(s).Path(), patch)
		}
		if err != nil {
			return s.Errored("failed to evaluate policy", err)
		}
		if m.Native {
			// Kubernetes evaluates the variables afresh for each mutation, and Kyverno once.
			f.Bind(inputs, m.Variables)
		}
		f.SetObject(current, through(s, m.viewOf(s), current))
	}
	out := m.annotate(s, f, eval.Outcome{Status: verdict.Pass})
	if out.Status == verdict.Pass && !value.Equal(current, *object) {
		*object = current
	}
	return out
}

func (step mutation) evaluate(f *celexpr.Frame) (value.Value, error) {
	if step.isJSONPatch {
		return f.ValueWithoutView(step.expression)
	}
	return f.Configuration(step.expression)
}

// apply merges an ApplyConfiguration at path. A JSON Patch starts at the root.
func (step mutation) apply(s eval.Session, object value.Value, path []string, patch value.Value) (value.Value, error) {
	arena := s.Env().Arena
	if !step.isJSONPatch {
		if patch.Kind() != value.Object {
			return object, errors.New("an ApplyConfiguration must give an Object")
		}
		if patch.Len() == 0 {
			return object, nil
		}
		schemaOf := func(kind admission.GroupVersionKind) (value.Value, error) { return s.AskAbout(eval.QuerySchema, kind) }
		merger := ssa.Merger{Arena: arena, Meter: s.Meter(), RefusesAtomic: !step.replacesAtomic}
		return merger.Merge(object, arena.WithPath(value.EmptyObject, path, patch), schemaOf)
	}
	if patch.Kind() != value.Array {
		return object, errors.New("a JSONPatch expression must give a list of JSONPatch")
	}
	patched, err := patcher{arena, s.Meter()}.applyAll(object, patch.Items())
	switch {
	case errors.Is(err, jsonpatch.ErrTestFailed):
		return object, nil // In Kubernetes, a test is how a patch says when it applies.
	case err != nil:
		return object, err
	}
	return patched, nil
}
