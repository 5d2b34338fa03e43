package jobs

import (
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// cause is a set of reasons to run a policy for a trigger. Its bits are part of a stored format.
type cause uint16

const (
	// created and updated are writes to the trigger by others, and the next two those of background work.
	created cause = 1 << iota
	updated
	createdByJob
	updatedByJob
	missed             // No watch showed the write, so it is not known whose it was.
	existing           // The policy has come or changed, which matters to the rules that also apply to older objects.
	periodic           // The check at each --scan-interval.
	takeover           // That check by a new leader, for synchronized objects alone.
	createdAfterPolicy // The trigger was created after the policy's last change.

	// The rest only keep synchronized objects in step.
	recheck
	drifted // Someone else has edited or deleted a generated object.
	sourceChanged
	policyChanged
	requested // A request has generated for the trigger, which may have gone or changed meanwhile.

	written = created | updated | createdByJob | updatedByJob
	// checks are the causes that do not say that anything has changed.
	checks = existing | periodic | takeover | createdAfterPolicy | recheck | requested
)

// has reports whether c includes any of some.
func (c cause) has(some cause) bool { return c&some != 0 }

// forOwnObject keeps a policy from taking what it has generated for new triggers, at each sweep or change of leader.
func (c cause) forOwnObject() cause {
	if c.has(created) {
		c = c&^created | createdByJob
	}
	if c.has(updated) && c.has(missed) {
		c = c&^updated | updatedByJob
	}
	return c &^ (existing | periodic | takeover)
}

// firedAs lists the operations as which a stored trigger sets the job off.
func (j *job) firedAs(c cause, served *kube.Served, hasGenerated bool) (operations []engine.Operation) {
	watches := func(operation engine.Operation) bool {
		return slices.ContainsFunc(j.watched, func(t engine.Trigger) bool { return t.Operation == operation && kindmatch.Names(t, served) })
	}
	isCheck := (j.Type == engine.RuleMutateExisting && c.has(periodic)) || (j.Synchronize && !j.Varies && c.has(periodic|takeover))
	asExisting := j.Existing && (c.has(existing) || isCheck) && (!j.Varies || !hasGenerated)
	asRestored := j.Synchronize && ((isCheck && c.has(createdAfterPolicy)) || c.has(sourceChanged))
	asCreated := c.has(created) || (j.SeesOwnWrites && c.has(createdByJob))
	asUpdated := c.has(updated) || (j.SeesOwnWrites && c.has(updatedByJob))
	if asExisting || (watches(engine.Create) && (asCreated || asRestored)) {
		operations = append(operations, engine.Create)
	}
	// A policy in CEL that names only UPDATE applies to existing objects too.
	if (asExisting && j.isCEL) || (watches(engine.Update) && asUpdated) {
		operations = append(operations, engine.Update)
	}
	return operations
}
