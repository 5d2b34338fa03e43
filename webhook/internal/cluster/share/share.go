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

// Defaults fit the chart's 256 MiB.
var Defaults = Limits{Policy: 4 << 20, Namespace: 64 << 20, All: 80 << 20}

// Claim is what one policy needs.
type Claim struct {
	ID engine.PolicyID
	// Created is in seconds.
	Created int64
	// Bytes is the whole, with Parts.
	Bytes int64
	Parts []engine.SharedPart
}

// Ledger has the claim of each stored policy, and knows which are granted. It is not safe for concurrent use.
type Ledger struct {
	limits Limits
	claims map[engine.PolicyID]*Claim
	// refused says why, for each claim that is not in granted.
	refused map[engine.PolicyID]string
	granted *tally
}

// NewLedger returns an empty ledger.
func NewLedger(limits Limits) *Ledger {
	return &Ledger{limits, map[engine.PolicyID]*Claim{}, map[engine.PolicyID]string{}, newTally()}
}

// Put replaces a policy's claim, and grants it if there is room just now. Otherwise it says why not.
// An older claim takes the room of younger ones only through [Ledger.Plan].
func (l *Ledger) Put(claim *Claim) (refusal string) {
	l.Remove(claim.ID)
	l.claims[claim.ID] = claim
	if passed := l.granted.tryAdd(claim, l.limits); passed != nil {
		l.refused[claim.ID] = passed.status(claim)
	}
	return l.refused[claim.ID]
}

// Remove forgets a policy.
func (l *Ledger) Remove(id engine.PolicyID) {
	if l.isGranted(id) {
		l.granted.change(l.claims[id], -1)
	}
	delete(l.claims, id)
	delete(l.refused, id)
}

// Refuse takes a claim's room away.
func (l *Ledger) Refuse(id engine.PolicyID, refusal string) {
	if l.isGranted(id) {
		l.granted.change(l.claims[id], -1)
	}
	l.refused[id] = refusal
}

func (l *Ledger) isGranted(id engine.PolicyID) bool {
	return l.claims[id] != nil && l.refused[id] == ""
}

// Granted is the bytes of all the claims that are granted.
func (l *Ledger) Granted() int64 { return l.granted.all.bytes }

// Plan says how to reach the answer that age gives: the claims to [Ledger.Refuse], and then those to [Ledger.Put] again.
func (l *Ledger) Plan() (refuse map[engine.PolicyID]string, grant []engine.PolicyID) {
	if len(l.refused) == 0 {
		return nil, nil
	}
	refuse, ideal := map[engine.PolicyID]string{}, newTally()
	for _, claim := range slices.SortedFunc(maps.Values(l.claims), byAge) {
		passed := ideal.tryAdd(claim, l.limits)
		if passed == nil && !l.isGranted(claim.ID) {
			grant = append(grant, claim.ID)
		} else if passed != nil && passed.status(claim) != l.refused[claim.ID] {
			refuse[claim.ID] = passed.status(claim)
		}
	}
	return refuse, grant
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
