package eval

import (
	"fmt"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/jsonpatch"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/rule/pattern"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// What takes work to say is said here, behind a test for the recorder.

func (e *Evaluator) endStep(out Outcome) {
	if e.env.Trace != nil {
		e.traceEnd(out)
	}
}

func (e *Evaluator) traceEnd(out Outcome) { e.env.Trace.End(out.Status.String(), out.Message) }

func (e *Evaluator) beginRule() {
	if e.env.Trace != nil {
		e.env.Trace.Begin(trace.Rule, e.ruleName())
	}
}

func (e *Evaluator) beginElement(loop *program.Loop, index int) {
	if e.env.Trace != nil {
		e.env.Trace.Begin(trace.Element, fmt.Sprintf("%d of %s", index, loop.List))
	}
}

func (e *Evaluator) noteMiss(miss match.Miss) {
	if e.env.Trace == nil {
		return
	}
	actual := map[match.Miss]string{
		"kinds": e.request.Kind.Kind, "operations": e.subject.Operation.String(), "namespaces": e.request.MatchNamespace(),
		"name": e.Verdict.Name, "names": e.Verdict.Name, "subjects": e.request.UserInfo.Get("username").Str(),
	}
	detail := "the request does not satisfy " + string(miss)
	if text, ok := actual[miss]; ok {
		if miss == "kinds" && e.request.Subresource != "" {
			text = e.request.Parent.Kind + "/" + e.request.Subresource
		}
		detail = fmt.Sprintf("%q is not in %s", text, miss)
	}
	e.env.Trace.Note(trace.Match, "match", "false", detail)
}

func (e *Evaluator) notePattern(index int, result pattern.Outcome, mismatches []pattern.Mismatch, at focus) {
	base := e.view.Pointer()
	if at.isElement {
		base, _ = e.locate(at.value)
	}
	e.env.Trace.Begin(trace.Pattern, fmt.Sprint(index))
	for _, mismatch := range mismatches {
		found, expected := "nothing", mismatch.Expected()
		if mismatch.Found.Exists() {
			found = e.env.Trace.Show(mismatch.Found)
		}
		if e.hidesValues() && len(e.checker.Holes) > 0 {
			expected = hidden
		}
		e.env.Trace.Note(trace.Mismatch, base+mismatch.Path, "fail", "found "+found+", expected "+expected)
	}
	switch result {
	case pattern.Pass:
		e.endStep(passed)
	case pattern.Fail:
		e.endStep(Outcome{Status: verdict.Fail})
	default:
		e.endStep(skipped("the anchor on " + e.checker.SkippedAt + " does not hold"))
	}
}

func (e *Evaluator) notePatch(before, after value.Value) {
	if e.env.Trace == nil {
		return
	}
	patch, err := value.Parse(new(jsonpatch.Differ).AppendPatch(nil, before, after))
	if err != nil {
		e.env.Trace.Note(trace.Patch, "", "skip", "it changes nothing: an anchor does not hold, or the values are already there")
		return
	}
	e.env.Trace.Note(trace.Patch, "", "pass", e.env.Trace.Show(patch))
}
