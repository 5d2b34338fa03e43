// Package jobs runs the rules that generate objects or mutate existing ones.
//
// The leader runs them for what its watches show of stored objects, and so can
// derive all of that again. What only a request shows, such as a deletion or the user,
// comes to it through the journal, to which the replica that serves the request appends it.
//
// A job is one such rule. A task is the need to run one policy for one trigger, a run is one try
// at a task, and a step is one job's part in a run. A sweep makes a task for each of a policy's triggers.
package jobs

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/journal"
	"github.com/stile-policy/stile/webhook/internal/background/policyreport"
	"github.com/stile-policy/stile/webhook/internal/background/queue"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/blob"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// workers bounds the calls in flight: the API server gives one account one share.
var workers = queue.Workers{Shared: 4, Spare: 8}

// Config is what a [Controller] needs.
type Config struct {
	Env     *work.Env
	Writer  *work.Writer
	Reports *policyreport.Reporter
	// Store has the journal and the ledger, with a client that the write budget does not hold back.
	// Its namespace is Stile's own, whose objects set nothing off.
	Store blob.Store
	// MarkKey gives the secret that the replicas share, or "".
	MarkKey func() string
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

	journal  *journal.Journal
	identity kube.Identity
}

// New returns a controller that writes nothing until it runs.
func New(config Config) *Controller {
	return &Controller{
		Config: config, table: newTable(), warnings: rate.Sometimes{First: 100, Interval: 10 * time.Second},
		journal: journal.New(config.Store, config.Env.Log),
	}
}

// Run does what every replica must, until ctx ends.
func (c *Controller) Run(ctx context.Context) { c.journal.Run(ctx) }

// Replaced takes a policy's new version. It never blocks.
func (c *Controller) Replaced(id engine.PolicyID) {
	record, _ := c.Env.Policies.Record(id)
	// Without jobs in either version, a policy that did not compile may still have left some in the ledger.
	if l := c.leader.Load(); c.table.replace(id, &record) || (l != nil && len(l.rules.AllOf(id))+len(l.failed.Of(id, "")) > 0) {
		c.leader.Load().replan()
	}
}

// ClusterChanged says that the cluster's kinds or Stile's permissions have changed. It never blocks.
func (c *Controller) ClusterChanged() {
	if l := c.leader.Load(); l != nil {
		l.delayed.Hurry()
		l.sweeps.Hurry()
		l.removals.Hurry()
		l.requests.Hurry(func(engine.PolicyID) bool { return true })
		l.replan()
	}
}

// Len counts the triggers and the requests that wait.
func (c *Controller) Len() int {
	l := c.leader.Load()
	if l == nil {
		return 0
	}
	return l.requests.Len() + l.tasks.Len() + l.delayed.Len() + l.sweeps.Len() + l.removals.Len()
}

// Failing counts the triggers and the requests whose work keeps failing.
func (c *Controller) Failing() int {
	if l := c.leader.Load(); l != nil {
		return l.failed.Len()
	}
	return 0
}
