package eval

import (
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// checkMutated judges a stored object by a mutation, and leaves it as it is.
func (e *Evaluator) checkMutated() outcome {
	stored := e.subject.Object
	out := e.runScript()
	changed := !value.Equal(stored, e.subject.Object)
	switch e.subject.Object = stored; {
	case out.status != verdict.Pass || out.message != "":
		return out
	case changed:
		return outcome{status: verdict.Fail, message: "mutation is not applied"}
	}
	return outcome{status: verdict.Pass, message: "success"}
}
