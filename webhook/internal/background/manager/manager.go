// Package manager puts together the work that follows admission:
// generation, mutation of existing objects, cleanup, reports and Events.
package manager

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/cleanup"
	"github.com/stile-policy/stile/webhook/internal/background/events"
	"github.com/stile-policy/stile/webhook/internal/background/jobs"
	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/background/policyreport"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/background/writerate"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/lookup"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/cluster/settings"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/blob"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// Reports says which results go into reports.
type Reports string

// The choices.
const (
	ReportAll      Reports = "all"
	ReportFailures Reports = "failures"
	ReportNone     Reports = "none"
)

// Options are the operator's choices.
type Options struct {
	WritesPerSecond            int
	Reports                    Reports
	ReportAPI                  policyreport.API
	ReportMinAge, ScanInterval time.Duration
	Events                     bool
	// CleanupAs, if set, is the user to impersonate for cleanup.
	CleanupAs string
}

// Config is what a [Manager] needs.
type Config struct {
	Options
	Client    *kube.Client
	Discovery *kube.Discovery
	Policies  *store.Store
	Settings  func() *settings.Settings
	Host      *lookup.Host
	// NeedsChanged hears that a policy has turned out to lack a permission. It must not block.
	NeedsChanged func(engine.PolicyID)
	// MarkKey gives the secret that the replicas share, or "".
	MarkKey func() string
	// Name and Namespace are the installation's, and Identity the replica's.
	Name, Namespace, Identity string
	Metrics                   *metrics.Metrics
	Log                       *slog.Logger

	maxTasks int // for tests
}

// Manager is safe for concurrent use.
type Manager struct {
	env                   *work.Env
	client                *kube.Client
	store                 blob.Store
	own, deleter          *rbac.Reviewer
	reports               *policyreport.Reporter
	results               *pendingResults
	jobs                  *jobs.Controller
	scheduler             *cleanup.Scheduler
	reaper                *cleanup.Reaper
	unscanned, exceptions policySet
	asides                *semaphore.Weighted
}

// New makes no call.
func New(config Config) *Manager {
	// A write takes a few reads, and the write rate is what is to hold the work back.
	const callsPerWrite, leastCalls = 6, 100
	calls := max(callsPerWrite*config.WritesPerSecond, leastCalls)
	client, writes := config.Client.WithRate(float64(calls), calls), writerate.New(config.WritesPerSecond)
	m := &Manager{client: config.Client, own: rbac.NewReviewer(config.Client), asides: semaphore.NewWeighted(maxAsides)}
	// A reply may be waiting for these calls, and no more of them come than requests do.
	m.store = blob.Store{Client: config.Client.WithRate(2000, 2000), Namespace: config.Namespace, Installation: config.Name}
	m.deleter = m.own
	if config.CleanupAs != "" {
		m.deleter = rbac.NewReviewer(config.Client.As(config.CleanupAs))
	}
	m.env = &work.Env{
		Client: client.BeforeEachWrite(writes.Wait), Discovery: config.Discovery, Policies: config.Policies, Settings: config.Settings,
		Granted: m.own.Current, Host: work.LimitedHost{Host: config.Host.WithClient(client)}, Dropped: config.Metrics.Dropped, Log: config.Log,
		Metrics: config.Metrics,
		Limits:  work.NewLimits(max(runtime.GOMAXPROCS(0)/2, 1)), // The other half is for admission.
	}
	spare := config.Client.WithRate(float64(calls), calls).BeforeEachWrite(writes.WaitSpare)
	if config.Events {
		m.env.Events = events.New(events.Config{
			Client: spare, Name: config.Name, Instance: config.Identity, WantsSuccess: m.wantsSuccess, Dropped: config.Metrics.Dropped, Log: config.Log,
		})
	}
	if config.Reports != ReportNone {
		env := *m.env
		env.Client, env.Host = spare, work.LimitedHost{Host: config.Host.WithClient(spare.BeforeEachWrite(nil))}
		m.reports = policyreport.New(&env, policyreport.Config{
			MinAge: config.ReportMinAge, Interval: config.ScanInterval, FailuresOnly: config.Reports == ReportFailures,
			API: config.ReportAPI, Store: m.store.For("reports"),
		})
		m.results = newPendingResults(&env, m.reports.Note)
	}
	m.jobs = jobs.New(jobs.Config{
		Env: m.env, Writer: work.NewWriter(client, writes.Wait), Reports: m.reports,
		Store: m.store, MarkKey: config.MarkKey, Interval: config.ScanInterval, NeedsChanged: config.NeedsChanged, MaxTasks: config.maxTasks,
	})
	deleter := m.env.Client.As(config.CleanupAs)
	m.scheduler = &cleanup.Scheduler{Env: m.env, Deleter: deleter}
	m.reaper = &cleanup.Reaper{Env: m.env, Deleter: deleter, Granted: m.deleter.Current, Changed: loop.NewSignal()}

	config.Metrics.Gauge("waiting_jobs", "Triggers, sweeps and requests whose generate or mutate rules are still to run.", m.jobs.Len)
	config.Metrics.Gauge("failing_jobs", "Those of them that keep failing, and rules that were stopped.", m.jobs.Failing)
	config.Metrics.Gauge("waiting_reports", "Objects whose reports are still to be looked at.", m.reports.Len)
	config.Metrics.Gauge("waiting_events", "Events that are still to be written.", m.env.Events.Len)
	config.Metrics.Gauge("scans", "Scans that this replica has finished.", m.reports.Scans)
	config.Metrics.WatchViolations(m.reports.Violations)
	return m
}

