package jobs

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// policy is one version of a policy that generates or mutates existing objects. Only its needs change.
type policy struct {
	id               engine.PolicyID
	compiled         *engine.Policy
	reference        kube.Reference
	created, changed kube.Stamp
	// namespaces, unless it is nil, are the only ones that have its triggers.
	namespaces []string
	jobs       []job

	mu    sync.Mutex
	needs []rbac.Need
}

type job struct {
	engine.Job
	owner generate.Owner
	// watched are the triggers that the leader's watches show.
	watched []engine.Trigger
	// hasStoredTriggers is set if each trigger is an object for as long as it matters.
	hasStoredTriggers bool
}

func newPolicy(compiled *engine.Policy, record *store.Record) *policy {
	background := compiled.Background()
	p := &policy{id: compiled.ID(), compiled: compiled, reference: record.Reference(), created: record.Created, changed: record.Changed, namespaces: background.Namespaces}
	for _, described := range background.Jobs {
		if described.Type != engine.RuleCleanup {
			isPassing := func(t engine.Trigger) bool { return t.Operation == engine.Delete || t.Subresource != "" }
			p.jobs = append(p.jobs, job{described, generate.OwnerOf(p.id, described.Name), kindmatch.Watched(described), !slices.ContainsFunc(described.Triggers, isPassing)})
		}
	}
	return p
}

func (p *policy) isInCEL() bool { return p.id.Group == store.CELGroup }

// triggersOf joins the triggers of the jobs that keep accepts.
func (p *policy) triggersOf(keep func(*job) []engine.Trigger) (triggers []engine.Trigger) {
	for i := range p.jobs {
		triggers = append(triggers, keep(&p.jobs[i])...)
	}
	return slices.DeleteFunc(triggers, kindmatch.IsWildcard)
}

// removal is a rule that has gone, and whose synchronized objects are to follow.
type removal struct {
	job job
	at  time.Time
}

const (
	maxRemovals = 10_000
	// A replica remembers a removal for long enough to finish it for a leader that dies.
	removalMemory = 10 * time.Minute
)

// table has the policies with jobs. Every replica keeps it.
type table struct {
	// all has them as a set, and byRequest those that need requests, or is nil.
	all, byRequest atomic.Pointer[engine.Set]

	mu       sync.RWMutex
	policies map[engine.PolicyID]*policy
	owners   map[generate.Owner]*policy
	removals map[generate.Owner]removal
}

func newTable() *table {
	t := &table{policies: map[engine.PolicyID]*policy{}, owners: map[generate.Owner]*policy{}, removals: map[generate.Owner]removal{}}
	t.all.Store(engine.NewSet())
	return t
}

// replace reports whether either version has jobs. record is nil if the policy is gone.
func (t *table) replace(id engine.PolicyID, record *store.Record) bool {
	next := &policy{}
	if record != nil && record.Requirement != nil && record.Requirement.Jobs != nil {
		next = newPolicy(record.Policy, record)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.policies[id]
	if old == nil && next.jobs == nil {
		return false
	}
	maps.DeleteFunc(t.removals, func(_ generate.Owner, r removal) bool { return time.Since(r.at) > removalMemory })
	for i := 0; old != nil && i < len(old.jobs); i++ {
		// A policy that does not compile has not lost its rules.
		j, isBroken := old.jobs[i], record != nil && record.Problem != nil
		if j.Type != engine.RuleGenerate {
			continue // A MutatingPolicy may have the name of a GeneratingPolicy, and so its labels.
		}
		if delete(t.owners, j.owner); j.Synchronize && !j.Orphan && !isBroken && len(t.removals) < maxRemovals {
			t.removals[j.owner] = removal{j, time.Now()}
		}
	}
	all, byRequest := t.all.Load().Without(id), cmp.Or(t.byRequest.Load(), new(engine.Set)).Without(id)
	if delete(t.policies, id); next.jobs != nil {
		t.policies[id], all = next, all.With(record.Policy)
	}
	for _, j := range next.jobs {
		if j.Type == engine.RuleGenerate {
			t.owners[j.owner] = next
			delete(t.removals, j.owner)
		}
		if j.Requests != nil {
			byRequest = byRequest.With(record.Policy)
		}
	}
	if byRequest.Len() == 0 {
		byRequest = nil
	}
	t.all.Store(all)
	t.byRequest.Store(byRequest)
	return true
}

func (t *table) get(id engine.PolicyID) *policy {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.policies[id]
}

func (t *table) list() []*policy {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Values(t.policies))
}

func (t *table) exists(owner generate.Owner) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.owners[owner] != nil
}

// synchronizing returns the policy of a rule, if that rule keeps its objects in step.
func (t *table) synchronizing(owner generate.Owner) *policy {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if p := t.owners[owner]; p != nil && slices.ContainsFunc(p.jobs, func(j job) bool { return j.owner == owner && j.Synchronize }) {
		return p
	}
	return nil
}

func (t *table) takeRemovals() (taken []job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.removals {
		if time.Since(r.at) <= removalMemory {
			taken = append(taken, r.job)
		}
	}
	clear(t.removals)
	return taken
}
