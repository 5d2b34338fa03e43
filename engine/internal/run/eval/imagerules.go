package eval

import (
	"cmp"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// What the evaluator does for the rules that verify images. Their bodies are scripts.

// ImageScript is the [Script] of a rule of kyverno.io that verifies images.
type ImageScript interface {
	// MayNameImage is false only if the rule is sure to name none of the object's images. It runs in a broken policy too.
	MayNameImage(Session) bool
}

// namesNoImage keeps a rule from giving any result, such as an error of its preconditions, for others' images.
func (e *Evaluator) namesNoImage() bool {
	script, isImageScript := e.rule.Script.(ImageScript)
	return isImageScript && !script.MayNameImage(Session{e})
}

// pinning is the state of [Evaluator.pinImages].
type pinning struct {
	object value.Value // with the digests so far
	// rules are those that apply to the object as it was.
	rules       []pinningRule
	isVerifying bool
}

type pinningRule struct {
	policy  *program.Policy
	rule    *program.Rule
	view    program.View
	outcome Outcome
}

// Pinned is what a script gives in the mutate phase, if it names some of the object's images.
func Pinned(images int) Outcome {
	if images == 0 {
		return Outcome{}
	}
	return Outcome{Status: verdict.Pass, alternative: int32(images)}
}

// pinImages is a second pass over the mutate phase, since any mutation may change an image.
//
// A digest can take an image out of a rule, whose preconditions may ask for its tag. The validate
// phase would then pass it over, so such a rule verifies here, on the object as it was.
func (e *Evaluator) pinImages() {
	before := e.subject.Object
	e.pinning = &pinning{object: before}
	e.runPolicies()
	p := *e.pinning
	for i := 0; i < len(p.rules) && !value.Same(before, p.object); i++ {
		r := &p.rules[i]
		e.policy, e.rule, e.view, e.subject.AsPod = r.policy, r.rule, r.view, r.view != program.Direct
		if e.outcomeOnceMutated(p.object) == r.outcome {
			continue
		}
		e.subject.Object, e.phase, e.pinning.isVerifying = before, program.Validate, true
		e.env.Trace.Begin(trace.Policy, e.policy.ID.Name)
		e.runRule()
		e.env.Trace.End("", "")
		e.phase, e.pinning.isVerifying = program.Mutate, false
	}
	e.subject.Object, e.pinning = p.object, nil
}

func (e *Evaluator) outcomeOnceMutated(object value.Value) Outcome {
	recorder := e.env.Trace
	e.subject.Object, e.env.Trace = object, nil
	e.env.Meter.Start(e.ctx, &e.arena)
	out := e.decide()
	e.env.Trace, e.detail = recorder, verdict.Detail{}
	return out
}

// isPinning reports whether the running rule only pins. It then has no result: its validation says what went wrong.
func (e *Evaluator) isPinning() bool { return e.pinning != nil && !e.pinning.isVerifying }

func (e *Evaluator) notePinning(out Outcome) {
	e.detail = verdict.Detail{}
	if out.alternative > 0 {
		e.pinning.rules = append(e.pinning.rules, pinningRule{e.policy, e.rule, e.view, out})
	}
}

// ObjectToPin points to the object that gets the digests. Rules go on seeing it without them.
func (s Session) ObjectToPin() *value.Value { return &s.e.pinning.object }

// IsPinnedApart reports whether the rule validates an object whose digests are in [Session.ObjectToPin].
func (s Session) IsPinnedApart() bool { return s.e.pinning != nil && s.e.pinning.isVerifying }

// ImageMemory points to what the image rules of one request share. It starts as nil.
func (s Session) ImageMemory() *any { return &s.e.imageMemory }

// PodView is where the object keeps a Pod's spec. ok is false if it has none.
func (s Session) PodView() (view program.View, ok bool) {
	view = cmp.Or(s.e.controller.View(), s.e.view)
	return view, view != program.Direct || s.e.request.Kind.Is("", "Pod")
}

// EachImage visits the images of the object, each with the name of its list and its JSON Pointer. As in Kyverno,
// a rule's extractors for the object's kind take the place of the containers. It goes on after an error, and gives the first.
func (s Session) EachImage(visit func(list, pointer, text string)) (first error) {
	e := s.e
	extract := func(x *program.Extractor, view program.View) {
		err := e.eachHolder(x, e.subject.Object.At(view.Path()...), x.Path, view.Pointer(), func(holder value.Value, pointer string) error {
			text, err := e.imageIn(x, holder)
			if text != "" && err == nil {
				visit(x.Name, pointer, text)
			}
			return err
		})
		first = cmp.Or(first, err)
	}
	hasOwn := false
	for i := range e.rule.Extractors {
		if x := &e.rule.Extractors[i]; x.Kind == e.request.Kind.Kind {
			hasOwn = true
			extract(x, program.Direct)
		}
	}
	if view, hasPod := s.PodView(); hasPod && !hasOwn {
		for i := range podExtractors {
			extract(&podExtractors[i], view)
		}
	}
	return first
}

// amendment has the last word on a result, once every policy has run.
type amendment struct {
	result int // its place in the verdict
	judge  func(verdict.Status) Outcome
}

// AmendLater has judge look at the status of the result to come, once every policy has run.
// It may put a failure or an error in its place, or give no outcome.
func (s Session) AmendLater(judge func(verdict.Status) Outcome) {
	s.e.amendments = append(s.e.amendments, amendment{len(s.e.Verdict.Rules), judge})
}

func (e *Evaluator) amendResults() {
	v := &e.Verdict
	for _, a := range e.amendments {
		result := &v.Rules[a.result]
		out := a.judge(result.Status)
		if out.Status == verdict.None {
			continue
		}
		e.policy, e.rule = result.Policy, result.Rule
		out = e.settle(out, result)
		result.Status, result.Message = out.Status, out.Message
		v.Denied, v.HasRemarks = v.Denied || result.Denies, true
		e.env.Trace.Note(trace.Policy, e.policy.ID.Name, out.Status.String(), out.Message)
	}
	e.amendments = nil
}
