package eval

import (
	"fmt"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/k8s/mergekeys"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/mutate"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// patchable is an object being mutated.
type patchable struct {
	// visible is what variables see. It catches up after each foreach, so that
	// the elements of one loop all see the same object.
	visible *value.Value
	current value.Value
	path    []string // to the part that patches apply to
	place   mutate.Place
}

// mutate runs the rule's mutation on an object. After an error the object is as it was.
func (e *Evaluator) mutate(object *value.Value, path []string) Outcome {
	before := *object
	p := patchable{visible: object, current: before, path: path}
	p.place.Schema = mergekeys.For(before.Get("apiVersion").Str(), before.Get("kind").Str())
	p.place.MovesNothing = e.isInStoredOrder(before, p.place.Schema)
	for _, key := range path {
		p.place.Schema = p.place.Schema.Field(key)
	}
	err := e.applyMutation(e.rule.Mutation, &p)
	*object = before
	switch {
	case err != nil:
		return e.errored("failed to patch resource", err)
	case value.Equal(p.current, before):
		return skipped("no patches applied")
	}
	*object = p.current
	return passed
}

// isInStoredOrder is true if a merge must move no item: an update that moves a container is refused for a Pod, and restarts
// a controller's. A manifest that is sent again in its first order is merged as it was then, which gives the stored order.
func (e *Evaluator) isInStoredOrder(object value.Value, schema *mergekeys.Schema) bool {
	if e.phase == program.MutateExisting {
		return true
	}
	return e.subject.Operation == admission.Update && mutate.IsInStoredOrder(object, e.request.OldObject, schema, &e.env.Meter)
}

func (e *Evaluator) applyMutation(mutation *program.Mutation, p *patchable) error {
	if mutation.Patch != nil {
		part := p.current.At(p.path...)
		if part.IsNil() {
			part = value.EmptyObject // As in Kyverno, a patch gives a controller the Pod template that it lacks.
		}
		patched, err := mutation.Patch.Apply(&e.env, &e.checker, part, p.place)
		if err == nil {
			before := p.current
			if !value.Same(patched, part) {
				p.current = e.arena.WithPath(p.current, p.path, patched)
			}
			e.notePatch(before, p.current)
		}
		return err
	}
	depth := len(e.bindings)
	for i := range mutation.ForEach {
		e.bindings = e.bindings[:depth]
		if err := e.applyLoop(&mutation.ForEach[i], depth, p); err != nil {
			return err
		}
		*p.visible = p.current
	}
	return nil
}

func (e *Evaluator) applyLoop(loop *program.MutationLoop, depth int, p *patchable) error {
	elements, err := e.requiredElements(&loop.Loop)
	if err != nil {
		return fmt.Errorf("failed to evaluate list %s: %w", loop.List, err)
	}
	visible := *p.visible
	for index := range elements {
		if loop.Descending {
			index = len(elements) - 1 - index
		}
		if elements[index].IsNil() {
			continue
		}
		*p.visible = visible
		e.beginElement(&loop.Loop, index)
		out, err := e.enter(&loop.Loop, depth, elements[index], index)
		if err != nil {
			err = fmt.Errorf("failed to evaluate the preconditions of element %d: %w", index, err)
		} else if out.Status == verdict.Pass {
			err = e.applyMutation(&loop.Mutation, p)
		}
		e.endStep(out)
		if err != nil {
			return err
		}
	}
	return nil
}
