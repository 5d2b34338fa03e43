package jobs

import (
	"cmp"
	"context"
	"time"

	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// removalTask deletes what a rule that is gone has generated.
type removalTask struct {
	job       job
	resources []kube.Resource
	passes    int
	failures  int
}

func (l *leader) remove(ctx context.Context, owner generate.Owner, t removalTask) {
	generator := generate.Generator{Env: l.Env, Writer: l.Writer, Exists: l.table.exists}
	var err error
	for _, resource := range t.resources {
		err = cmp.Or(err, generator.DeleteAll(ctx, owner, resource, t.job.OrphanClones))
	}
	switch {
	case l.table.exists(owner):
	case err != nil:
		t.failures++
		if delay := retryDelay(err, t.failures); delay > 0 {
			l.removals.Offer(owner, t, delay)
		}
		l.complaints.Do(func() {
			l.Env.Log.Warn("the objects of a rule that is gone cannot be deleted", "policy", owner.Policy, "error", err)
		})
	case t.passes == 0: // A task may have been making one more.
		t.passes++
		l.removals.Offer(owner, t, 2*time.Second)
	}
}
