package celpolicy

import (
	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// generating is a GeneratingPolicy.
type generating struct {
	base
	steps []generation
}

// generation is an expression that calls generator.Apply, or else templates.
type generation struct {
	expression *celexpr.Expression
	templates  []*template
}

func compileGenerating(spec cursor.Node, p *program.Policy) {
	spec.Allow("matchConstraints", "matchConditions", "variables", "generate", "auditAnnotations", "evaluation", "useServerSideApply", "webhookConfiguration")
	evaluation := spec.Field("evaluation")
	evaluation.Allow("admission", "generateExisting", "synchronize", "orphanDownstreamOnPolicyDelete", "skipBackgroundRequests")
	work := program.Work{
		Existing: isEnabled(evaluation.Field("generateExisting"), false), Synchronize: isEnabled(evaluation.Field("synchronize"), false),
		Orphan: isEnabled(evaluation.Field("orphanDownstreamOnPolicyDelete"), false), OrphanClones: true,
		ServerSideApply: spec.Field("useServerSideApply").Bool(false),
	}
	evaluation.Field("skipBackgroundRequests").Bool(true)
	g := &generating{base: compileBase(spec, p, program.Generate)}
	for _, item := range spec.Field("generate").Required().Items() {
		item.Allow("expression", "template")
		switch body := item.Choice("expression", "template"); body.Key() {
		case "expression":
			g.steps = append(g.steps, generation{expression: g.Compile(body, celexpr.Anything)})
		case "template":
			g.steps = append(g.steps, generation{templates: compileTemplates(&g.Scope, body)})
		}
	}
	g.install(p, g)
	describeWork(spec, p, work)
}

func (g *generating) Run(s eval.Session) eval.Outcome {
	f, out := g.begin(s, new(celexpr.Inputs))
	if out.Status != verdict.None {
		return out
	}
	var err error
	for i := 0; i < len(g.steps) && err == nil; i++ {
		err = g.steps[i].run(f)
	}
	if err != nil {
		out = s.Errored("failed to evaluate policy", err)
	} else {
		out = g.annotate(s, f, eval.Outcome{Status: verdict.Pass, Message: "policy evaluated successfully"})
	}
	// Kyverno writes each object as it is applied, so an error leaves those that came before it.
	if out.Status == verdict.Pass || s.Meter().Err() == nil {
		s.Detail().Generated = value.OfItems(f.Generated)
	}
	return out
}

func (step generation) run(f *celexpr.Frame) error {
	if step.expression != nil {
		_, err := f.Value(step.expression)
		return err
	}
	for _, t := range step.templates {
		object, err := t.fill(f)
		if err == nil {
			err = f.Generate(object.At("metadata", "namespace").Str(), object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
