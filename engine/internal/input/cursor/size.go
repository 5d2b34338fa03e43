package cursor

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// A policy's text says little about the time and memory of compiling it: references,
// aliases and repeats in regular expressions all multiply. So each part is charged
// before it is built, in about the bytes that it will take.
//
// There are two sums. Spend adds to the work of compiling, which has a limit. Keep also adds to
// what stays in memory afterwards, which the host bounds. Neither depends on what earlier policies
// have left in the tables of package intern.
const (
	maxSize   = 16 << 20
	valueSize = 64
)

// Memory is what a compiled policy keeps, in bytes.
type Memory struct {
	// Bytes is the whole, with Parts.
	Bytes int
	// Parts are stored at most twice, however many policies have them.
	Parts []Part
}

// Part is a piece of a policy's memory. Equal keys mean the same piece.
type Part struct {
	Key   [16]byte
	Bytes int
}

// Spend charges for a part of the policy. If the policy has become too large it
// reports that, once, and returns false; the part is then left out.
func (n Node) Spend(size int) bool {
	r := n.report
	if r.IsTooLarge() {
		return false
	}
	r.size += min(size, maxSize+1)
	if r.IsTooLarge() {
		n.ValueErrorf("the policy is too large: compiled, it would take more than %d MiB", maxSize>>20).Suggest("split it into several policies")
	}
	return !r.IsTooLarge()
}

// Keep is Spend for a part that the compiled policy keeps.
func (n Node) Keep(size int) bool {
	isAllowed := n.Spend(size)
	if isAllowed {
		n.report.Kept.Bytes += size
	}
	return isAllowed
}

// Adopt charges for what was compiled with another report.
func (n Node) Adopt(other *Report) {
	if n.Keep(other.Kept.Bytes) {
		n.report.Kept.Parts = append(n.report.Kept.Parts, other.Kept.Parts...)
	}
}

// Spent is the work of compiling so far.
func (r *Report) Spent() int { return r.size }

// IsTooLarge reports whether parts have been left out.
func (r *Report) IsTooLarge() bool { return r.size > maxSize }

// SpendOn is Spend for a document.
func (n Node) SpendOn(v value.Value) bool { return n.Spend(SizeOf(v)) }

// OperandsSize is the charge for a text in a pattern. "a | b" has two operands.
func OperandsSize(text string) int {
	const operandSize = 288
	return operandSize * (1 + strings.Count(text, "|") + strings.Count(text, "&"))
}

// SizeOf is the charge for a document.
func SizeOf(v value.Value) int {
	size := valueSize + len(v.Str())
	for _, item := range v.Items() {
		size += SizeOf(item)
	}
	for _, member := range v.Members() {
		size += len(member.Key) + SizeOf(member.Value)
	}
	return size
}
