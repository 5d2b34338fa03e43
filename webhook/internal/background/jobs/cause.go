package jobs

// cause is a set of reasons to run a policy for a trigger.
type cause uint16

const (
	created cause = 1 << iota
	updated
	// createdByJob and updatedByJob are writes of background work.
	createdByJob
	updatedByJob
	// missed says that no watch showed the write, so it is not known whose it was.
	missed
	// existing is for the rules that also apply to older objects, when their policy comes or changes.
	existing
	// routine is the periodic check, and young says that the trigger came after the policy's last change.
	routine
	young
	// takeover is that check at the start of a term, for synchronized objects alone.
	takeover
	// The rest only keep synchronized objects in step.
	recheck
	drifted
	sourceChanged
	policyChanged
)

// forOwnObject keeps a policy from taking what it has generated for new triggers, at each sweep or change of leader.
func (c cause) forOwnObject() cause {
	if c&created != 0 {
		c = c&^created | createdByJob
	}
	if c&updated != 0 && c&missed != 0 {
		c = c&^updated | updatedByJob
	}
	return c &^ (existing | routine | takeover)
}
