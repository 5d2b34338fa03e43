// Package policyreport keeps one policy report for each object that has lived long
// enough to matter, and writes it only when it changes.
package policyreport

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/queue"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/blob"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// One namespace can fill half of maxWaiting.
	maxWaiting = 10_000
	// settle lets a burst of changes to one object become one write.
	settle   = time.Second
	maxTries = 4
	// clockSlack is how far an object's creation may be from the time that its request was seen.
	clockSlack = 5 * time.Second
)

// Config is what a [Reporter] needs.
type Config struct {
	// MinAge is how old an object must be to get a report.
	MinAge       time.Duration
	Interval     time.Duration
	FailuresOnly bool
	API          API
	// Store keeps the choice of the API.
	Store blob.Store
}

// Reporter is safe for concurrent use. A nil Reporter reports nothing.
type Reporter struct {
	env      *work.Env
	config   Config
	waiting  *queue.Queue[objectKey, update]
	unnamed  *queue.Queue[kube.Reference, []unnamed] // by kind and namespace
	scanner  atomic.Pointer[scanner]                 // nil unless this replica leads
	api      atomic.Pointer[API]                     // nil until the replicas have agreed
	scans    atomic.Int64
	noted    *allowance
	failures rate.Sometimes
}

type objectKey struct {
	kind, group string
	kube.Key
}

func keyOf(object kube.Reference) objectKey {
	return objectKey{object.Kind, object.Group(), object.Key()}
}

// update is a reason to look at an object again.
type update struct {
	// object has no uid if it was seen before it had one. It must then be no older than seen.
	object kube.Reference
	seen   time.Time
	noted  []Entry
	// oldVersion, if the object still has it, shows that the request behind noted was not stored.
	oldVersion string
	hasReport  bool
	// hasLeftovers is set if the object may have a report in a former form.
	hasLeftovers bool
	tries        int
}

func merge(a, b update) update {
	if a.object.UID == "" || b.object.UID == "" || a.object.UID == b.object.UID {
		b.object.UID, b.hasReport = max(a.object.UID, b.object.UID), a.hasReport || b.hasReport
		b.hasLeftovers = a.hasLeftovers || b.hasLeftovers
		if b.noted = overlay(a.noted, b.noted); b.seen.IsZero() {
			b.seen, b.oldVersion = a.seen, a.oldVersion
		}
	}
	return b
}

// New returns a reporter that writes nothing until it runs.
func New(env *work.Env, config Config) *Reporter {
	config.API = cmp.Or(config.API, Auto)
	r := &Reporter{
		env: env, config: config, noted: newAllowance(), failures: rate.Sometimes{Interval: time.Minute},
		waiting: queue.New(queue.Config[objectKey, update]{
			Tenant: func(key objectKey, _ update) string { return key.Namespace }, Places: maxWaiting, Merge: merge,
		}),
	}
	r.unnamed = queue.New(queue.Config[kube.Reference, []unnamed]{
		Tenant: func(place kube.Reference, _ []unnamed) string { return place.Namespace }, Places: maxWaiting, Merge: r.mergeUnnamed,
	})
	return r
}

// Note adds results that no scan can give to an object's report. It never blocks.
func (r *Reporter) Note(object kube.Reference, oldVersion string, entries []Entry) {
	if r != nil && object.Name != "" && kindmatch.IsReported(object.Group(), object.Kind) && r.isInstalled() {
		r.note(object, oldVersion, entries)
	}
}

func (r *Reporter) note(object kube.Reference, oldVersion string, entries []Entry) {
	delay := settle
	if oldVersion == "" {
		delay = max(delay, r.config.MinAge)
	}
	u := update{object: object, seen: time.Now(), noted: entries, oldVersion: oldVersion}
	// A new leader's rules may note their results again before its first scan has looked.
	u.hasLeftovers = r.scans.Load() == 0
	if !r.noted.take(object.Namespace, len(entries)) || !r.waiting.Offer(keyOf(object), u, delay) {
		r.env.Dropped("report_results")
	}
}

// Len counts the objects that wait.
func (r *Reporter) Len() int {
	if r == nil {
		return 0
	}
	return r.waiting.Len()
}

// Scans counts the scans that this replica has finished.
func (r *Reporter) Scans() int {
	if r == nil {
		return 0
	}
	return int(r.scans.Load())
}

