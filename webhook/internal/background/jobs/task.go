package jobs

import (
	"cmp"
	"context"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

type taskKey struct {
	policy     engine.PolicyID
	triggerUID string
}

// task is the need to run one policy for one trigger.
type task struct {
	// trigger has no name if a generated object's labels are all that is known of it.
	trigger kube.Reference
	causes  cause
	// since is the write behind the task. The leader's progress may not pass it until the task is done.
	// It is zero if the next leader would find the work by itself.
	since    kube.Stamp
	failures int
	// lineage is that of the background work whose write is behind the task.
	lineage *work.Lineage
	done    map[string]bool
}

// tenantOf says whose turn a task takes. What a tenant's objects set off is the tenant's, even if a cluster policy does it.
func tenantOf(key taskKey, t task) string { return cmp.Or(key.policy.Namespace, t.trigger.Namespace) }

// mergeTasks starts afresh, since what was done for the one may not do for the other.
func mergeTasks(a, b task) task {
	if b.trigger.Name == "" && a.trigger.Name != "" {
		b.trigger = a.trigger
	}
	return task{trigger: b.trigger, causes: a.causes | b.causes, since: earlier(a.since, b.since), failures: min(a.failures, b.failures), lineage: cmp.Or(b.lineage, a.lineage)}
}

// earlier takes the zero stamp for none.
func earlier(a, b kube.Stamp) kube.Stamp {
	if a == (kube.Stamp{}) || (b != (kube.Stamp{}) && a.After(b)) {
		return b
	}
	return a
}

// work runs a task, and after a failure queues it for another try.
func (l *leader) work(ctx context.Context, key taskKey, t task) {
	defer l.Env.Recover()
	failureKey := ledger.Key{Policy: key.policy, Trigger: key.triggerUID, Name: failedTask}
	owed, _ := l.failed.Get(failureKey)
	t.causes |= owed.Causes
	p := l.table.get(key.policy)
	if p == nil || t.causes == 0 {
		return
	}
	if t.done == nil {
		t.done = map[string]bool{}
	}
	err := l.reconcile(ctx, p, key, &t)
	if err == nil {
		l.failed.Delete(failureKey)
	}
	if err == nil || ctx.Err() != nil {
		return
	}
	t.failures++
	isSafe := l.noteFailure(tenantOf(key, t), failureKey, t.failures, failure{Message: "for " + t.trigger.String() + ": " + err.Error(), Trigger: t.trigger, Causes: t.causes})
	if isSafe { // Whichever task for the trigger comes next now does the work, once.
		t.causes, t.since = 0, kube.Stamp{}
	}
	if isQueued := l.delayed.Offer(key, t, l.retryDelay(t.failures)); !isQueued {
		l.leaveToSweep(key, t, "retries", time.Minute)
	}
}
