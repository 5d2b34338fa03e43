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
	generation       int64
	failsOpen        bool
	// namespaces, unless it is nil, are the only ones that have its triggers.
	namespaces []string
	jobs       []job

	mu    sync.Mutex
	needs []rbac.Need
}

// job is a rule that generates or mutates existing objects.
type job struct {
	engine.Job
	owner generate.Owner
	// watched are the triggers that the leader's watches show.
	watched []engine.Trigger
	// hasStoredTriggers is set if each trigger is an object for as long as it matters.
	hasStoredTriggers bool
	// isCEL is set for a GeneratingPolicy or a MutatingPolicy, each of which is one job.
	isCEL bool
}

func newPolicy(record *store.Record) *policy {
	id, background := record.Policy.ID(), record.Policy.Background()
	p := &policy{id: id, compiled: record.Policy, reference: record.Reference(), created: record.Created, changed: record.Changed, namespaces: background.Namespaces}
	p.generation, p.failsOpen = record.Generation, record.Requirement.Webhook.FailurePolicy == engine.FailurePolicyIgnore
	isNotStored := func(t engine.Trigger) bool { return t.Operation == engine.Delete || t.Subresource != "" }
	for _, described := range background.Jobs {
		if described.Type != engine.RuleCleanup {
			p.jobs = append(p.jobs, job{
				Job: described, owner: generate.OwnerOf(id, described.Name), watched: kindmatch.Watched(described),
				hasStoredTriggers: !slices.ContainsFunc(described.Triggers, isNotStored), isCEL: id.Group == store.CELGroup,
			})
		}
	}
	return p
}

// synchronizes reports whether a rule is the policy's, and keeps its objects in step.
func (p *policy) synchronizes(owner generate.Owner) bool {
	return slices.ContainsFunc(p.jobs, func(j job) bool { return j.owner == owner && j.Synchronize })
}

// triggersOf joins the triggers that choose gives for each job, without wildcards.
func (p *policy) triggersOf(choose func(*job) []engine.Trigger) (triggers []engine.Trigger) {
	for i := range p.jobs {
		triggers = append(triggers, choose(&p.jobs[i])...)
	}
	return slices.DeleteFunc(triggers, kindmatch.IsWildcard)
}

// table has the policies with jobs. Every replica keeps it.
type table struct {
	// all has them as a set, and byRequest those that need requests, or is nil.
	all, byRequest atomic.Pointer[engine.Set]

	mu       sync.RWMutex
	policies map[engine.PolicyID]*policy
	owners   map[generate.Owner]*policy
	gone     map[generate.Owner]goneRule
}

// A replica remembers a rule's last version for long enough to finish its removal for a leader that dies.
const goneMemory, maxGone = 10 * time.Minute, 10_000

// goneRule is the last version of a generate rule that is in no policy.
type goneRule struct {
	policy engine.PolicyID
	job    job
	at     time.Time
}

func newTable() *table {
	t := &table{policies: map[engine.PolicyID]*policy{}, owners: map[generate.Owner]*policy{}, gone: map[generate.Owner]goneRule{}}
	t.all.Store(engine.NewSet())
	return t
}

// replace reports whether either version has jobs. record is the zero one if the policy is gone.
func (t *table) replace(id engine.PolicyID, record *store.Record) bool {
	next := &policy{}
	if record.Requirement != nil && record.Requirement.Jobs != nil {
		next = newPolicy(record)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	old := cmp.Or(t.policies[id], &policy{})
	if t.policies[id] == nil && next.jobs == nil {
		return false
	}
	maps.DeleteFunc(t.gone, func(_ generate.Owner, r goneRule) bool { return time.Since(r.at) > goneMemory })
	for _, j := range old.jobs {
		if j.Type != engine.RuleGenerate {
			continue // A MutatingPolicy may have the name of a GeneratingPolicy, and so its labels.
		}
		delete(t.owners, j.owner)
		if len(t.gone) < maxGone { // Those that the new version has are taken back below.
			t.gone[j.owner] = goneRule{id, j, time.Now()}
		}
	}
	delete(t.policies, id)
	all, byRequest := t.all.Load().Without(id), cmp.Or(t.byRequest.Load(), new(engine.Set)).Without(id)
	if next.jobs != nil {
		t.policies[id], all = next, all.With(record.Policy)
	}
	for _, j := range next.jobs {
		if j.Type == engine.RuleGenerate {
			t.owners[j.owner] = next
			delete(t.gone, j.owner)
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
	if p := t.owners[owner]; p != nil && p.synchronizes(owner) {
		return p
	}
	return nil
}

func (t *table) takeGone() []goneRule {
	t.mu.Lock()
	defer t.mu.Unlock()
	taken := slices.Collect(maps.Values(t.gone))
	clear(t.gone)
	return slices.DeleteFunc(taken, func(r goneRule) bool { return time.Since(r.at) > goneMemory })
}
