package tally

import (
	"time"

	"github.com/stile-policy/stile/engine"
)

// room is a number of things that become series. A histogram becomes 18.
type room struct{ counters, histograms, changes int }

// With all that is folded, the tenants' room comes to fewer than 2,000 series.
var (
	clusterRoom = room{counters: 12_000, histograms: 600, changes: 1000}
	tenantsRoom = room{counters: 400, histograms: 16, changes: 60}
)

const (
	// A cell shows under Stile's name and under Kyverno's.
	countersPerCell = 2
	// maxCells keeps the search short for a rule that matches every kind.
	maxCells = 96
)

func (r *room) take(wanted room) bool {
	if r.counters < wanted.counters || r.histograms < wanted.histograms || r.changes < wanted.changes {
		return false
	}
	r.counters, r.histograms, r.changes = r.counters-wanted.counters, r.histograms-wanted.histograms, r.changes-wanted.changes
	return true
}

func (t *Tally) roomOf(isTenants bool) *room {
	if isTenants {
		return &t.tenants
	}
	return &t.cluster
}

// name has the counts of all the policies of one name. They stay until the last of those goes, so that no sum by name ever falls.
type name struct {
	text      string
	holders   int
	isTenants bool // whose room it took
	cpu       time.Duration
	lines     map[Rule]*line
}

func newName(text string) *name { return &name{text: text, lines: map[Rule]*line{}} }

func (t *Tally) hold(id engine.PolicyID) *name {
	n := t.names[id.Name]
	if n == nil {
		if id.Name == Other || !t.roomOf(id.Namespace != "").take(room{counters: 1}) {
			return t.other
		}
		n = newName(id.Name)
		n.isTenants, t.names[id.Name] = id.Namespace != "", n
	}
	n.holders++
	return n
}

func (t *Tally) release(n *name) {
	if n == t.other {
		return
	}
	if n.holders--; n.holders > 0 {
		return
	}
	delete(t.names, n.text)
	t.roomOf(n.isTenants).counters++
	for _, l := range n.lines {
		free := t.roomOf(l.rule.Namespaced)
		free.counters += 1 + countersPerCell*len(l.cells)
		free.histograms += len(l.timings)
		l.cells, l.timings, l.isClosed = nil, nil, true
	}
}

// Rule is a rule of the policies of one name.
type Rule struct {
	// Group and Kind are the policy's.
	Group, Kind string
	// Policy and Name may be [Other].
	Policy, Name string
	Namespaced   bool
	// PolicyEnforces and Background are as in [engine.Traits], Enforces and VerifiesImages as in [engine.RuleTraits].
	PolicyEnforces, Background bool
	Enforces, VerifiesImages   bool
}

// line has the counts of one rule.
type line struct {
	cells    []cell
	enforces bool
	// isClosed is set once its policies are deleted.
	isClosed bool
	// overflow takes what finds no room. It is nil in a line of [Other], which has room for all.
	overflow *line
	timings  []timing
	rule     Rule
}

type cell struct {
	key   circumstance
	count uint64
}

type timing struct {
	key       circumstance
	histogram *Histogram
}

func (t *Tally) lineOf(b *binding, brief *engine.Brief) *line {
	if b.lines[brief.Place] == nil {
		b.lines[brief.Place] = t.openLine(b, brief)
	}
	return b.lines[brief.Place]
}

func (t *Tally) openLine(b *binding, brief *engine.Brief) *line {
	id, traits, n := brief.Policy.ID(), brief.Policy.RuleAt(brief.Place), b.account.name
	rule := Rule{
		Group: id.Group, Kind: id.Kind, Policy: Other, Name: Other, Namespaced: id.Namespace != "",
		PolicyEnforces: b.traits.Enforces, Background: b.traits.Background, Enforces: traits.Enforces, VerifiesImages: traits.VerifiesImages,
	}
	overflow := t.other.lines[rule]
	if overflow == nil {
		overflow = &line{rule: rule, enforces: rule.Enforces}
		t.other.lines[rule] = overflow
	}
	if n == t.other {
		return overflow
	}
	rule.Policy, rule.Name = id.Name, traits.Name
	if n.lines[rule] == nil {
		if !t.roomOf(rule.Namespaced).take(room{counters: 1}) {
			return overflow
		}
		n.lines[rule] = &line{rule: rule, enforces: rule.Enforces, overflow: overflow}
	}
	return n.lines[rule]
}

func (t *Tally) countOn(l *line, key circumstance) {
	if l.overflow == nil {
		key = key.folded()
	}
	for i := range l.cells {
		if c := &l.cells[i]; c.key == key {
			c.count++
			return
		}
	}
	if l.overflow != nil && (l.isClosed || len(l.cells) == maxCells || !t.roomOf(l.rule.Namespaced).take(room{counters: countersPerCell})) {
		t.countOn(l.overflow, key)
		return
	}
	l.cells = append(l.cells, cell{key, 1})
}

func (t *Tally) histogramOn(l *line, key circumstance) *Histogram {
	key.operation, key.flags = otherOperation, key.flags&^isEnforced
	if l.overflow == nil {
		key = key.folded()
	}
	for _, known := range l.timings {
		if known.key == key {
			return known.histogram
		}
	}
	if l.overflow != nil && (l.isClosed || len(l.timings) == maxCells || !t.roomOf(l.rule.Namespaced).take(room{histograms: 1})) {
		return t.histogramOn(l.overflow, key)
	}
	h := new(Histogram)
	l.timings = append(l.timings, timing{key, h})
	return h
}
