package index

import (
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

const (
	classicGroup    = "kyverno.io"
	celGroup        = "policies.kyverno.io"
	kubernetesGroup = "admissionregistration.k8s.io"
)

// traits are sets of bits. A policy can run only if each of its sets overlaps the request's.
type traits struct {
	kinds      uint64 // a bit for each kind, by its key
	operations admission.Operation
	phases     program.Phase
	slots      uint8 // a bit for each API group with each failure policy
}

var allTraits = traits{^uint64(0), ^admission.Operation(0), ^program.Phase(0), ^uint8(0)}

func (t traits) overlap(other traits) bool {
	return t.kinds&other.kinds != 0 && t.operations&other.operations != 0 && t.phases&other.phases != 0 && t.slots&other.slots != 0
}

func (t traits) union(other traits) traits {
	return traits{t.kinds | other.kinds, t.operations | other.operations, t.phases | other.phases, t.slots | other.slots}
}

func kindBit(kind admission.KindKey) uint64 { return 1 << (kind >> 40 % 64) }

// slotsOf takes "" for any group, and 0 for either failure policy.
func slotsOf(group string, failurePolicy program.FailurePolicy) uint8 {
	slots := [...]uint8{0b11_11_11, program.FailClosed: 0b01_01_01, program.FailOpen: 0b10_10_10}[failurePolicy]
	switch group {
	case "":
		return slots
	case classicGroup:
		return slots & 0b00_00_11
	case celGroup:
		return slots & 0b00_11_00
	}
	return slots & 0b11_00_00
}

func traitsOf(policy *program.Policy) traits {
	t := traits{operations: policy.Bounds.Operations, phases: policy.Bounds.Phases, slots: slotsOf(policy.ID.Group, policy.FailurePolicy)}
	if policy.Exception != nil {
		t.operations, t.phases = allTraits.operations, allTraits.phases
	}
	for _, kind := range policy.Bounds.Kinds {
		t.kinds |= kindBit(kind)
	}
	if policy.Bounds.Kinds == nil {
		t.kinds = allTraits.kinds
	}
	return t
}
