// Package tally counts the results and the time of each policy and rule.
//
// An evaluation takes one lock, and reaches its counters through the notes of its policies. A policy has
// totals of its own. The finer counts belong to its name, which tenants' copies share, and are bounded.
package tally

import (
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// Tally is a [server.Observer]. It is safe for concurrent use.
type Tally struct {
	// OnFoldedFault, if set before the first review, hears of each of the [Faults] of [Other]. It must be quick.
	OnFoldedFault func()

	since             time.Time
	shadow, failsOpen bool

	mu       sync.Mutex
	accounts map[engine.PolicyID]*account
	names    map[string]*name
	other    *name
	// cluster and tenants are apart, so that no tenant can take a cluster policy's series.
	cluster, tenants room
	kinds            kinds
	requests         map[circumstance]*Histogram
	ruleTimes        [len(ruleTypes)]Histogram
	changes          map[Change]uint64
	faults           faultBook
	followed         *engine.Set
	reviews, scans   sampler
}

// New returns a tally with nothing counted.
func New() *Tally {
	return &Tally{
		since: time.Now(), accounts: map[engine.PolicyID]*account{}, names: map[string]*name{}, other: newName(Other),
		cluster: clusterRoom, tenants: tenantsRoom, requests: map[circumstance]*Histogram{}, changes: map[Change]uint64{},
		followed: new(engine.Set), faults: faultBook{byName: map[string]*Faults{}},
	}
}

// Observe has a server that is yet to start tell t of its reviews, and time some.
func (t *Tally) Observe(config *server.Config) {
	t.shadow, t.failsOpen = config.Shadow, config.FailsOpen
	config.Observers, config.TimeWeight = append(config.Observers, t), t.reviews.draw
}

// Refused implements [server.Observer].
func (*Tally) Refused(int) {}

// Decided implements [server.Observer].
func (t *Tally) Decided(d server.Decision) {
	now := d.Received
	if now.IsZero() {
		now = time.Now()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reviews.note(now)
	c := t.circumstanceOf(d.Request)
	t.countRequest(c, &d)
	t.count(c, d.Result, now, true)
	t.countTimes(c, d.Result, d.Stopwatch, true)
}

// BackgroundWeight is [server.Config.TimeWeight] for background work. One policy's work is always timed, since it may be rare.
func (t *Tally) BackgroundWeight(options *engine.Options) int {
	if options.Only != (engine.PolicyID{}) {
		return 1
	}
	return t.scans.draw()
}

// Evaluated counts an evaluation outside admission. Rules that write objects run only there, so
// they add to their policies' totals. A scan does not: it would hide what happens at admission.
func (t *Tally) Evaluated(request *engine.Request, result *engine.Result, stopwatch *server.Stopwatch) {
	now, writes := time.Now(), false
	for _, brief := range result.Briefs() {
		writes = writes || writesObjects(brief.Type)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.scans.note(now)
	c := t.circumstanceOf(request)
	c.flags |= inBackground
	t.count(c, result, now, writes)
	t.countTimes(c, result, stopwatch, writes)
}

// findings are what one evaluation made of one policy.
type findings struct{ failed, erred, wouldDeny bool }

func (t *Tally) count(c circumstance, result *engine.Result, now time.Time, addsToTotals bool) {
	var (
		policy *engine.Policy
		b      *binding
		found  findings
	)
	at := now.UnixNano()
	for _, brief := range result.Briefs() {
		// A policy's results are next to each other.
		if brief.Policy != policy {
			if b != nil && addsToTotals {
				b.account.add(found, at)
			}
			policy, b, found = brief.Policy, t.bindingOf(brief.Policy), findings{}
		}
		if brief.Status == engine.StatusFail || brief.Status == engine.StatusError {
			t.find(&found, b, &brief)
			if c.flags&inBackground == 0 {
				t.countFault(b, &brief)
			}
		}
		l := t.lineOf(b, &brief)
		t.countOn(l, c.with(&brief, l))
	}
	if b != nil && addsToTotals {
		b.account.add(found, at)
	}
}

func (t *Tally) find(found *findings, b *binding, brief *engine.Brief) {
	failed := brief.Status == engine.StatusFail
	found.failed = found.failed || failed
	found.erred = found.erred || !failed
	isLetOff := brief.Audit && (failed || (b.traits.FailsClosed && !t.failsOpen))
	found.wouldDeny = found.wouldDeny || isLetOff || (t.shadow && brief.Denies)
}

func (t *Tally) countTimes(c circumstance, result *engine.Result, stopwatch *server.Stopwatch, addsToTotals bool) {
	if stopwatch == nil || stopwatch.Weight == 0 {
		return
	}
	laps, weight := stopwatch.Laps, stopwatch.Weight
	for i := 0; addsToTotals && i < len(laps); i++ {
		a, cpu := t.bindingOf(laps[i].Policy).account, (laps[i].Took-laps[i].Waited)*time.Duration(weight)
		a.cpu += cpu
		a.name.cpu += cpu
	}
	for i, brief := range result.Briefs() {
		for len(laps) > 0 && laps[0].End <= i {
			laps = laps[1:]
		}
		// The time of a rule with several results goes with its last.
		if len(laps) == 0 || laps[0].End != i+1 || laps[0].Policy != brief.Policy {
			continue
		}
		l := t.lineOf(t.bindingOf(brief.Policy), &brief)
		key := c.with(&brief, l)
		t.histogramOn(l, key).add(CoarseBounds[:], laps[0].Took, weight)
		if addsToTotals {
			t.ruleTimes[key.ruleType()].add(FineBounds[:], laps[0].Took, weight)
		}
	}
}

// maxRequestSeries bounds the histograms of requests, apart from those of the kind [Other].
const maxRequestSeries = 200

func (t *Tally) countRequest(c circumstance, d *server.Decision) {
	c.flags &^= isDryRun
	if d.Phase == server.Validating {
		c.flags |= isValidating
	}
	if d.Outcome == server.Denied {
		c.flags |= isDenied
	}
	h := t.requests[c]
	if h == nil && len(t.requests) >= maxRequestSeries {
		c.kind = otherKind
		h = t.requests[c]
	}
	if h == nil {
		h = new(Histogram)
		t.requests[c] = h
	}
	h.add(CoarseBounds[:], d.Took, 1)
}
