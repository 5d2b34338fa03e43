package program

import "iter"

// Phase is a step of evaluation, or a set of them. A rule takes part in one or
// more: verifying an image both mutates and validates.
type Phase uint8

// The phases.
const (
	Mutate Phase = 1 << iota
	Validate
	Generate
	MutateExisting
	Cleanup

	// AdmissionPhases decide the reply to a request.
	AdmissionPhases = Mutate | Validate
	// WritingPhases write objects after it. A rule has at most one of them, which its Work describes.
	WritingPhases = Generate | MutateExisting | Cleanup
)

// Has reports whether p has any of the phases.
func (p Phase) Has(phases Phase) bool { return p&phases != 0 }

// DecidesAdmission reports whether p can change or deny a request.
func (p Phase) DecidesAdmission() bool { return p.Has(AdmissionPhases) }

// WritesObjects reports whether p makes, changes or deletes stored objects.
func (p Phase) WritesObjects() bool { return p.Has(WritingPhases) }

// Each yields the phases of a set, in the order that they run.
func (p Phase) Each() iter.Seq[Phase] {
	return func(yield func(Phase) bool) {
		for _, phase := range [...]Phase{Mutate, Validate, Generate, MutateExisting, Cleanup} {
			if p.Has(phase) && !yield(phase) {
				return
			}
		}
	}
}
