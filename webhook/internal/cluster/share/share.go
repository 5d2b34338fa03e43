// Package share divides a replica's memory among the namespaced policies. Cluster policies are outside it.
//
// Which policies have room follows from the stored ones alone: they are taken oldest first, and each that
// fits is in. So every replica comes to the same answer, in whatever order it hears of them.
package share

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// Limits are in bytes, for one policy, for one namespace, and for all namespaces together.
type Limits struct {
	Policy, Namespace, All int64
}

// Defaults fit stile's 256 MiB of the chart's limit. All has room for 3,500 tenants to rename their policies, and so have two each.
var Defaults = Limits{Policy: 4 << 20, Namespace: 64 << 20, All: 112 << 20}

// Claim is what one policy needs.
type Claim struct {
	ID engine.PolicyID
	// Created is in seconds.
	Created int64
	// Bytes is the whole, with Parts.
	Bytes int64
	Parts []engine.SharedPart
}

// Refusal says why a claim is not granted. It is zero for one that is.
type Refusal struct {
	Message string
	// IsWide is set if there is no room even for what the policy matches, so that it counts for every kind in its namespace.
	IsWide bool
}

// maxExact is how many refused policies of one namespace keep what they match.
const maxExact = 32

// refusalOf is for a claim whose namespace already has that many refusals that are not wide.
func refusalOf(claim *Claim, passed *bound, exact int) Refusal {
	if exact < maxExact {
		return Refusal{Message: passed.status(claim)}
	}
	return wideRefusal
}

// wideRefusal has no figures, so that any number of policies share its text.
var wideRefusal = Refusal{fmt.Sprintf("no room in memory: over %d policies of this namespace do not fit, so this one fails for every kind there; delete some", maxExact), true}

// Ledger has the claim of each stored policy, and knows which are granted. It is not safe for concurrent use.
type Ledger struct {
	limits Limits
	claims map[engine.PolicyID]*Claim
	// refused says why, for each claim that is not in granted.
	refused map[engine.PolicyID]Refusal
	// exact counts, for each namespace, the refusals that are not wide.
	exact   map[string]int
	granted *tally
}

// NewLedger returns an empty ledger.
func NewLedger(limits Limits) *Ledger {
	return &Ledger{limits, map[engine.PolicyID]*Claim{}, map[engine.PolicyID]Refusal{}, map[string]int{}, newTally()}
}

// Put replaces a policy's claim, and grants it if there is room just now. Otherwise it says why not.
// An older claim takes the room of younger ones only through [Ledger.Plan].
func (l *Ledger) Put(claim *Claim) Refusal {
	l.Remove(claim.ID)
	l.claims[claim.ID] = claim
	if passed := l.granted.tryAdd(claim, l.limits); passed != nil {
		l.note(claim.ID, refusalOf(claim, passed, l.exact[claim.ID.Namespace]))
	}
	return l.refused[claim.ID]
}

// Remove forgets a policy.
func (l *Ledger) Remove(id engine.PolicyID) {
	l.undo(id)
	delete(l.claims, id)
}

// Refuse takes a claim's room away.
func (l *Ledger) Refuse(id engine.PolicyID, refusal Refusal) {
	l.undo(id)
	l.note(id, refusal)
}

func (l *Ledger) note(id engine.PolicyID, refusal Refusal) {
	l.refused[id] = refusal
	if !refusal.IsWide {
		l.exact[id.Namespace]++
	}
}

// undo takes back a claim's grant, or its refusal.
func (l *Ledger) undo(id engine.PolicyID) {
	if l.isGranted(id) {
		l.granted.change(l.claims[id], -1)
	}
	if refusal, isRefused := l.refused[id]; isRefused && !refusal.IsWide {
		l.exact[id.Namespace]--
	}
	if l.exact[id.Namespace] == 0 {
		delete(l.exact, id.Namespace)
	}
	delete(l.refused, id)
}

func (l *Ledger) isGranted(id engine.PolicyID) bool {
	return l.claims[id] != nil && l.refused[id] == Refusal{}
}

// Granted is the bytes of all the claims that are granted.
func (l *Ledger) Granted() int64 { return l.granted.all.bytes }

// Plan says how to reach the answer that age gives: the claims to [Ledger.Refuse], and then those to [Ledger.Put] again.
func (l *Ledger) Plan() (refuse map[engine.PolicyID]Refusal, again []engine.PolicyID) {
	if len(l.refused) == 0 {
		return nil, nil
	}
	refuse, ideal, exact := map[engine.PolicyID]Refusal{}, newTally(), map[string]int{}
	for _, claim := range slices.SortedFunc(maps.Values(l.claims), byAge) {
		var due Refusal
		if passed := ideal.tryAdd(claim, l.limits); passed != nil {
			due = refusalOf(claim, passed, exact[claim.ID.Namespace])
			exact[claim.ID.Namespace]++
		}
		switch now := l.refused[claim.ID]; {
		case due == now:
		case due == Refusal{}, now.IsWide: // It needs more of the policy than is kept.
			again = append(again, claim.ID)
		default:
			refuse[claim.ID] = due
		}
	}
	return refuse, again
}

func byAge(a, b *Claim) int {
	if a.Created != b.Created {
		return cmp.Compare(a.Created, b.Created)
	}
	return cmp.Or(strings.Compare(a.ID.Namespace, b.ID.Namespace), strings.Compare(a.ID.Name, b.ID.Name),
		strings.Compare(a.ID.Kind, b.ID.Kind), strings.Compare(a.ID.Group, b.ID.Group))
}

// Check says why a policy may not be written. It changes nothing.
func (l *Ledger) Check(claim *Claim) error {
	old := l.claims[claim.ID]
	if l.isGranted(claim.ID) {
		l.granted.change(old, -1)
		defer l.granted.change(old, +1)
	} else if old != nil && claim.Bytes <= old.Bytes {
		return nil // It does not run, and may be mended step by step.
	}
	held, heldByAll := l.granted.namespaces[claim.ID.Namespace].total(), l.granted.all.bytes
	passed := l.granted.tryAdd(claim, l.limits)
	if passed == nil {
		l.granted.change(claim, -1)
		return nil
	}
	return fmt.Errorf("%s. The other policies of its namespace keep %s, and those of all namespaces %s. Make it smaller, %s, or have an administrator raise %s",
		passed.status(claim), format(held), format(heldByAll), passed.remedy, passed.flag)
}

func format(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", (bytes+1023)>>10)
	}
	return strings.Replace(fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)), ".0 ", " ", 1)
}
