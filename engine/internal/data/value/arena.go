package value

import "unsafe"

// Arena hands out the memory of Values and takes all of it back at once, so
// that a warm evaluation allocates nothing. The zero Arena is ready to use.
//
// The methods that only allocate also work on a nil *Arena, and then use the
// heap: that is how policy literals are made.
type Arena struct {
	items    slab[Value]
	members  slab[Member]
	bytes    slab[byte]
	deferred slab[deferred]

	// Containers of unknown length collect their children here first.
	itemStack   []Value
	memberStack []Member
	scratch     []byte
	// How far the stacks have reached since Reset.
	itemDepth, memberDepth int

	// stops are those of the last text that was parsed.
	stops stops
}

// Reset invalidates every Value that the Arena has made.
func (a *Arena) Reset() {
	// Stale pointers would pin the previous request's buffer.
	a.items.reset(func(used []Value) { clear(used) })
	a.members.reset(func(used []Member) { clear(used) })
	a.bytes.reset(poison)
	a.deferred.reset(func(used []deferred) { clear(used) })
	clear(a.itemStack[:max(a.itemDepth, len(a.itemStack))])
	clear(a.memberStack[:max(a.memberDepth, len(a.memberStack))])
	a.itemDepth, a.memberDepth = 0, 0
	a.itemStack = trimmed(a.itemStack)
	a.memberStack = trimmed(a.memberStack)
	a.scratch, a.stops = trimmed(a.scratch), trimmed(a.stops)
}

// Used returns the bytes handed out since Reset.
func (a *Arena) Used() int {
	return (a.items.used+len(a.itemStack))*sizeOf[Value]() +
		(a.members.used+len(a.memberStack))*sizeOf[Member]() + a.bytes.used
}

// Items returns n Absent values to fill in and pass to OfItems.
func (a *Arena) Items(n int) []Value {
	if a == nil {
		return make([]Value, n)
	}
	return a.items.take(n)
}

// Members returns n empty members to fill in and pass to OfMembers.
func (a *Arena) Members(n int) []Member {
	if a == nil {
		return make([]Member, n)
	}
	return a.members.take(n)
}

// Text copies b into a string.
func (a *Arena) Text(b []byte) string {
	dst := a.takeBytes(len(b))
	copy(dst, b)
	return unsafe.String(unsafe.SliceData(dst), len(dst))
}

// Concat joins strings.
func (a *Arena) Concat(parts ...string) string {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	dst := a.takeBytes(size)[:0]
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return unsafe.String(unsafe.SliceData(dst), len(dst))
}

func (a *Arena) takeBytes(n int) []byte {
	if a == nil {
		return make([]byte, n)
	}
	return a.bytes.take(n)
}

// Scratch lends an empty buffer to append to; Keep ends the loan. Loans may
// nest, at the cost of an allocation.
func (a *Arena) Scratch() []byte {
	if a == nil {
		return nil
	}
	buf := a.scratch
	a.scratch = nil
	return buf[:0]
}

// Keep copies a buffer from Scratch into a string, and takes the buffer back.
func (a *Arena) Keep(buf []byte) string {
	if a != nil {
		a.scratch = buf
	}
	return a.Text(buf)
}

func trimmed[T any](buf []T) []T {
	if cap(buf)*sizeOf[T]() > blockBytes {
		return nil
	}
	return buf[:0]
}

func sizeOf[T any]() int {
	var element T
	return int(unsafe.Sizeof(element))
}
