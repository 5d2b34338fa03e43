package eval

import (
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// Most rules are alike: they match every Pod, and have one plain pattern that it passes. This file proves that in a few steps.
// Any other rule, and any other outcome, is left to rule.go. So is every rule that is explained, which tests compare these with.

// provePass records the rule's pass and is true, or does nothing.
func (e *Evaluator) provePass() bool {
	needsStages := e.env.Trace != nil || e.options.Purpose == Matching || e.subject.Operation == admission.Delete
	if needsStages || e.rule.Match != *e.matchedBlock() || e.policy.Broken != "" || e.set.HasAttached(e.policy) || e.checkDeadline() != nil {
		return false
	}
	if !e.checker.Passes(e.rule.Validation.Patterns[0], e.wholeObject().value) {
		return false
	}
	result := e.Verdict.AddRule()
	result.Policy, result.Rule, result.Phase, result.View = e.policy, e.rule, program.Validate, e.view
	result.Status, result.Object, result.FirstViolation = verdict.Pass, e.subject.Object, int32(len(e.Verdict.Violations))
	e.Verdict.HasRemarks = e.Verdict.HasRemarks || e.policy.EmitWarning
	return true
}

// matchedBlock is the place of the last block that matched the request by kind and operation alone. Equal blocks are one Block.
func (e *Evaluator) matchedBlock() **match.Block {
	if e.subject.AsPod {
		return &e.matchedAsPod
	}
	return &e.matchedAsSent
}

// matchBlock evaluates the rule's match, unless an earlier rule has.
func (e *Evaluator) matchBlock() (match.Miss, error) {
	block, matched := e.rule.Match, e.matchedBlock()
	if e.subject.AsCreated || e.env.Trace != nil || block == nil {
		return block.Matches(&e.subject)
	}
	if block == *matched {
		return match.Hit, nil
	}
	miss, err := block.Matches(&e.subject)
	if miss == match.Hit && err == nil && block.NamesOnlyKinds() {
		*matched = block
	}
	return miss, err
}

// holdForOperation reports whether preconditions are known to hold from the request's operation alone.
func (e *Evaluator) holdForOperation(guard *program.Guard) bool {
	// A preset may give the variable another operation, and the roles are looked up when it is read.
	return guard.Preconditions.HoldsFor(e.subject.Operation) && e.env.Trace == nil && !e.options.HasPresets && !e.rule.ReadsRoles
}