// Run writes reports until ctx ends. Every replica runs it, for what only its own requests show.
func (r *Reporter) Run(ctx context.Context) {
	if r == nil {
		return
	}
	var finder sync.WaitGroup
	defer finder.Wait()
	finder.Go(func() { r.unnamed.Run(ctx, queue.Workers{Shared: 1, Spare: 1}, r.findNames) })
	r.waiting.Run(ctx, queue.Workers{Shared: 2, Spare: 1}, func(ctx context.Context, key objectKey, u update) {
		switch wait, err := r.refresh(ctx, u); {
		case wait > 0:
			r.later(u, wait)
		case (kube.IsConflict(err) || kube.IsTransient(err)) && u.tries < maxTries:
			u.tries++
			r.later(u, settle<<u.tries)
		case err != nil && !kube.IsNotFound(err) && ctx.Err() == nil:
			r.env.Dropped("reports")
			r.failures.Do(func() { r.env.Log.Warn("a report was not written", "object", u.object.String(), "error", err) })
		}
	})
}

// later leaves to the next scan what the queue cannot take.
func (r *Reporter) later(u update, delay time.Duration) {
	if !r.waiting.Offer(keyOf(u.object), u, delay) {
		r.env.Dropped("reports")
		r.scanner.Load().ask(u.object.Namespace)
	}
}

// refresh judges an object as it is now. If that is too young, it says how long to wait.
func (r *Reporter) refresh(ctx context.Context, u update) (wait time.Duration, _ error) {
	defer r.env.Recover()
	served, err := r.env.Served(ctx, u.object.APIVersion, u.object.Kind)
	if err != nil || r.env.Granted().Forbids(served.Resource, "get") {
		return 0, err
	}
	text, meta, err := r.env.Fetch(ctx, served.Resource, u.object.Key(), u.object.UID)
	switch {
	case err == nil && text == nil && u.hasReport:
		return 0, r.remove(ctx, u)
	case err != nil || text == nil:
		return 0, err
	}
	created := kube.HistoryOf(text).Created.Time()
	if wait := r.untilOldEnough(created); wait > 0 {
		return wait, nil
	}
	if meta.ResourceVersion == u.oldVersion || (u.object.UID == "" && created.Before(u.seen.Add(-clockSlack))) {
		u.noted = nil
	}
	scanned, err := r.scan(ctx, served, text)
	if err != nil {
		return 0, err
	}
	u.object = served.Reference(meta.Key(), meta.UID)
	return 0, r.save(ctx, u, scanned)
}

// restAfter leaves the processors to admission. The write budget and a scan's rests count
// objects, and one with a thousand results costs Stile and the API server as much as a hundred others.
func restAfter(ctx context.Context, results int) {
	const many, perResult, longest = 200, 300 * time.Microsecond, 400 * time.Millisecond
	if results > many {
		loop.Sleep(ctx, min(time.Duration(results)*perResult, longest))
	}
}

func (r *Reporter) untilOldEnough(created time.Time) time.Duration {
	return min(time.Until(created.Add(r.config.MinAge)), r.config.MinAge)
}

func (r *Reporter) scan(ctx context.Context, served *kube.Served, item []byte) (entries []Entry, _ error) {
	defer func() { restAfter(ctx, len(entries)) }()
	ctx, release, err := r.env.Limits.Hold(ctx, item)
	defer release()
	if err != nil {
		return nil, err
	}
	object, err := kube.WithType(item, served.APIVersion(), served.Kind)
	if err != nil {
		return nil, err
	}
	request, err := work.RequestFor(served, engine.Create, object)
	if err != nil {
		return nil, err
	}
	results, err := r.env.Evaluate(ctx, (*engine.Set).Scan, request, engine.Options{})
	for i := range results {
		entries = append(entries, newEntry(&results[i], object, fromScan))
	}
	return overlay(nil, entries), cmp.Or(err, ctx.Err())
}

// IsScanned reports whether a scan gives the result, so that it need not be noted.
func (r *Reporter) IsScanned(result *engine.RuleResult) bool {
	record, _ := r.env.Policies.Record(result.Policy.ID())
	return isScanned(&record, result.Type)
}

func isScanned(record *store.Record, ruleType engine.RuleType) bool {
	return record.Requirement != nil && slices.ContainsFunc(record.Requirement.Scanned, func(t engine.Trigger) bool { return t.Type == ruleType && !kindmatch.IsWildcard(t) })
}
