package value

import (
	"sync/atomic"
	"unsafe"
)

// A third of a Pod's review is the field sets of managedFields, which hardly any policy reads. Such an object
// is checked to be JSON like the rest, but is built only if something asks for its members.

// deferredObject is the kind of such a Value, which points to a deferred. To other packages it is an Object.
const deferredObject = Object + 1

type deferred struct {
	text string
	// members is set on first use. Evaluations may share a request, so that is atomic, and they are on the heap.
	members atomic.Pointer[Member]
}

// deferredMembers is Members for all that is not a plain Object.
func (v Value) deferredMembers() []Member {
	if v.kind != deferredObject {
		return nil
	}
	d := (*deferred)(v.data)
	if d.members.Load() == nil {
		built, _ := new(Arena).ParseString(d.text) // The text has been checked.
		d.members.CompareAndSwap(nil, (*Member)(built.data))
	}
	return unsafe.Slice(d.members.Load(), v.size)
}

// deferredValue reads the value of the key that ParseDeferring names.
func (p *parser) deferredValue(i, depth int) (Value, int) {
	size, values, end := p.skipFieldSet(i, MaxDepth-depth)
	if end < 0 || values > p.valuesLeft {
		p.deferredKey = noKey // Trying again further in could take quadratic time.
		return p.value(i, depth)
	}
	p.valuesLeft -= values
	d := &p.arena.deferred.take(1)[0]
	d.text = p.slice(i, end)
	return Value{unsafe.Pointer(d), uint32(size), deferredObject}, end
}

// noKey equals no key, since a key is valid UTF-8.
const noKey = "\xff"

// skipFieldSet passes over an object whose values are all such objects, as an API server writes one: with no blank
// space, no escape but \", and its own keys in order, so that none repeats. It fails on any other text.
func (p *parser) skipFieldSet(i, maxDepth int) (size, values, end int) {
	if !p.has(i, '{', '"') {
		return 0, 0, failed
	}
	var lastKey string
	depth := 1
	for values, i = 2, i+1; depth < maxDepth && p.peek(i) == '"'; values++ {
		end = p.stops.near(i + 1)
		if depth == 1 {
			if p.peek(end) != '"' || p.slice(i+1, end) <= lastKey {
				break
			}
			lastKey = p.slice(i+1, end)
			size++
		}
		if !p.has(end, '"', ':') {
			end = p.endOfEscapedKey(end)
		}
		if end < 0 || p.peek(end+2) != '{' {
			break
		}
		i = end + 3
		if p.peek(i) != '}' {
			depth++
			continue
		}
		for i++; p.peek(i) == '}'; i++ {
			depth--
			if depth == 0 {
				return size, values, i + 1
			}
		}
		if p.peek(i) != ',' {
			break
		}
		i++
	}
	return 0, 0, failed
}

// endOfEscapedKey goes on from i, within a key, to its closing quote.
func (p *parser) endOfEscapedKey(i int) int {
	i = p.stops.next(i)
	for p.has(i, '\\', '"') {
		i = p.stops.next(i + 2)
	}
	if !p.has(i, '"', ':') {
		return failed
	}
	return i
}
