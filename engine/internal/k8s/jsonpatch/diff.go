package jsonpatch

import (
	"math"
	"strconv"
	"unsafe"

	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// maxFineBytes bounds a patch that has an operation for each change. Many
// changes under one long path would otherwise make it far longer than the object.
const maxFineBytes = 8 << 20

// Differ writes patches. The zero Differ is ready, and keeps its scratch
// memory between calls. It is not safe for concurrent use.
type Differ struct {
	out     []byte
	written int // operations in out
	path    []byte
	aligner aligner
	// Past limit nothing is written. A coarse patch replaces the root's changed parts whole.
	limit    int
	isCoarse bool
}

// AppendPatch appends the patch that turns from into to, as a JSON array of
// add, remove and replace operations. It appends nothing if they are equal.
func (d *Differ) AppendPatch(dst []byte, from, to value.Value) []byte {
	d.out, d.written, d.limit, d.isCoarse = dst, 0, len(dst)+maxFineBytes, false
	if d.diff(from, to); len(d.out) > d.limit {
		d.out, d.written, d.limit, d.isCoarse = d.out[:len(dst)], 0, math.MaxInt, true
		d.diff(from, to)
	}
	if d.written > 0 {
		d.out = append(d.out, ']')
	}
	dst, d.out = d.out, nil
	d.path = trimmed(d.path)
	d.aligner.trim()
	return dst
}

func (d *Differ) diff(from, to value.Value) {
	descends := from.Kind() == to.Kind() && (!d.isCoarse || len(d.path) == 0)
	switch {
	case value.Same(from, to):
	case descends && to.Kind() == value.Object:
		d.objects(from, to)
	case descends && to.Kind() == value.Array:
		d.arrays(from.Items(), to.Items())
	case !value.Equal(from, to):
		d.write("replace", to.OrNull())
	}
}

func (d *Differ) objects(from, to value.Value) {
	parent, kept := len(d.path), 0
	before := value.NewIndex(from)
	for _, member := range to.Members() {
		old := before.Get(member.Key)
		if old.Exists() {
			kept++
		}
		if value.Same(old, member.Value) {
			continue
		}
		d.path = jsonpointer.AppendToken(d.path[:parent], member.Key)
		if old.Exists() {
			d.diff(old, member.Value)
		} else {
			d.write("add", member.Value)
		}
	}
	if kept < from.Len() {
		after := value.NewIndex(to)
		for _, member := range from.Members() {
			if after.Find(member.Key) < 0 {
				d.path = jsonpointer.AppendToken(d.path[:parent], member.Key)
				d.write("remove", value.Value{})
			}
		}
	}
	d.path = d.path[:parent]
}

func (d *Differ) arrays(from, to []value.Value) {
	index := 0
	for len(from) > 0 && len(to) > 0 && plainlyEqual(from[0], to[0]) {
		from, to, index = from[1:], to[1:], index+1
	}
	for len(from) > 0 && len(to) > 0 && plainlyEqual(from[len(from)-1], to[len(to)-1]) {
		from, to = from[:len(from)-1], to[:len(to)-1]
	}
	// Nested arrays push their own edits above these, and pop them again.
	parent, first := len(d.path), len(d.aligner.edits)
	d.aligner.align(from, to)
	for _, next := range d.aligner.edits[first:] {
		d.path = strconv.AppendInt(append(d.path[:parent], '/'), int64(index), 10)
		switch next {
		case removeItem:
			d.write("remove", value.Value{})
			from = from[1:]
		case addItem:
			d.write("add", to[0].OrNull())
			to, index = to[1:], index+1
		case pairItems:
			d.items(from[0], to[0])
			from, to, index = from[1:], to[1:], index+1
		}
	}
	d.path, d.aligner.edits = d.path[:parent], d.aligner.edits[:first]
}

// items replaces an item whole if it differs in more than its name.
func (d *Differ) items(from, to value.Value) {
	size, written := len(d.out), d.written
	if d.diff(from, to); d.written > written+1 && len(d.out) <= d.limit && nameOf(from) != nameOf(to) {
		d.out, d.written = d.out[:size], written
		d.write("replace", to)
	}
}

// plainlyEqual is the part of value.Equal that does not descend.
func plainlyEqual(a, b value.Value) bool {
	return value.Same(a, b) || !a.IsContainer() && value.Equal(a, b)
}

func (d *Differ) write(op string, v value.Value) {
	if len(d.out) > d.limit {
		return
	}
	separator := byte(',')
	if d.written == 0 {
		separator = '['
	}
	d.written++
	out := append(append(append(d.out, separator), `{"op":"`...), op...)
	out = value.AppendString(append(out, `","path":`...), unsafe.String(unsafe.SliceData(d.path), len(d.path)))
	if v.Exists() {
		out = value.AppendJSON(append(out, `,"value":`...), v)
	}
	d.out = append(out, '}')
}

// trimmed empties scratch memory, and drops it if one huge object made it huge.
func trimmed[T any](buf []T) []T {
	const keep = 16 << 10
	if cap(buf) > keep {
		return nil
	}
	return buf[:0]
}
