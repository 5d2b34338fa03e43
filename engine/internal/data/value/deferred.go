package value

import (
	"sync/atomic"
	"unsafe"
)

// A third of a Pod's review is the field sets of managedFields, which hardly any policy reads. Such an object
// is checked to be JSON like the rest, but is built only if something asks for its members.

// deferredObject is the kind of such a Value, which points to a deferred. To other packages it is an Object.
const deferredObject = Object + 1

// What is built later is on the heap, where no limit sees it. So a review defers only so much text, and each object counts for at least a little.
const (
	maxDeferredBytes   = 128 << 10
	leastDeferredBytes = 2 << 10
)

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

// deferObject takes the text of an object that has been checked, and its number of members.
func (a *Arena) deferObject(text string, size int) Value {
	d := &a.deferred.take(1)[0]
	d.text = text
	return Value{unsafe.Pointer(d), uint32(size), deferredObject}
}

const fieldSetKey = "fieldsV1"

// skipFieldSet passes over an object whose values are all such objects, as an API server writes one: with no escape
// but \", and its own keys in order, so that none repeats. For any other text, size is 0.
func (t compactText) skipFieldSet(i int) (size, end int) {
	if t.at(i) != '{' {
		return 0, 0
	}
	var lastKey string
	cursor := stopsFrom(t.stops, i)
	for depth := 1; depth < maxCompactDepth && t.at(i+1) == '"'; {
		cursor = cursor.refilled(t.stops).passed().refilled(t.stops)
		end = cursor.offset()
		if depth == 1 {
			if t.at(end) != '"' || t.slice(i+2, end) <= lastKey {
				return 0, 0
			}
			lastKey = t.slice(i+2, end)
			size++
		}
		for t.at(end) == '\\' && t.at(end+1) == '"' {
			cursor = cursor.passed().refilled(t.stops).passed().refilled(t.stops)
			end = cursor.offset()
		}
		cursor = cursor.passed()
		if t.at(end) != '"' || t.at(end+1) != ':' || t.at(end+2) != '{' {
			return 0, 0
		}
		i = end + 2
		if t.at(i+1) != '}' {
			depth++
			continue
		}
		for i += 2; i < t.last && t.at(i) == '}'; i++ {
			depth--
			if depth == 0 {
				return size, i + 1
			}
		}
		if i >= t.last || t.at(i) != ',' {
			return 0, 0
		}
	}
	return 0, 0
}
