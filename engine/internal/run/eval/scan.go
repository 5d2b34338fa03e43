package eval

import (
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// checkMutated judges a stored object by a mutation, and leaves it as it is.
func (e *Evaluator) checkMutated() Outcome {
	stored := e.subject.Object
	out := e.runScript()
	changed := !value.Equal(stored, e.subject.Object)
	e.subject.Object = stored
	switch {
	case out.Status != verdict.Pass || out.Message != "":
		return out
	case changed:
		return Outcome{Status: verdict.Fail, Message: "mutation is not applied"}
	}
	return Outcome{Status: verdict.Pass, Message: "success"}
}
