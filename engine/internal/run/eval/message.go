package eval

import (
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// The messages here keep Kyverno's wording, which people's scripts match.

// message renders a policy's own message. A variable that cannot be resolved
// leaves the verdict alone, and stays in the text as it was written.
func (e *Evaluator) message(text *template.Text) string {
	message := text.BestEffort(&e.env) // This may be what first reads a Secret.
	if _, isConstant := text.Constant(); !isConstant && e.hidesValues() {
		e.mayQuoteSecret = true
	}
	return message
}

func (e *Evaluator) ruleName() string { return e.view.RuleName(&e.arena, e.rule.Name) }

func (e *Evaluator) denyMessage() string {
	if message := e.withConditionMessages(e.message(e.rule.Validation.Message), true); message != "" {
		return message
	}
	return e.arena.Concat("validation error: rule ", e.ruleName(), " failed")
}

// failedPattern is an alternative that failed, and its decisive mismatch.
type failedPattern struct {
	alternative, mismatch int
}

func (e *Evaluator) patternMessage(check *program.Check, failures []failedPattern, at focus) string {
	own, name := e.message(e.rule.Validation.Message), e.ruleName()
	buf := append(e.arena.Scratch(), "validation error:"...)
	if own != "" {
		buf = append(append(buf, ' '), own...)
		if !strings.HasSuffix(own, ".") {
			buf = append(buf, '.')
		}
	}
	for _, failure := range failures {
		buf = append(append(buf, " rule "...), name...)
		if check.AnyPattern {
			buf = append(strconv.AppendInt(append(buf, '['), int64(failure.alternative), 10), ']')
		}
		buf = append(buf, " failed at path "...)
		if !at.isElement {
			buf = append(buf, e.view.Pointer()...)
		}
		buf = e.checker.Mismatches[failure.mismatch].AppendKyvernoPath(buf)
	}
	return e.arena.Keep(buf)
}
