// Package jobs runs the rules that generate objects or mutate existing ones.
//
// The leader runs them for what its watches show of stored objects, and so can
// derive all of that again. What only a request shows, such as a deletion or
// the user, is run by the replica that served the request.
//
// A job is one such rule. A task is the need to run one policy for one trigger, a run is one try
// at a task, and a step is one job's part in a run. A sweep makes a task for each of a policy's triggers.
package jobs

import (
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/policyreport"
	"github.com/stile-policy/stile/webhook/internal/background/queue"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// workers bounds the calls in flight: the API server gives one account one share.
var workers = queue.Workers{Shared: 4, Spare: 8}

// Config is what a [Controller] needs.
type Config struct {
	Env     *work.Env
	Writer  *work.Writer
	Reports *policyreport.Reporter
	// Namespace is Stile's own, whose objects set nothing off.
	Namespace string
	// Interval is how often everything is checked, though no watch has asked for it.
	Interval time.Duration
	// MaxTasks, unless it is 0, replaces the usual bound on the tasks that wait.
	MaxTasks int
	// NeedsChanged hears that [Controller.Needs] has more for a policy. It must not block.
	NeedsChanged func(engine.PolicyID)
}

// Controller is safe for concurrent use.
type Controller struct {
	Config
	table    *table
	leader   atomic.Pointer[leader]
	warnings rate.Sometimes

	requests *queue.Queue[string, *followUp]
	username atomic.Pointer[string]
}

// New returns a controller that writes nothing until it runs.
func New(config Config) *Controller {
	return &Controller{
		Config: config, table: newTable(), warnings: rate.Sometimes{First: 100, Interval: 10 * time.Second},
		requests: queue.New(queue.Config[string, *followUp]{
			Tenant: func(_ string, f *followUp) string { return f.namespace },
			Places: maxFollowUps, Size: func(f *followUp) int { return len(f.review) }, Bytes: maxFollowUpBytes,
		}),
	}
}

// Replaced takes a policy's new version. It never blocks.
func (c *Controller) Replaced(id engine.PolicyID) {
	record, _ := c.Env.Policies.Record(id)
	if c.table.replace(id, &record) {
		c.leader.Load().replan()
	}
}

// ClusterChanged says that the cluster's kinds or Stile's permissions have changed. It never blocks.
func (c *Controller) ClusterChanged() {
	if l := c.leader.Load(); l != nil {
		l.delayed.Hurry()
		l.sweeps.Hurry()
		l.removals.Hurry()
		l.replan()
	}
}

// Len counts the triggers and the requests that wait.
func (c *Controller) Len() int {
	count := c.requests.Len()
	if l := c.leader.Load(); l != nil {
		count += l.tasks.Len() + l.delayed.Len() + l.sweeps.Len() + l.removals.Len()
	}
	return count
}

// retryDelay says when to try again after some failures, or 0 to give up. What the
// cluster can mend is tried for ever, and what is wrong with a policy for about a minute.
func retryDelay(err error, failures int) time.Duration {
	const first, longest, mostTries = 250 * time.Millisecond, 5 * time.Minute, 8
	if !kube.IsTransient(err) && !kube.IsUnauthorized(err) && failures > mostTries {
		return 0
	}
	return min(first<<min(failures-1, 16), longest)
}
