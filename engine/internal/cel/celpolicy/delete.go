package celpolicy

import (
	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// deleting is a DeletingPolicy. It passes for an object that it would delete.
type deleting struct {
	base
	conditions []*celexpr.Expression
}

func compileDeleting(spec cursor.Node, p *program.Policy) {
	spec.Allow("matchConstraints", "conditions", "variables", "schedule", "deletionPropagationPolicy")
	work := compile.Deletion(spec)
	d := &deleting{base: compileBase(spec, p, program.Cleanup)}
	d.conditions = compileConditions(&d.Scope, spec.Field("conditions"))
	// No request takes part in a deletion, so its operations mean nothing.
	for _, rules := range [][]resourceRule{d.constraints.rules, d.constraints.excluded} {
		for i := range rules {
			rules[i].operations = admission.AnyOperation
		}
	}
	p.Admission, p.FailurePolicy = false, program.FailOpen
	d.install(p, d)
	p.Rules[0].Work = work
}

func (d *deleting) Run(s eval.Session) eval.Outcome {
	f, out := d.begin(s, new(celexpr.Inputs))
	if out.Status != verdict.None {
		out.Status = max(out.Status, verdict.Skip) // An exception that reports a pass must not cause a deletion.
		return out
	}
	hold, err := allHold(f, d.conditions)
	switch {
	case err != nil:
		return s.Errored("failed to evaluate the conditions", err)
	case !hold:
		return eval.Outcome{Status: verdict.Fail, Message: "the conditions are not met, so the resource would be kept"}
	}
	return eval.Outcome{Status: verdict.Pass}
}
