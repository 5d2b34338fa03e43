package policyreport

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/metawatch"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// everywhere stands for all namespaces.
	everywhere = ""
	// Past maxNamespaces, one list of the cluster is cheaper than one for each.
	maxNamespaces = 20
	// A scan waits for the policies to be quiet, but not for ever.
	quiet, longestWait = time.Second, 30 * time.Second
	// restFactor is how much longer a scan rests than it works, so that requests keep the CPU.
	restFactor = 3
)

// scanner compares the reports with their objects, and hands the reporter those that differ.
type scanner struct {
	*Reporter
	watcher    *metawatch.Watcher
	wake       loop.Signal
	violations *violations
	// asked has the namespaces to scan, as its keys.
	asked sync.Map
}

// ask is for a scan of some namespaces, or without any, of all. A nil scanner does none.
func (s *scanner) ask(namespaces ...string) {
	if s == nil {
		return
	}
	if namespaces == nil {
		namespaces = []string{everywhere}
	}
	for _, namespace := range namespaces {
		s.asked.Store(namespace, true)
	}
	s.wake.Raise()
}

// Replaced scans where a policy or an exception could judge, or could have. It never blocks.
func (r *Reporter) Replaced(old, next *engine.Policy) {
	if r == nil || r.scanner.Load() == nil {
		return
	}
	if old != nil {
		r.scanner.Load().ask(old.Background().Namespaces...)
	}
	if next != nil && (next.Background().Scanned != nil || next.ID().Kind == "PolicyException") {
		r.scanner.Load().ask(next.Background().Namespaces...)
	}
}

// ClusterChanged says that the cluster's kinds or Stile's permissions have changed. It never blocks.
func (r *Reporter) ClusterChanged() {
	if r != nil && r.scanner.Load() != nil {
		r.scanner.Load().wake.Raise()
	}
}

// Lead scans, and follows the scanned kinds, until ctx ends.
func (r *Reporter) Lead(ctx context.Context) {
	if r == nil {
		return
	}
	s := &scanner{Reporter: r, wake: loop.NewSignal(), violations: newViolations()}
	s.watcher = metawatch.New(r.env.Client, metawatch.Handler{
		Changed: func(_ context.Context, served *kube.Served, object metawatch.Object, _ *kube.Meta, _ bool) {
			r.later(update{object: served.Reference(object.Key, object.UID)}, max(settle, r.untilOldEnough(object.Created.Time())))
		},
		Gone: func(_ context.Context, served *kube.Served, object metawatch.Object) {
			gone := served.Reference(object.Key, object.UID)
			r.waiting.Forget(keyOf(gone))
			r.count(gone, nil)
		},
		Listed: func(kube.Resource) { s.ask() },
	}, r.env.Log)
	defer s.watcher.Stop()
	r.scanner.Store(s)
	defer r.scanner.Store(nil)
	s.run(ctx)
}

func (s *scanner) run(ctx context.Context) {
	periodic := time.AfterFunc(0, func() { s.ask() })
	defer periodic.Stop()
	for s.wake.Wait(ctx) {
		s.watcher.Watch(ctx, s.kinds())
		s.awaitQuiet(ctx)
		kinds := s.kinds()
		s.watcher.Watch(ctx, kinds)
		if !s.isInstalled() {
			s.failures.Do(func() { s.env.Log.Warn("no reports are written", "report-api", s.config.API, "error", errNotInstalled) })
			continue
		}
		var namespaces []string
		for namespace := range s.asked.Range {
			s.asked.Delete(namespace)
			namespaces = append(namespaces, namespace.(string))
		}
		if len(namespaces) > maxNamespaces || slices.Contains(namespaces, everywhere) {
			namespaces = []string{everywhere}
			periodic.Reset(s.config.Interval)
		}
		if len(namespaces) == 0 {
			continue
		}
		started := time.Now()
		p := pass{scanner: s, reports: map[string]stored{}}
		err := p.run(ctx, kinds, namespaces)
		if err != nil && ctx.Err() == nil {
			s.env.Log.Warn("a scan is incomplete, and will be tried again", "error", err)
			periodic.Reset(min(s.config.Interval, time.Minute))
		} else if err == nil && p.objects > 0 {
			s.env.Log.Info("scanned", "objects", p.objects, "changed", p.changed, "took", time.Since(started).Round(time.Millisecond))
		}
		s.scans.Add(1)
	}
}

func (s *scanner) awaitQuiet(ctx context.Context) {
	for end := time.Now().Add(longestWait); time.Now().Before(end); {
		waiting, cancel := context.WithTimeout(ctx, quiet)
		isAsked := s.wake.Wait(waiting)
		cancel()
		if !isAsked {
			return
		}
	}
}

func (s *scanner) kinds() []kube.Served {
	if !s.isInstalled() {
		return nil
	}
	var triggers []engine.Trigger
	for _, requirement := range s.env.Policies.Requirements() {
		triggers = append(triggers, requirement.Scanned...)
	}
	return s.env.Listable(kindmatch.Scanned(triggers, s.env.Discovery.Current()))
}
