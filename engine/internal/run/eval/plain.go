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
	if needsStages || !e.matched.has(e.rule.Match, e.subject.AsPod) || e.policy.Broken != "" || e.set.HasAttached(e.policy) || e.checkDeadline() != nil {
		return false
	}
	if !e.checker.Passes(e.rule.Validation.Patterns[0], e.wholeObject().value) {
		e.env.Meter.Start(e.ctx, &e.arena)
		return false
	}
	result := e.Verdict.AddRule()
	result.Policy, result.Rule, result.Phase, result.View = e.policy, e.rule, program.Validate, e.view
	result.Status, result.Object, result.FirstViolation = verdict.Pass, e.subject.Object, int32(len(e.Verdict.Violations))
	e.Verdict.HasRemarks = e.Verdict.HasRemarks || e.policy.EmitWarning
	return true
}

// matchedBlocks are the last that matched the request by kind and operation alone. Equal blocks are one Block.
type matchedBlocks struct{ asSent, asPod *match.Block }

func (m *matchedBlocks) has(block *match.Block, asPod bool) bool {
	return (asPod && block == m.asPod) || (!asPod && block == m.asSent)
}

func (m *matchedBlocks) note(block *match.Block, asPod bool) {
	if asPod {
		m.asPod = block
	} else {
		m.asSent = block
	}
}

// matchBlock evaluates the rule's match, unless an earlier rule has.
func (e *Evaluator) matchBlock() (match.Miss, error) {
	block := e.rule.Match
	if e.subject.AsCreated || e.env.Trace != nil || block == nil {
		return block.Matches(&e.subject)
	}
	if e.matched.has(block, e.subject.AsPod) {
		return match.Hit, nil
	}
	miss, err := block.Matches(&e.subject)
	if miss == match.Hit && err == nil && block.NamesOnlyKinds() {
		e.matched.note(block, e.subject.AsPod)
	}
	return miss, err
}

// holdForOperation reports whether preconditions are known to hold from the request's operation alone.
func (e *Evaluator) holdForOperation(guard *program.Guard) bool {
	// A preset may give the variable another operation, and the roles are looked up when it is read.
	return guard.Preconditions.HoldsFor(e.subject.Operation) && e.env.Trace == nil && !e.options.HasPresets && !e.rule.ReadsRoles
}
