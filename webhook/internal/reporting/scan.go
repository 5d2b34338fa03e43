package reporting

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/feed"
	"github.com/stile-policy/stile/webhook/internal/kube"
	"github.com/stile-policy/stile/webhook/internal/reach"
	"github.com/stile-policy/stile/webhook/internal/work"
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
	namespaces *work.Pending[string]
	feed       *feed.Feed
}

// ask is for a scan of some namespaces, or without any, of all. A nil scanner does none.
func (s *scanner) ask(namespaces ...string) {
	switch {
	case s == nil:
	case namespaces == nil:
		s.namespaces.Add(everywhere)
	default:
		s.namespaces.Add(namespaces...)
	}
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
		r.scanner.Load().namespaces.Add()
	}
}

// Lead scans, and follows the scanned kinds, until ctx ends.
func (r *Reporter) Lead(ctx context.Context) {
	if r == nil {
		return
	}
	s := &scanner{Reporter: r, namespaces: work.NewPending[string]()}
	s.feed = feed.New(r.env.Client, feed.Handler{
		Changed: func(_ context.Context, served *kube.Served, object feed.Object, _ *kube.Meta, _ bool) {
			r.later(update{object: served.Reference(object.Key, object.UID)}, max(settle, r.untilOldEnough(object.Created.Time())))
		},
		Gone: func(_ context.Context, served *kube.Served, object feed.Object) {
			r.waiting.Forget(keyOf(served.Reference(object.Key, object.UID)))
		},
		Listed: func(kube.Resource) { s.ask() },
	}, r.env.Log)
	defer s.feed.Stop()
	r.scanner.Store(s)
	defer r.scanner.Store(nil)
	s.run(ctx)
}

func (s *scanner) run(ctx context.Context) {
	periodic := time.AfterFunc(0, func() { s.ask() })
	defer periodic.Stop()
	for s.namespaces.Wait(ctx) {
		s.feed.Follow(ctx, s.kinds())
		s.awaitQuiet(ctx)
		kinds := s.kinds()
		s.feed.Follow(ctx, kinds)
		if !s.isInstalled() {
			continue
		}
		namespaces := s.namespaces.Take()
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
		stirred := s.namespaces.Wait(waiting)
		if cancel(); !stirred {
			return
		}
	}
}

func (s *scanner) kinds() []kube.Served {
	if !s.isInstalled() {
		return nil
	}
	var triggers []engine.Trigger
	for _, demand := range s.env.Policies.Demands() {
		triggers = append(triggers, demand.Scanned...)
	}
	return s.env.Listable(reach.Scanned(triggers, s.env.Discovery.Current()))
}

// pass is one scan. Of each report it holds a few words, and of the objects, one.
type pass struct {
	*scanner
	reports          map[string]stored // by the object's uid
	objects, changed int
}

type stored struct {
	object kube.Reference
	// scanned is the digest of the entries that a scan gave.
	scanned digest
	// isStale is set if some other entry is of a rule that is gone.
	isStale bool
}

func (p *pass) run(ctx context.Context, kinds []kube.Served, namespaces []string) error {
	defer p.env.Recover()
	scopes := func(isNamespaced bool) []string {
		if isNamespaced {
			return namespaces
		}
		return []string{everywhere}
	}
	for resource, isNamespaced := range map[kube.Resource]bool{namespacedReports: true, clusterReports: false} {
		for _, namespace := range scopes(isNamespaced) {
			if err := p.readReports(ctx, kube.Selection{Resource: resource, Namespace: namespace}); err != nil {
				return err
			}
		}
	}
	var errs []error
	for _, served := range kinds {
		for _, namespace := range scopes(served.Namespaced) {
			errs = append(errs, p.compare(ctx, &served, namespace))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	// What is left is of objects that are gone, or that no scan looks at any more.
	for _, report := range p.reports {
		if report.isStale || report.scanned != digestOf() {
			p.waiting.PutLast(ctx, keyOf(report.object), update{object: report.object, hasReport: true})
		}
	}
	return nil
}

func (p *pass) readReports(ctx context.Context, selection kube.Selection) error {
	selection.LabelSelector = work.ManagedByLabel + "=" + work.ManagedBy
	return p.paced(ctx, selection, func(item json.RawMessage) error {
		var d document
		if json.Unmarshal(item, &d) != nil || !d.isOurs() {
			return nil
		}
		noted := p.wanted(p.stillNoted(d.Results))
		total := len(d.Results)
		scanned := slices.DeleteFunc(d.Results, func(e Entry) bool { return e.Properties[processKey] != fromScan })
		p.reports[d.Scope.UID] = stored{d.Scope, digestOf(scanned...), len(noted)+len(scanned) != total}
		return nil
	}, func() {})
}

func (p *pass) compare(ctx context.Context, served *kube.Served, namespace string) error {
	var differing []update
	return p.paced(ctx, kube.Selection{Resource: served.Resource, Namespace: namespace}, func(item json.RawMessage) error {
		var object kube.Object
		if err := json.Unmarshal(item, &object); err != nil {
			return err
		}
		report, hasReport := p.reports[object.Meta.UID]
		if delete(p.reports, object.Meta.UID); object.Meta.DeletionTimestamp != "" {
			return nil
		}
		entries, err := p.scan(ctx, served, item)
		entries, _ = fit(p.wanted(entries))
		if p.objects++; report.isStale || hasReport && digestOf(entries...) != report.scanned || !hasReport && entries != nil {
			differing = append(differing, update{object: served.Reference(object.Meta.Key(), object.Meta.UID), hasReport: hasReport})
		}
		return err
	}, func() {
		for _, u := range differing {
			p.waiting.PutLast(ctx, keyOf(u.object), u)
		}
		p.changed, differing = p.changed+len(differing), differing[:0]
	})
}

// paced lists in pages, and rests after each for as long as afterPage has not.
func (p *pass) paced(ctx context.Context, selection kube.Selection, visit func(json.RawMessage) error, afterPage func()) error {
	started := time.Now()
	return p.env.Client.Pages(ctx, selection, visit, func() error {
		rested := time.Now().Add(min(restFactor*time.Since(started), time.Minute))
		afterPage()
		kube.Sleep(ctx, time.Until(rested))
		started = time.Now()
		return ctx.Err()
	})
}
