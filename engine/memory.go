package engine

import "github.com/stile-policy/stile/engine/internal/policy/compile"

// Size is about the bytes that the policy keeps in memory, with all that it may compile or cache later.
// It depends only on the policy's text, so it counts what the policy may well share with others.
func (p *Policy) Size() int { return p.program.Memory.Bytes }

// SharedPart is a piece of a policy's [Policy.Size] that is stored at most twice, however many policies have it.
type SharedPart struct {
	// Key is the same wherever the piece is.
	Key   [16]byte
	Bytes int
}

// SharedParts lists the policy's programs in CEL, which expressions share if they differ only in their constants.
func (p *Policy) SharedParts() []SharedPart {
	var parts []SharedPart
	for _, part := range p.program.Memory.Parts {
		parts = append(parts, SharedPart(part))
	}
	return parts
}

// StandIn is for a namespaced policy from [CompileStored] that the caller has no room for. It returns a policy of
// a few kilobytes, whose every rule gives reason as its error. That matches all that p does, and may match more
// in the same namespace, but lets policies be deleted, and p be edited.
// It is nil for any other policy, and may be for one that decides no request.
func (p *Policy) StandIn(reason string) *Policy { return newPolicy(compile.StandIn(p.program, reason)) }

// WideStandIn is a [Policy.StandIn] that matches every kind in p's namespace, and so keeps the least.
func (p *Policy) WideStandIn(reason string) *Policy {
	return newPolicy(compile.WideStandIn(p.program, reason))
}
