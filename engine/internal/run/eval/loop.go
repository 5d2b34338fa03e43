package eval

import (
	"errors"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/jmespath"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// elements evaluates the list of a loop for which a missing list is empty.
func (e *Evaluator) elements(loop *program.Loop) ([]value.Value, error) {
	elements, err := e.requiredElements(loop)
	if isAbsence(err) {
		return nil, nil
	}
	return elements, err
}

// requiredElements evaluates a loop's list. Null is empty, and anything else that is not a list is a list of itself.
func (e *Evaluator) requiredElements(loop *program.Loop) ([]value.Value, error) {
	list, err := loop.List.Eval(&e.env)
	switch {
	case err != nil || list.IsNil():
		return nil, err
	case list.Kind() == value.Array:
		return list.Items(), nil
	}
	single := e.arena.Items(1)
	single[0] = list
	return single, nil
}

// isAbsence tells an error that only says that a key is not there.
func isAbsence(err error) bool { return err != nil && jmespath.IsMissingKey(err) && !IsOutage(err) }

// IsOutage reports whether an error is of the host or the budget, and so says nothing about the object.
func IsOutage(err error) bool {
	_, failedLookup := errors.AsType[*lookupError](err)
	return failedLookup || errors.Is(err, budget.ErrExceeded)
}

// enter binds an element, on top of the first depth bindings, and evaluates
// the loop's guard for it.
func (e *Evaluator) enter(loop *program.Loop, depth int, element value.Value, index int) (Outcome, error) {
	const stepsPerElement = 8
	if !e.env.Meter.Spend(stepsPerElement + depth + len(loop.Guard.Context)) {
		return Outcome{}, e.env.Meter.Err()
	}
	nesting := 0
	for i := range e.bindings[:depth] {
		if e.bindings[i].entry == nil {
			nesting++
		}
	}
	e.bindings = append(e.bindings[:depth], binding{value: element, index: index, nesting: nesting})
	return e.guard(&loop.Guard)
}
