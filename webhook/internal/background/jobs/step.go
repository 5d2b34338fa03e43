package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/ledger"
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
	// noted are the ledger's entries for them.
	noted []ledger.Entry[madeNote]
	// followsSources is set once the job is known to synchronize objects for the trigger.
	followsSources bool
	// keepsSources is set if it does, but has not read them this time.
	keepsSources bool
	// knowsRequest is set if a rule that reads the request is judged by the one that it has generated for.
	knowsRequest bool
}

func (r *run) newStep(j *job, causes cause, generated []generate.Object) *step {
	own := slices.DeleteFunc(slices.Clone(generated), func(o generate.Object) bool { return o.Owner != j.owner })
	noted := slices.DeleteFunc(r.made.Of(r.policy.id, r.trigger.UID), func(e ledger.Entry[madeNote]) bool { return e.Note.Rule != j.Name || !j.Synchronize })
	return &step{run: r, job: j, causes: causes, generated: own, noted: noted}
}

func (s *step) carryOut(ctx context.Context, served *kube.Served) error {
	switch {
	case len(s.remembered()) == 0:
		return s.followTrigger(ctx, served)
	case s.job.ReadsRequest:
		return s.followRequests(ctx)
	}
	// The rule is for stored triggers, and for a deletion or a subresource as well.
	wanted, isWhole, err := s.restore(ctx)
	s.generated = slices.DeleteFunc(s.generated, func(o generate.Object) bool {
		return !isWhole || slices.ContainsFunc(wanted, func(w generate.Wanted) bool { return w.Place == o.Place() })
	})
	s.noted = slices.DeleteFunc(s.noted, func(e ledger.Entry[madeNote]) bool { return e.Note.Order != 0 })
	return cmp.Or(err, s.followTrigger(ctx, served))
}

// followRequests keeps the objects in step that only requests can make.
func (s *step) followRequests(ctx context.Context) error {
	if s.job.hasStoredTriggers {
		outcome, err := s.reapply(ctx)
		if err != nil {
			return err
		}
		if s.knowsRequest = true; outcome != stillWanted {
			return s.prune(ctx, outcome, nil)
		}
	}
	if !s.causes.has(^(written | missed | requested)) {
		s.keepsSources = true
		return nil // The request behind the write has a record of its own.
	}
	wanted, isWhole, err := s.restore(ctx)
	if err != nil || !isWhole {
		return err
	}
	return s.prune(ctx, othersWanted, wanted)
}

// outliveTrigger is for a trigger that is gone.
func (s *step) outliveTrigger(ctx context.Context) error {
	if s.job.hasStoredTriggers || len(s.remembered()) == 0 {
		return s.prune(ctx, triggerDeleted, nil)
	}
	s.made.Delete(ledger.Key{Policy: s.policy.id, Trigger: s.trigger.UID, Name: s.job.Name})
	_, _, err := s.restore(ctx)
	return err
}

// followTrigger runs the job for the stored trigger.
func (s *step) followTrigger(ctx context.Context, served *kube.Served) error {
	j := s.job
	hasGenerated := len(s.generated)+len(s.noted) > 0
	fired := j.firedAs(s.causes, served, hasGenerated)
	operations := fired
	if j.Synchronize && !j.ReadsRequest && hasGenerated { // Its objects are checked, whatever set it off.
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
			return s.generateMissing(ctx, &results[0])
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

// generateMissing rewrites nothing.
func (s *step) generateMissing(ctx context.Context, result *engine.RuleResult) error {
	if len(s.noted) == 0 && len(s.generated) > 0 && s.job.watched != nil {
		s.noteMade(s.job, make([]generate.Wanted, len(s.generated)))
	}
	if !s.lacksObjects() {
		return nil
	}
	options := s.optionsFor(s.job, s.causes, false)
	options.Update, options.OnlyKnown = false, false
	_, err := s.generate(ctx, s.job, result, options)
	return err
}

// hasLostSource reports whether a rule has failed only because an object that it copies is not there.
func (s *step) hasLostSource(result *engine.RuleResult) bool {
	return result.Status == engine.StatusError && s.host.sawAbsence && s.host.Failure == nil
}

func (s *step) generateAndPrune(ctx context.Context, result *engine.RuleResult, isFired bool) error {
	j := s.job
	s.followsSources = j.Synchronize && result.Exceptions == nil
	options := s.optionsFor(j, s.causes, isFired)
	options.OnlyKnown = options.OnlyKnown && len(s.noted) == 0
	wanted, err := s.generate(ctx, j, result, options)
	if j.Synchronize && !j.ReadsRequest && !options.OnlyKnown && len(wanted) > 0 {
		s.noteMade(j, wanted)
	}
	switch {
	case !j.Synchronize:
		return cmp.Or(err, s.prune(ctx, othersWanted, wanted))
	case result.Exceptions != nil:
		return cmp.Or(err, s.prune(ctx, excepted, wanted))
	case s.hasLostSource(result):
		s.warn(j, err) // The source is watched, so there is no need to try again.
		return s.prune(ctx, sourceMissing, wanted)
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
				job: s.job, outcome: outcome, causes: s.causes, knowsRequest: s.knowsRequest,
				isCopy: o.SourceUID != "", isDeselected: s.host.hasListed(o.Resource, o.SourceNamespace), isOlderThanPolicy: o.Created < s.policy.created.Second,
			})
		}
		err = cmp.Or(err, s.apply(ctx, fate, o))
	}
	hasEnded := outcome == triggerDeleted ||
		((outcome == skipped || outcome == unmatched) && fateOf(situation{job: s.job, outcome: outcome, causes: s.causes, knowsRequest: s.knowsRequest}) == remove)
	for i := 0; i < len(s.noted) && hasEnded && err == nil && s.host.Failure == nil; i++ {
		s.made.Delete(s.noted[i].Key)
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
