package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// step is one job's part in a task: it evaluates the rule, and makes the generated objects agree with the result.
type step struct {
	*run
	job    *job
	causes cause
	// generated are the objects that the job has made for the trigger so far.
	generated []generate.Object
	// followsSources is set once the job is known to synchronize objects for the trigger.
	followsSources bool
}

func (r *run) newStep(j *job, causes cause, generated []generate.Object) *step {
	own := slices.DeleteFunc(slices.Clone(generated), func(o generate.Object) bool { return o.Owner != j.owner })
	return &step{run: r, job: j, causes: causes, generated: own}
}

func (s *step) carryOut(ctx context.Context, served *kube.Served) error {
	j := s.job
	fired := j.firedAs(s.causes, served, len(s.generated) > 0)
	operations := fired
	if j.Synchronize && !j.ReadsRequest && len(s.generated) > 0 { // Its objects are checked, whatever set it off.
		operations = append(slices.Clone(fired), engine.Create, engine.Update)
	}
	outcome := unmatched
	for _, operation := range operations {
		results, err := s.resultsOf(ctx, j, operation)
		isFired := slices.Contains(fired, operation)
		switch {
		case err != nil:
			return err
		case len(results) == 0:
		case !slices.ContainsFunc(results, applies):
			outcome = skipped
		case j.Type == engine.RuleMutateExisting:
			return s.mutate(ctx, j, results)
		case j.Varies && !isFired && !s.causes.has(^checks):
			// It would come out differently at each check, though nothing has changed.
			s.followsSources = results[0].Exceptions == nil
			return nil
		default:
			return s.generateAndPrune(ctx, &results[0], isFired)
		}
	}
	return s.prune(ctx, outcome, nil)
}

// applies is false for a rule that its preconditions have skipped. One that an exception has skipped is still reported.
func applies(result engine.RuleResult) bool {
	return result.Status != engine.StatusSkip || result.Exceptions != nil
}

func (s *step) generateAndPrune(ctx context.Context, result *engine.RuleResult, isFired bool) error {
	j := s.job
	s.followsSources = j.Synchronize && result.Exceptions == nil
	wanted, err := s.generate(ctx, j, result, s.causes, isFired)
	switch {
	case !j.Synchronize:
		return cmp.Or(err, s.prune(ctx, othersWanted, wanted))
	case result.Exceptions != nil:
		return cmp.Or(err, s.prune(ctx, excepted, wanted))
	case result.Status == engine.StatusError && s.host.sawAbsence && s.host.Failure == nil:
		s.warn(j, err) // The source is watched, so there is no need to try again.
		return s.prune(ctx, sourceMissing, nil)
	case err != nil:
		return err
	}
	return s.prune(ctx, othersWanted, wanted)
}

// prune gives each of the job's objects that is not wanted its fate.
func (s *step) prune(ctx context.Context, outcome outcome, wanted []generate.Wanted) (err error) {
	isWanted := map[work.Place]bool{}
	for _, w := range wanted {
		isWanted[w.Place] = true
	}
	for _, o := range s.generated {
		fate := keep
		// A trigger's absence proves nothing about an object whose labels name another kind or namespace.
		if !isWanted[o.Place()] && (outcome != triggerDeleted || o.IsFor(s.trigger)) {
			fate = fateOf(situation{
				job: s.job, outcome: outcome, causes: s.causes,
				isCopy: o.SourceUID != "", isDeselected: s.host.hasListed(o.Resource, o.SourceNamespace), isOlderThanPolicy: o.Created < s.policy.created.Second,
			})
		}
		err = cmp.Or(err, s.apply(ctx, fate, o))
	}
	return err
}

func (s *step) apply(ctx context.Context, fate fate, o generate.Object) (err error) {
	isToGo := fate == remove
	switch fate {
	case orphan:
		return s.generator.Orphan(ctx, o)
	case removeIfSourceIsGone:
		isToGo, err = s.generator.HasLostSource(ctx, o)
	}
	switch {
	case err != nil:
		return err
	case !isToGo:
		s.generator.Index.ForgetIfDeleted(o)
		return nil
	case s.host.Failure != nil:
		return fmt.Errorf("%s is kept, because a look-up failed: %w", o.Key, s.host.Failure)
	}
	return s.generator.Delete(ctx, o)
}
