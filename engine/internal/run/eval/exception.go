package eval

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// findExceptions leaves in e.exceptions those that exempt the request from the
// rule. They see a controller as it is, not through the rule's view.
func (e *Evaluator) findExceptions() error {
	e.exceptions = e.exceptions[:0]
	if !e.set.HasAttached(e.policy) {
		return nil
	}
	// A kyverno.io exception names no kind, and other kinds of policy may have the same name.
	if kind := e.policy.ID.Kind; kind != "ClusterPolicy" && kind != "Policy" {
		return nil
	}
	candidate := e.firstAttached()
	if candidate == nil {
		return nil
	}
	name, view := e.ruleName(), e.view
	e.view, e.subject.AsPod, e.subject.ForException = program.Direct, false, true
	var err error
	for ; candidate != nil && err == nil; candidate = e.nextAttached() {
		isOnlyForRequests := !candidate.Background && e.options.Purpose == Scanning
		if isOnlyForRequests || !e.namesRule(candidate.Exception, name) {
			continue
		}
		e.env.Trace.Begin(trace.Exception, candidate.ID.Name)
		var applies bool
		applies, err = e.exceptionApplies(candidate.Exception)
		e.env.Trace.End(strconv.FormatBool(applies), "")
		if applies {
			e.exceptions = append(e.exceptions, candidate)
		}
	}
	e.view, e.subject.AsPod, e.subject.ForException = view, view != program.Direct, false
	return err
}

func (e *Evaluator) namesRule(exception *program.Exception, rule string) bool {
	return slices.ContainsFunc(exception.From, func(from program.Exempted) bool {
		return from.Policy == e.policy.ID.Name && from.Namespace == e.policy.ID.Namespace && wildcard.MatchAny(from.Rules, rule)
	})
}

func (e *Evaluator) exceptionApplies(exception *program.Exception) (bool, error) {
	applies, err := exception.Match.Excludes(&e.subject)
	if applies {
		e.conditions = e.conditions[:0]
		applies, err = exception.Conditions.Eval(&e.env, &e.conditions)
	}
	if err != nil && !IsOutage(err) {
		return false, nil // Conditions that do not fit the object exempt nothing, and the rule runs.
	}
	return applies, err
}

func (e *Evaluator) excepted() Outcome {
	names := make([]string, len(e.exceptions))
	for i, exception := range e.exceptions {
		names[i] = exception.ID.Namespace + "/" + exception.ID.Name
	}
	e.detail.Exceptions = slices.Clone(e.exceptions)
	return skipped("rule is skipped due to policy exceptions " + strings.Join(names, ", "))
}
