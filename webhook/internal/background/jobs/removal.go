package jobs

import (
	"cmp"
	"context"
	"time"

	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	maxRemovals = 10_000
	// A replica remembers a removal for long enough to finish it for a leader that dies.
	removalMemory = 10 * time.Minute
)

// removal is the work of deleting what a rule that is gone has generated.
type removal struct {
	job          job
	at           time.Time
	resources    []kube.Resource
	failures     int
	isSecondPass bool
}

func (l *leader) remove(ctx context.Context, owner generate.Owner, t removal) {
	generator := generate.Generator{Env: l.Env, Writer: l.Writer, Exists: l.table.exists}
	goes := func(o generate.Object) bool {
		return fateOf(situation{job: &t.job, outcome: ruleDeleted, isCopy: o.SourceUID != ""}) == remove
	}
	var err error
	for _, resource := range t.resources {
		err = cmp.Or(err, generator.DeleteAll(ctx, owner, resource, goes))
	}
	switch {
	case l.table.exists(owner): // The rule is back.
	case err != nil:
		t.failures++
		if delay := retryDelay(err, t.failures); delay > 0 {
			l.removals.Offer(owner, t, delay)
		}
		l.warnings.Do(func() {
			l.Env.Log.Warn("the objects of a rule that is gone cannot be deleted", "policy", owner.Policy, "error", err)
		})
	case !t.isSecondPass: // A task may have been making one more.
		t.isSecondPass = true
		l.removals.Offer(owner, t, 2*time.Second)
	}
}
