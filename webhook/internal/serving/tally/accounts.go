package tally

import (
	"time"

	"github.com/stile-policy/stile/engine"
)

// account has the totals of a policy, through all its versions.
type account struct {
	matches, failures, errors, wouldDeny uint64
	lastMatch                            int64 // in Unix nanoseconds
	cpu                                  time.Duration
	name                                 *name
}

func (a *account) add(found findings, at int64) {
	a.matches++
	a.lastMatch = max(a.lastMatch, at)
	if found.failed {
		a.failures++
	}
	if found.erred {
		a.errors++
	}
	if found.wouldDeny {
		a.wouldDeny++
	}
}

// binding is the note of one version of a policy.
type binding struct {
	tally   *Tally
	account *account
	// lines has one for each [engine.Brief.Place] that has had a result.
	lines  []*line
	faults *Faults // nil until there is one
	traits engine.Traits
}

func (t *Tally) bindingOf(policy *engine.Policy) *binding {
	if b, _ := policy.Note().(*binding); b != nil && b.tally == t {
		return b
	}
	return t.bind(policy)
}

func (t *Tally) bind(policy *engine.Policy) *binding {
	id := policy.ID()
	a := t.accounts[id]
	if a == nil {
		a = &account{name: t.hold(id)}
		t.accounts[id] = a
	}
	b := &binding{tally: t, account: a, lines: make([]*line, policy.Places()), traits: policy.Traits()}
	policy.SetNote(b)
	return b
}

// Change is a kind of write to a policy.
type Change struct {
	// Namespace and Name may be [Other]. Namespace is "" for a cluster policy.
	Namespace, Name      string
	Enforces, Background bool
	// Type is created, updated or deleted.
	Type string
}

// Replaced takes a policy's new version. old is nil for a new policy, and next for one that is deleted, whose counts then go.
func (t *Tally) Replaced(old, next *engine.Policy) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.replace(old, next)
}

// Follow calls [Tally.Replaced] for all that differs from the set that it was last given.
func (t *Tally) Follow(set *engine.Set) {
	t.mu.Lock()
	before := t.followed
	t.followed = set
	t.mu.Unlock()
	gone := make(map[engine.PolicyID]*engine.Policy, before.Len())
	for policy := range before.All() {
		gone[policy.ID()] = policy
	}
	for policy := range set.All() {
		t.Replaced(gone[policy.ID()], policy)
		delete(gone, policy.ID())
	}
	for _, policy := range gone {
		t.Replaced(policy, nil)
	}
}

func (t *Tally) replace(old, next *engine.Policy) {
	switch old {
	case next:
		return
	case nil:
		t.countChange(next, "created")
		return
	}
	// A review in flight may still bring the old version, and must not then open an account that nothing closes.
	a := t.bindingOf(old).account
	if next != nil {
		t.countChange(next, "updated")
		return
	}
	t.countChange(old, "deleted")
	if t.accounts[old.ID()] == a {
		delete(t.accounts, old.ID())
		t.release(a.name)
		a.name = t.other
	}
}

func (t *Tally) countChange(policy *engine.Policy, what string) {
	id, traits := policy.ID(), policy.Traits()
	if traits.IsAttachment {
		return
	}
	change := Change{Namespace: id.Namespace, Name: id.Name, Enforces: traits.Enforces, Background: traits.Background, Type: what}
	if t.changes[change] == 0 && !t.roomOf(id.Namespace != "").take(room{changes: 1}) {
		change.Name = Other
		if id.Namespace != "" {
			change.Namespace = Other
		}
	}
	t.changes[change]++
}
