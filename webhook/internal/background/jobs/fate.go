package jobs

// outcome is what became of a rule for one trigger, as it concerns one generated object.
type outcome int

const (
	stillWanted   outcome = iota // The rule asks for this object.
	othersWanted                 // It asks only for other objects.
	sourceMissing                // It failed, because a source that it names is not there.
	excepted                     // A PolicyException covers the trigger.
	skipped                      // The trigger matches, but fails the preconditions.
	unmatched                    // The trigger does not match.
	triggerDeleted
	ruleDeleted
)

// fate is what is to be done with a generated object.
type fate int

const (
	keep    fate = iota
	rewrite      // Write what the rule asks for over it.
	orphan       // Keep it, with a label which says that it is no longer synchronized.
	remove
	removeIfSourceIsGone // Ask the API server whether it is the copy of an object that has been deleted.
)

// situation is all that decides the fate of a generated object.
type situation struct {
	job     *job
	outcome outcome
	causes  cause
	// isFired is set if the trigger set the rule off, and the rule was not run only as a check.
	isFired bool
	// isCopy is set if the object has a source, and isDeselected if the rule has just listed that source's kind and namespace.
	isCopy, isDeselected bool
	isOlderThanPolicy    bool
	// knowsRequest is set if the outcome is that of the request which made the object.
	knowsRequest bool
}

// fateOf is the table under "Generation" in docs/background.md. Every deletion of a generated object is decided here.
func fateOf(s situation) fate {
	j := s.job
	switch {
	case s.outcome == stillWanted && j.Synchronize:
		return rewrite
	case s.outcome == stillWanted && j.isCEL && s.isFired && s.causes.has(written):
		return rewrite
	case !j.Synchronize:
		return keep
	}
	switch s.outcome {
	case othersWanted:
		return fateOfReplaced(s)
	case sourceMissing:
		return removeIfSourceIsGone
	case skipped, unmatched:
		if j.hasStoredTriggers && (!j.ReadsRequest || s.knowsRequest) && hasStoppedApplying(s) {
			return remove
		}
	case triggerDeleted:
		if j.hasStoredTriggers {
			return remove
		}
	case ruleDeleted:
		if isKept := j.Orphan || (j.OrphanClones && s.isCopy); !isKept {
			return remove
		}
	}
	return keep
}

// fateOfReplaced is for an object whose rule now asks for others.
func fateOfReplaced(s situation) fate {
	switch {
	case s.isCopy && s.isDeselected && s.causes.has(sourceChanged):
		return remove
	case s.job.Varies: // A rule that reads the clock or makes random text may name other objects each time.
		return removeIfSourceIsGone
	case s.job.isCEL:
		return remove
	case s.causes.has(policyChanged): // As in Kyverno.
		return orphan
	}
	return removeIfSourceIsGone
}

// hasStoppedApplying tells a rule that a change has turned away from its trigger from one that a mere check finds so.
func hasStoppedApplying(s situation) bool {
	if s.causes.has(updated|updatedByJob) || (s.knowsRequest && s.causes.has(requested)) || (s.job.isCEL && s.causes.has(policyChanged)) {
		return true
	}
	// Removing a label leaves no time in the metadata, so after a break it does not show as an update.
	// But if this very policy generated for the trigger, and that no longer matches, it must have changed.
	return s.outcome == unmatched && !s.isOlderThanPolicy
}
