package eval

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// mutateTargets records a result for each existing object that the rule selects.
func (e *Evaluator) mutateTargets() {
	depth := len(e.bindings)
	for i := range e.rule.Targets {
		target := &e.rule.Targets[i]
		e.bindings, e.target = e.bindings[:depth], value.Value{}
		objects, subresource, err := e.findTargets(target)
		if err != nil {
			e.record(e.errored("failed to load targets", err))
		}
		for _, object := range objects {
			e.bindings, e.target = e.bindings[:depth], object
			e.noteRead(object)
			e.env.Trace.Begin(trace.Target, object.At("metadata", "name").Str())
			out := e.mutateTarget(target)
			e.endStep(out)
			e.detail.Target, e.detail.Patched, e.detail.Subresource = object, e.target, subresource
			e.record(out)
		}
	}
	e.target = value.Value{}
}

func (e *Evaluator) findTargets(target *program.Target) (objects []value.Value, subresource string, err error) {
	spec, err := target.Selection.Eval(&e.env)
	if err != nil {
		return nil, "", err
	}
	selection, err := e.selectionOf(spec)
	if err != nil {
		return nil, "", err
	}
	_, subresource, _ = strings.Cut(selection.kind, "/")
	objects, err = e.find(selection)
	return objects, subresource, err
}

func (e *Evaluator) mutateTarget(target *program.Target) Outcome {
	out, err := e.guard(&target.Guard)
	if err != nil {
		return e.errored("failed to evaluate preconditions", err)
	}
	if out.Status != verdict.Pass {
		return out
	}
	return e.mutate(&e.target, nil)
}
