// Package prefetch brings a policy into the processor's cache before it runs.
//
// With thousands of tenants, the parts that are one tenant's own are out of the cache when its
// request comes. Following their pointers would wait for each miss in turn. Reading them all
// from one list lets the processor wait for them together.
package prefetch

import (
	"slices"
	"unsafe"
)

const lineBytes = 64

// Lines has an address in each cache line of some memory, which it keeps alive.
type Lines []*byte

// Add adds what p points to, unless it is nil.
func Add[T any](lines *Lines, p *T) {
	if p != nil {
		lines.add(unsafe.Pointer(p), int(unsafe.Sizeof(*p)))
	}
}

// AddSlice adds a slice's items.
func AddSlice[T any](lines *Lines, items []T) {
	if len(items) > 0 {
		lines.add(unsafe.Pointer(&items[0]), len(items)*int(unsafe.Sizeof(items[0])))
	}
}

// AddString adds a string's text.
func AddString(lines *Lines, text string) {
	lines.add(unsafe.Pointer(unsafe.StringData(text)), len(text))
}

func (l *Lines) add(start unsafe.Pointer, size int) {
	for offset := 0; offset < size; offset += lineBytes - int((uintptr(start)+uintptr(offset))%lineBytes) {
		*l = append(*l, (*byte)(unsafe.Add(start, offset)))
	}
}

// Join returns the lines of two short lists, each once. Small parts that were allocated together often share a line.
func Join(a, b Lines) Lines {
	lineOf := func(address *byte) uintptr { return uintptr(unsafe.Pointer(address)) / lineBytes }
	joined := slices.Clip(a)
	for _, address := range b {
		if !slices.ContainsFunc(joined, func(known *byte) bool { return lineOf(known) == lineOf(address) }) {
			joined = append(joined, address)
		}
	}
	return slices.Clone(joined)
}

// Touch reads every line. The result means nothing, but the reads are made only if it is kept.
func (l Lines) Touch() (sum byte) {
	for _, address := range l {
		sum += *address
	}
	return sum
}
