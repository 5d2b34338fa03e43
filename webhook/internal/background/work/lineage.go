package work

import (
	"context"
	"fmt"
	"sync/atomic"
)

// maxRepeats lets a rule pass a change along a short chain of objects.
const maxRepeats = 10

// ErrLoop is why a rule may not write again.
var ErrLoop = fmt.Errorf("the rule sets itself off, and was stopped after %d writes", maxRepeats)

// Lineage is the chain of rules that has led to a write, each set off by a write of the one before. A nil one is a user's write.
type Lineage struct {
	parent   *Lineage
	rule     string
	isRepeat bool
	// repeats counts, for all that follows from one first rule, the writes of rules that are their own ancestors.
	repeats *atomic.Int32
}

type lineageKey struct{}

// Then returns a context for the writes of a rule that l has set off.
func (l *Lineage) Then(ctx context.Context, rule string) context.Context {
	next := &Lineage{parent: l, rule: rule, repeats: new(atomic.Int32)}
	for ancestor := l; ancestor != nil; ancestor = ancestor.parent {
		next.repeats, next.isRepeat = ancestor.repeats, next.isRepeat || ancestor.rule == rule
	}
	return context.WithValue(ctx, lineageKey{}, next)
}

func lineageOf(ctx context.Context) *Lineage {
	l, _ := ctx.Value(lineageKey{}).(*Lineage)
	return l
}

// mayWrite counts a write.
func (l *Lineage) mayWrite() bool { return l == nil || !l.isRepeat || l.repeats.Add(1) <= maxRepeats }

// didNotWrite takes one back that has failed.
func (l *Lineage) didNotWrite() {
	if l != nil && l.isRepeat {
		l.repeats.Add(-1)
	}
}
