package jobs

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// errRuleUnsure keeps a list of policies that is stale or partial from deleting anything.
var errRuleUnsure = errors.New("the API server does not confirm that the rule is gone")

// ruleNote is what is to become of a synchronizing rule's objects when it goes. It is part of a stored format.
// Only a rule that a leader has served has one, so the objects of another engine's rules are left alone.
type ruleNote struct {
	Orphan       bool `json:"orphan,omitempty"`
	OrphanClones bool `json:"orphanClones,omitempty"`
	// Resources has each as group/version/plural, with spaces between. It is "" if expressions decide them.
	Resources string `json:"resources,omitempty"`
}

// removal is the work of deleting what a rule that is gone has generated.
type removal struct {
	failures     int
	isSecondPass bool
}

func ownerOf(rule ledger.Key) generate.Owner { return generate.OwnerOf(rule.Policy, rule.Name) }

// planRemovals brings the book of rules up to date, and queues the removal of those that are in no policy.
func (l *leader) planRemovals(policies []*policy, catalog *kube.Catalog) {
	for _, gone := range l.table.takeGone() { // The book may not have its last version.
		l.noteRule(gone.policy, &gone.job, catalog)
	}
	for _, p := range policies {
		for i := range p.jobs {
			l.noteRule(p.id, &p.jobs[i], catalog)
		}
	}
	for _, id := range l.rules.Policies() {
		if !l.Env.Policies.Groups().Has(id.Group) { // Its objects are now Kyverno's to keep or delete.
			for _, rule := range l.rules.AllOf(id) {
				l.forgetRule(rule.Key)
			}
			continue
		}
		// A policy that does not compile has not lost its rules.
		if record, _ := l.Env.Policies.Record(id); record.Problem != nil {
			continue
		}
		for _, rule := range l.rules.AllOf(id) {
			if !l.table.exists(ownerOf(rule.Key)) && !l.removals.IsWaiting(rule.Key) {
				l.removals.Offer(rule.Key, removal{}, 0)
			}
		}
	}
}

func (l *leader) noteRule(id engine.PolicyID, j *job, catalog *kube.Catalog) {
	key := ledger.Key{Policy: id, Name: j.Name}
	known, isKnown := l.rules.Get(key)
	if !j.Synchronize && isKnown {
		l.forgetRule(key)
	}
	if !j.Synchronize {
		return
	}
	note := ruleNote{Orphan: j.Orphan, OrphanClones: j.OrphanClones}
	if j.Writes != nil {
		names := slices.Concat(strings.Fields(known.Resources), namesOf(l.resourcesOf(j, catalog)))
		slices.Sort(names)
		note.Resources = strings.Join(slices.Compact(names), " ")
	}
	if l.rules.Put(id.Namespace, key, note) != nil {
		l.Env.Dropped("ledger")
	}
}

func (l *leader) forgetRule(rule ledger.Key) {
	for _, e := range l.made.AllOf(rule.Policy) {
		if e.Note.Rule == rule.Name {
			l.made.Delete(e.Key)
		}
	}
	l.rules.Delete(rule)
}

func (l *leader) remove(ctx context.Context, rule ledger.Key, t removal) {
	defer l.Env.Recover()
	note, isKnown := l.rules.Get(rule)
	if !isKnown || l.table.exists(ownerOf(rule)) {
		return
	}
	switch err := l.deleteObjects(ctx, rule, note); {
	case l.table.exists(ownerOf(rule)) || ctx.Err() != nil: // The rule is back.
	case err != nil:
		t.failures++
		l.removals.Offer(rule, t, l.retryDelay(t.failures))
		l.warnings.Do(func() {
			l.Env.Log.Warn("the objects of a rule that is gone cannot be deleted yet", "policy", rule.Policy.String(), "error", err)
		})
	case !t.isSecondPass: // A task may have been making one more.
		t.isSecondPass = true
		l.removals.Offer(rule, t, 2*time.Second)
	default:
		l.forgetRule(rule)
		l.replan() // It may have come back just now.
	}
}

func (l *leader) deleteObjects(ctx context.Context, rule ledger.Key, note ruleNote) error {
	isCurrent, err := l.Env.Policies.IsCurrent(ctx, rule.Policy)
	if record, _ := l.Env.Policies.Record(rule.Policy); !isCurrent || record.Problem != nil {
		return cmp.Or(err, errRuleUnsure)
	}
	j := &job{Job: engine.Job{Synchronize: true, Orphan: note.Orphan, OrphanClones: note.OrphanClones}}
	goes := func(o generate.Object) bool {
		return fateOf(situation{job: j, outcome: ruleDeleted, isCopy: o.SourceUID != ""}) == remove
	}
	if !goes(generate.Object{}) {
		return nil
	}
	resources := resourcesNamed(strings.Fields(note.Resources))
	if resources == nil {
		resources = l.index.Learned()
	}
	generator := l.newGenerator()
	for _, resource := range resources {
		err = cmp.Or(err, generator.DeleteAll(ctx, ownerOf(rule), resource, goes))
	}
	return err
}

// namesOf spells each resource as group/version/plural.
func namesOf(resources []kube.Resource) (names []string) {
	for _, resource := range resources {
		names = append(names, resource.Group+"/"+path.Join(resource.Version, resource.Name))
	}
	return names
}

func resourcesNamed(names []string) (resources []kube.Resource) {
	for _, name := range names {
		if parts := strings.Split(name, "/"); len(parts) == 3 {
			resources = append(resources, kube.Resource{Group: parts[0], Version: parts[1], Name: parts[2]})
		}
	}
	return resources
}
