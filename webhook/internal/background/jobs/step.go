package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// step is one job's part in a task.
type step struct {
	*run
	job       *job
	causes    cause
	generated []generate.Object
	// isKept is set once the job is known to keep objects in step for the trigger.
	isKept bool
}

func (s *step) has(causes cause) bool { return s.causes&causes != 0 }

// firing lists the operations as which the trigger sets the job off.
func (s *step) firing(served *kube.Served) (operations []engine.Operation) {
	j := s.job
	watches := func(operation engine.Operation) bool {
		return slices.ContainsFunc(j.watched, func(t engine.Trigger) bool { return t.Operation == operation && kindmatch.Names(t, served) })
	}
	isRoutine := s.has(routine) && j.Type == engine.RuleMutateExisting || s.has(routine|takeover) && j.Synchronize && !j.Varies
	asOlder := j.Existing && (s.has(existing) || isRoutine) && (!j.Varies || len(s.generated) == 0)
	asYoung := j.Synchronize && (isRoutine && s.has(young) || s.has(sourceChanged))
	if asOlder || watches(engine.Create) && (asYoung || s.has(created) || s.has(createdByJob) && j.SeesOwnWrites) {
		operations = append(operations, engine.Create)
	}
	if asOlder && s.policy.isInCEL() || watches(engine.Update) && (s.has(updated) || s.has(updatedByJob) && j.SeesOwnWrites) {
		operations = append(operations, engine.Update)
	}
	return operations
}

func (s *step) carryOut(ctx context.Context, served *kube.Served) error {
	j, fired := s.job, s.firing(served)
	keeps := j.Synchronize && !j.ReadsRequest && len(s.generated) > 0
	// What varies would come out differently at each check, though nothing has changed.
	onlyLooks := j.Varies && !s.has(^(existing | routine | takeover | young | recheck))
	operations, matches := fired, false
	if keeps {
		operations = append(slices.Clone(fired), engine.Create, engine.Update)
	}
	for _, operation := range operations {
		results, err := s.resultsOf(ctx, j, operation)
		switch matches = matches || len(results) > 0; {
		case err != nil:
			return err
		case !slices.ContainsFunc(results, func(r engine.RuleResult) bool { return r.Status != engine.StatusSkip || r.Exceptions != nil }):
		case j.Type == engine.RuleMutateExisting:
			return s.mutate(ctx, j, results)
		case onlyLooks && !slices.Contains(fired, operation):
			s.isKept = results[0].Exceptions == nil // Its sources must still be watched.
			return nil
		default:
			return s.generateAndPrune(ctx, &results[0], slices.Contains(fired, operation))
		}
	}
	// The rule does not apply. Only a change of the trigger, or of a policy in CEL, makes that a reason to delete.
	hasChanged := s.has(updated|updatedByJob) || s.has(policyChanged) && s.policy.isInCEL()
	return s.prune(ctx, nil, func(m generate.Object) (bool, error) {
		// A label that was removed during a break leaves no time behind. But a trigger
		// that this very policy generated for, and that no longer matches, must have changed.
		hasLeft := !matches && m.Created >= s.policy.created.Second
		return keeps && j.hasStoredTriggers && (hasChanged || hasLeft), nil
	})
}

func (s *step) generateAndPrune(ctx context.Context, result *engine.RuleResult, isFired bool) error {
	j, isLive := s.job, s.has(created|updated|createdByJob|updatedByJob) && isFired
	s.isKept = j.Synchronize && result.Exceptions == nil
	wanted, err := s.generate(ctx, j, result, generate.Options{
		Update: j.Synchronize || isLive && s.policy.isInCEL(), Claim: isLive,
		// Only a request could show that this trigger is one that the rule is for.
		OnlyKnown: !isFired && j.watched == nil,
	})
	hasLostSource := func(m generate.Object) (bool, error) { return s.generator.HasLostSource(ctx, m) }
	switch {
	case !s.isKept:
		return cmp.Or(err, s.prune(ctx, wanted, func(generate.Object) (bool, error) { return false, nil }))
	case result.Status == engine.StatusError && s.host.sawAbsence && s.host.Failure == nil:
		s.complain(j, err)
		return s.prune(ctx, nil, hasLostSource) // The source is watched, so there is no need to try again.
	case err != nil:
		return err
	}
	return s.prune(ctx, wanted, func(m generate.Object) (bool, error) {
		if s.policy.isInCEL() && !j.Varies || m.SourceUID != "" && s.has(sourceChanged) && s.wouldCopy(m) {
			return true, nil
		}
		if s.has(policyChanged) && !j.Varies { // As in Kyverno, a rule that has a new target leaves the old one.
			return false, s.generator.Orphan(ctx, m)
		}
		return hasLostSource(m)
	})
}

// wouldCopy reports whether a member's source is among those that the rule has just read, so
// that it is no longer selected. A copy from before an edit of the rule's sources is left alone.
func (s *step) wouldCopy(m generate.Object) bool {
	return slices.ContainsFunc(s.host.sources, func(read source) bool {
		return read.Key.Name == "" && read.covers(m.Resource, kube.Key{Namespace: m.SourceNamespace})
	})
}

// prune deletes, of the generated that are not wanted, those for which goes says so.
func (s *step) prune(ctx context.Context, wanted []generate.Wanted, goes func(generate.Object) (bool, error)) (err error) {
	isWanted := map[work.Place]bool{}
	for _, made := range wanted {
		isWanted[made.Place] = true
	}
	for _, m := range s.generated {
		var isToGo bool
		var failure error
		if !isWanted[m.Place()] {
			isToGo, failure = goes(m)
		}
		switch {
		case isToGo && s.host.Failure != nil:
			failure = fmt.Errorf("%s is kept, because a look-up failed: %w", m.Key, s.host.Failure)
		case isToGo:
			failure = s.generator.Delete(ctx, m)
		case failure == nil:
			s.generator.Index.Release(m)
		}
		err = cmp.Or(err, failure)
	}
	return err
}
