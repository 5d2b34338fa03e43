package cursor

import "github.com/stile-policy/stile/engine/internal/data/value"

// A policy's text says little about the time and memory of compiling it: references,
// aliases and repeats in regular expressions all multiply. So each part is charged
// before it is built, in about the bytes that it will take.
const (
	maxSize   = 16 << 20
	valueSize = 64
	// InstructionSize is the charge for one instruction of a regular expression.
	InstructionSize = 40
)

// Spend charges for a part of the policy. If the policy has become too large it
// reports that, once, and returns false; the part is then left out.
func (n Node) Spend(size int) bool {
	r := n.report
	if r.size > maxSize {
		return false
	}
	r.size += min(size, maxSize+1)
	if r.size > maxSize {
		n.ValueErrorf("the policy is too large: compiled, it would take more than %d MiB", maxSize>>20).Suggest("split it into several policies")
	}
	return r.size <= maxSize
}

// SpendOn is Spend for a document.
func (n Node) SpendOn(v value.Value) bool { return n.Spend(sizeOf(v)) }

func sizeOf(v value.Value) int {
	size := valueSize + len(v.Str())
	for _, item := range v.Items() {
		size += sizeOf(item)
	}
	for _, member := range v.Members() {
		size += len(member.Key) + sizeOf(member.Value)
	}
	return size
}
