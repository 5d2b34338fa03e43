package lint

import (
	"context"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// stages are the parts that [CheckStatic] leaves out. They are called only through
// here, so that a program which does not call [Check] links none of them.
type stages struct {
	saw      func(r *ruleLinter, owner shapes, field string, at cursor.Node, isForEach bool)
	apiCall  func(*ruleLinter, cursor.Node)
	celCalls func(*ruleLinter, cursor.Node)
	claim    func(*ruleLinter, cursor.Node)
	// finish runs once all the rules of a policy are read.
	finish func(*linter)
}

func allStages(ctx context.Context) stages {
	finish := func(l *linter) {
		l.missedContainers()
		l.silence()
		tryFindings(ctx, l)
	}
	return stages{(*ruleLinter).saw, (*ruleLinter).apiCall, (*ruleLinter).celCalls, (*ruleLinter).claim, finish}
}

func noStages() stages {
	skip := func(*ruleLinter, cursor.Node) {}
	return stages{func(*ruleLinter, shapes, string, cursor.Node, bool) {}, skip, skip, skip, (*linter).silence}
}
