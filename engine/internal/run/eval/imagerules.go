package eval

import (
	"cmp"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// What the evaluator does for the rules that verify images. Their bodies are scripts.

// pinImages is a second pass over the mutate phase, since any mutation may change an image.
func (e *Evaluator) pinImages() {
	e.isPinning = true
	e.runPolicies()
	e.isPinning = false
}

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
