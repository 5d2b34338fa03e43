package tally

import (
	"maps"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
)

// Outcome is a way in which a rule has ended.
type Outcome struct {
	*Rule
	Type   engine.RuleType
	Status engine.Status
	// ObjectKind and Operation may be [Other]. Operation is in lower case.
	ObjectKind, Operation string
	// Enforced is set for a validate rule that did not only audit.
	Enforced             bool
	InBackground, DryRun bool
}

// IsOfScan reports whether the outcome is a background scan's.
func (o *Outcome) IsOfScan() bool { return o.InBackground && !writesObjects(o.Type) }

// Count is how often an outcome has been.
type Count struct {
	Outcome
	Count uint64
}

// Timing is how long an outcome has taken, by [CoarseBounds]. Its Operation and Enforced say nothing.
type Timing struct {
	Outcome
	Histogram Histogram
}

// Requests are the reviews of one sort, by [CoarseBounds].
type Requests struct {
	ObjectKind, Operation string
	Validating, Allowed   bool
	Histogram             Histogram
}

// Details are all the finer counts.
type Details struct {
	Counts   []Count
	Timings  []Timing
	Requests []Requests
	// Faults and CPU are by the name of the policy.
	Faults map[string]Faults
	CPU    map[string]time.Duration
	// RuleTimes go by [FineBounds].
	RuleTimes map[engine.RuleType]Histogram
	Changes   map[Change]uint64
}

// Details copies the finer counts. It takes the lock for one name at a time.
func (t *Tally) Details() *Details {
	d := &Details{CPU: map[string]time.Duration{}, RuleTimes: map[engine.RuleType]Histogram{}}
	for _, n := range t.copyShared(d) {
		t.copyName(d, n)
	}
	return d
}

func (t *Tally) copyShared(d *Details) []*name {
	t.mu.Lock()
	defer t.mu.Unlock()
	d.Changes, d.Faults = maps.Clone(t.changes), map[string]Faults{Other: t.faults.other}
	for name, faults := range t.faults.byName {
		d.Faults[name] = *faults
	}
	for i, ruleType := range ruleTypes {
		d.RuleTimes[ruleType] = t.ruleTimes[i]
	}
	for c, h := range t.requests {
		d.Requests = append(d.Requests, Requests{
			ObjectKind: t.kinds.name(c.kind), Operation: operations[c.operation],
			Validating: c.flags&isValidating != 0, Allowed: c.flags&isDenied == 0, Histogram: *h,
		})
	}
	return append(slices.Collect(maps.Values(t.names)), t.other)
}

func (t *Tally) copyName(d *Details, n *name) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n.cpu > 0 {
		d.CPU[n.text] = n.cpu
	}
	for _, l := range n.lines {
		for _, c := range l.cells {
			d.Counts = append(d.Counts, Count{t.outcomeOf(l, c.key), c.count})
		}
		for _, known := range l.timings {
			d.Timings = append(d.Timings, Timing{t.outcomeOf(l, known.key), *known.histogram})
		}
	}
}

func (t *Tally) outcomeOf(l *line, c circumstance) Outcome {
	return Outcome{
		Rule: &l.rule, Type: ruleTypes[c.ruleType()], Status: statuses[c.outcome&statusMask],
		ObjectKind: t.kinds.name(c.kind), Operation: operations[c.operation],
		Enforced: c.flags&isEnforced != 0, InBackground: c.flags&inBackground != 0, DryRun: c.flags&isDryRun != 0,
	}
}