func (m *Manager) wantsSuccess(action string) bool {
	current := m.env.Settings()
	return current.GenerateSuccessEvents && (current.SuccessEventActions == nil || slices.Contains(current.SuccessEventActions, action))
}

// Replaced takes a policy's new version. It never blocks.
func (m *Manager) Replaced(id engine.PolicyID, old, next *engine.Policy) {
	record, _ := m.env.Policies.Record(id)
	m.unscanned.set(id, record.Requirement != nil && hasUnscannedValidation(record.Requirement))
	m.exceptions.set(id, next != nil && record.Source != nil && record.Source.IsException())
	m.jobs.Replaced(id)
	m.scheduler.Replaced(id)
	m.reports.Replaced(old, next)
}

// ClusterChanged says that the cluster's kinds or Stile's permissions have changed. It never blocks.
func (m *Manager) ClusterChanged() {
	m.jobs.ClusterChanged()
	m.reports.ClusterChanged()
	m.reaper.Changed.Raise()
}

// Rights is nil while the cluster's kinds or Stile's permissions are not known.
func (m *Manager) Rights() *rbac.Check {
	check := &rbac.Check{Catalog: m.env.Discovery.Current(), Own: m.own.Current(), Cleanup: m.deleter.Current(), Refused: m.jobs.Needs}
	if check.Catalog == nil || check.Own == nil {
		return nil
	}
	check.Cleanup = cmp.Or(check.Cleanup, new(rbac.Granted))
	return check
}

// FollowRights reads Stile's permissions, and returns the function that keeps them current until ctx ends.
func (m *Manager) FollowRights(ctx context.Context, changed func()) (follow func()) {
	reviewers := slices.Compact([]*rbac.Reviewer{m.own, m.deleter})
	for _, reviewer := range reviewers {
		_, _ = reviewer.Refresh(ctx) // Follow tries again, and logs.
	}
	return func() {
		rbac.Follow(ctx, m.client, reviewers, func() {
			m.ClusterChanged()
			changed()
		}, m.env.Log)
	}
}

// Recorder must hear of each request before it is admitted.
func (m *Manager) Recorder() server.Recorder { return m.jobs }

// FollowFailures calls changed with one failure for each policy whose work keeps failing, in whichever process, until ctx ends.
func (m *Manager) FollowFailures(ctx context.Context, changed func(map[engine.PolicyID]string)) {
	ledger.NewFailures(m.store).Follow(ctx, func(list []ledger.Failure) {
		messages := map[engine.PolicyID]string{}
		for _, failure := range list {
			messages[failure.Policy] = failure.Message
		}
		changed(messages)
	}, m.env.Log)
}

// Run does what every replica must, for the requests that it serves, until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	together(ctx, m.jobs.Run, m.results.run, m.reports.Run, m.env.Events.Run)
}

// Lead does all that can be derived from the cluster, until ctx ends. Each note is an earlier leader's [Manager.Progress].
func (m *Manager) Lead(ctx context.Context, notes ...string) {
	together(ctx, func(ctx context.Context) { m.jobs.Lead(ctx, notes) }, m.reports.Lead, m.scheduler.Lead, m.reap)
}

// reap leaves the label for a time to live, which is of neither group, to a Kyverno beside Stile.
func (m *Manager) reap(ctx context.Context) {
	if m.env.Policies.Groups() == policygroup.Both {
		m.reaper.Lead(ctx)
	}
}

// Progress is what the next leader must know, or "" if there is nothing new.
func (m *Manager) Progress() string { return m.jobs.Progress() }

func together(ctx context.Context, runs ...func(context.Context)) {
	var group sync.WaitGroup
	for _, run := range runs {
		group.Go(func() { run(ctx) })
	}
	group.Wait()
}
