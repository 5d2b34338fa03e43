package jobs

import (
	"slices"
	"sync"

	"github.com/stile-policy/stile/engine"
)

// locks keeps a check from writing what it derived from one request over what a later one has just made.
type locks struct {
	// held has, for each trigger's uid, a channel that is closed when it is unlocked.
	held sync.Map
}

// lockTrigger must come before any wait for memory, which the holder of the lock may need too.
// It does nothing unless one of the policies synchronizes what requests make.
func (l *leader) lockTrigger(uid string, policies ...engine.PolicyID) (unlock func()) {
	needsLock := func(id engine.PolicyID) bool {
		p := l.table.get(id)
		return p != nil && slices.ContainsFunc(p.jobs, func(j job) bool { return j.Synchronize && j.Requests != nil })
	}
	if !slices.ContainsFunc(policies, needsLock) {
		return func() {}
	}
	done := make(chan struct{})
	for {
		other, isHeld := l.generating.held.LoadOrStore(uid, done)
		if !isHeld {
			return func() {
				l.generating.held.Delete(uid)
				close(done)
			}
		}
		<-other.(chan struct{})
	}
}
