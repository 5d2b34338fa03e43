// Package manager puts together the work that follows admission:
// generation, mutation of existing objects, cleanup, reports and Events.
package manager

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/cleanup"
	"github.com/stile-policy/stile/webhook/internal/background/events"
	"github.com/stile-policy/stile/webhook/internal/background/jobs"
	"github.com/stile-policy/stile/webhook/internal/background/policyreport"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/background/writerate"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/lookup"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/cluster/settings"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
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
	ReportMinAge, ScanInterval time.Duration
	Events                     bool
	// CleanupAs, if set, is the user to impersonate for cleanup.
	CleanupAs string
}

// Config is what a [Service] needs.
type Config struct {
	Options
	Client    *kube.Client
	Discovery *kube.Discovery
	Policies  *store.Store
	Settings  func() *settings.Settings
	Host      *lookup.Host
	// NeedsChanged hears that a policy has turned out to lack a permission. It must not block.
	NeedsChanged func(engine.PolicyID)
	// Name and Namespace are the installation's, and Identity the replica's.
	Name, Namespace, Identity string
	Metrics                   *metrics.Metrics
	Log                       *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	env                   *work.Env
	client                *kube.Client
	own, deleter          *rbac.Reviewer
	reports               *policyreport.Reporter
	notes                 *notes
	jobs                  *jobs.Controller
	scheduler             *cleanup.Scheduler
	reaper                *cleanup.Reaper
	unscanned, exceptions policySet
}

// New makes no call.
func New(config Config) *Service {
	// A write takes a few reads, and the budget is what is to hold the work back.
	const callsPerWrite, leastCalls = 6, 100
	calls := max(callsPerWrite*config.WritesPerSecond, leastCalls)
	client, writes := config.Client.WithRate(float64(calls), calls), writerate.New(config.WritesPerSecond)
	s := &Service{client: config.Client, own: rbac.NewReviewer(config.Client)}
	if s.deleter = s.own; config.CleanupAs != "" {
		s.deleter = rbac.NewReviewer(config.Client.As(config.CleanupAs))
	}
	s.env = &work.Env{
		Client: client.WithWriteTurns(writes.Wait), Discovery: config.Discovery, Policies: config.Policies, Settings: config.Settings,
		Granted: s.own.Current, Host: config.Host.Apart(client), Dropped: config.Metrics.Dropped, Log: config.Log,
	}
	spare := config.Client.WithRate(float64(calls), calls).WithWriteTurns(writes.WaitSpare)
	if config.Events {
		s.env.Events = events.New(events.Config{
			Client: spare, Name: config.Name, Instance: config.Identity, WantsSuccess: s.wantsSuccess, Dropped: config.Metrics.Dropped, Log: config.Log,
		})
	}
	if config.Reports != ReportNone {
		env := *s.env
		env.Client, env.Host = spare, config.Host.Apart(spare.WithWriteTurns(nil))
		s.reports = policyreport.New(&env, policyreport.Config{MinAge: config.ReportMinAge, Interval: config.ScanInterval, FailuresOnly: config.Reports == ReportFailures})
		s.notes = newNotes(&env, s.reports.Note)
	}
	s.jobs = jobs.New(jobs.Config{
		Env: s.env, Writer: work.NewWriter(client, writes.Wait), Reports: s.reports,
		Namespace: config.Namespace, Interval: config.ScanInterval, NeedsChanged: config.NeedsChanged,
	})
	deleter := s.env.Client.As(config.CleanupAs)
	s.scheduler = &cleanup.Scheduler{Env: s.env, Deleter: deleter}
	s.reaper = &cleanup.Reaper{Env: s.env, Deleter: deleter, Granted: s.deleter.Current, Stirred: loop.NewSignal()}

	config.Metrics.Gauge("waiting_jobs", "Triggers, sweeps and requests whose generate or mutate rules are still to run.", s.jobs.Len)
	config.Metrics.Gauge("waiting_reports", "Objects whose reports are still to be looked at.", s.reports.Len)
	config.Metrics.Gauge("waiting_events", "Events that are still to be written.", s.env.Events.Len)
	config.Metrics.Gauge("scans", "Scans that this replica has finished.", s.reports.Scans)
	return s
}

func (s *Service) wantsSuccess(action string) bool {
	current := s.env.Settings()
	return current.GenerateSuccessEvents && (current.SuccessEventActions == nil || slices.Contains(current.SuccessEventActions, action))
}

// Replaced takes a policy's new version. It never blocks.
func (s *Service) Replaced(id engine.PolicyID, old, next *engine.Policy) {
	record, _ := s.env.Policies.Record(id)
	s.unscanned.set(id, record.Demand != nil && hasUnscannedValidation(record.Demand))
	s.exceptions.set(id, next != nil && record.Source != nil && record.Source.IsException())
	s.jobs.Replaced(id)
	s.scheduler.Replaced(id)
	s.reports.Replaced(old, next)
}

// ClusterChanged says that the cluster's kinds or Stile's permissions have changed. It never blocks.
func (s *Service) ClusterChanged() {
	s.jobs.ClusterChanged()
	s.reports.ClusterChanged()
	s.reaper.Stirred.Raise()
}

// Rights is nil while the cluster's kinds or Stile's permissions are not known.
func (s *Service) Rights() *rbac.Check {
	check := &rbac.Check{Catalog: s.env.Discovery.Current(), Own: s.own.Current(), Cleanup: s.deleter.Current(), Refused: s.jobs.Needs}
	if check.Catalog == nil || check.Own == nil {
		return nil
	}
	check.Cleanup = cmp.Or(check.Cleanup, new(rbac.Granted))
	return check
}

// FollowRights reads Stile's permissions, and returns the function that keeps them current until ctx ends.
func (s *Service) FollowRights(ctx context.Context, changed func()) (follow func()) {
	reviewers := slices.Compact([]*rbac.Reviewer{s.own, s.deleter})
	for _, reviewer := range reviewers {
		_, _ = reviewer.Refresh(ctx) // Follow tries again, and logs.
	}
	return func() {
		rbac.Follow(ctx, s.client, reviewers, func() {
			s.ClusterChanged()
			changed()
		}, s.env.Log)
	}
}

// Run does what every replica must, for the requests that it serves, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	together(ctx, s.jobs.Run, s.notes.run, s.reports.Run, s.env.Events.Run)
}

// Lead does all that can be derived from the cluster, until ctx ends. Each note is an earlier leader's [Service.Note].
func (s *Service) Lead(ctx context.Context, notes ...string) {
	together(ctx, func(ctx context.Context) { s.jobs.Lead(ctx, notes) }, s.reports.Lead, s.scheduler.Lead, s.reaper.Lead)
}

// Note is what the next leader must know, or "" if there is nothing new.
func (s *Service) Note() string { return s.jobs.Note() }

func together(ctx context.Context, runs ...func(context.Context)) {
	var group sync.WaitGroup
	for _, run := range runs {
		group.Go(func() { run(ctx) })
	}
	group.Wait()
}
