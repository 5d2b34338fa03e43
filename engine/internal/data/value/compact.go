package value

import "runtime"

// An API server writes a review as one object, with no blank space and no key twice. A reader of only such texts can be
// twice as fast. At anything else, a mistake included, it gives up and Parse starts again. So Parse alone
// says what is JSON, and FuzzParseReview holds this reader against it.

// Past these the reader gives up. They keep it within the limits of Parse, and its search for repeated keys short.
const (
	maxCompactBytes   = 2*MaxValues - 1
	maxCompactDepth   = 20
	maxCompactMembers = 64
	maxCompactItems   = 1024
)

// ParseReview gives what Parse does, and is faster on what an API server writes. Its field sets are built on first use.
func (a *Arena) ParseReview(text []byte) (Value, error) {
	if runtime.GOARCH == "wasm" {
		return a.Parse(text) // A page gains more from a smaller download.
	}
	trimmed := text
	if len(text) > 0 && text[len(text)-1] == '\n' {
		trimmed = text[:len(text)-1]
	}
	if len(trimmed) > 2 && len(trimmed) <= maxCompactBytes && trimmed[0] == '{' && trimmed[len(trimmed)-1] == '}' {
		if v := a.parseCompact(trimmed); v.Exists() {
			return v, nil
		}
	}
	return a.Parse(text)
}

// compactReader has the containers that are open. The first stands for the text, and has the root as its one item.
type compactReader struct {
	text   compactText
	levels [maxCompactDepth]level
	depth  int
	// offset is just after a value or, if isAtChild is set, at the bracket or the comma before one.
	offset    int
	isAtChild bool
	// deferrable is how much more text may be left unbuilt.
	deferrable int
}

// level is a container that is being read. Each depth has room of its own,
// so the children of a container are side by side as they are written, and need no copy.
type level struct {
	members room[Member]
	items   room[Value]
	// result is the container's own place, in its parent.
	result *Value
	// keys has a bit for each key so far, by a hash.
	keys   uint64
	closer byte
}

// room has the open container's children from start to end, and those of earlier ones before.
type room[T any] struct {
	places     []T
	start, end int
}

// makeRoom is false if there are too many children.
func (r *room[T]) makeRoom(from *slab[T], most int) bool {
	const least = 24
	children := r.places[r.start:r.end]
	if r.end == len(r.places) && len(children) < most {
		r.places = from.take(min(least+2*len(children), most))
		r.start, r.end = 0, copy(r.places, children)
	}
	return r.end < len(r.places)
}

// parseCompact gives Absent if it gives up.
func (a *Arena) parseCompact(text []byte) Value {
	p := a.newParser(text)
	r := compactReader{text: newCompactText(text, p.stops), depth: 1, isAtChild: true, deferrable: maxDeferredBytes}
	root := &a.items.take(1)[0]
	r.levels[1].result, r.levels[1].closer = root, '}'
	for {
		switch r.scan() {
		case finished:
			return *root
		case atUnusualChild:
			if r.readChild(&p) {
				continue
			}
		case atFullRoom:
			if r.levels[r.depth].makeRoom(a) {
				continue
			}
		case gaveUp:
		}
		return Value{}
	}
}

func (l *level) makeRoom(a *Arena) bool {
	if l.closer == ']' {
		return l.items.makeRoom(&a.items, maxCompactItems)
	}
	return l.members.makeRoom(&a.members, maxCompactMembers)
}

// readChild has the parser read a child that scan does not know, for which there is room. It is false after a mistake.
func (r *compactReader) readChild(p *parser) bool {
	l, i := &r.levels[r.depth], r.offset+1
	r.isAtChild = false
	if l.closer == ']' {
		l.items.places[l.items.end], r.offset = p.value(i, r.depth)
		l.items.end++
		return r.offset >= 0
	}
	if p.peek(i) != '"' {
		return false
	}
	member := &l.members.places[l.members.end]
	member.Key, i = p.unusualKey(i+1, p.stops.next(i+1))
	if i < 0 || find(l.members.places[l.members.start:l.members.end], member.Key) >= 0 {
		return false
	}
	l.keys |= keyBit(member.Key)
	l.members.end++
	if member.Key == fieldSetKey && r.deferrable > 0 {
		size, end := r.text.skipFieldSet(i)
		r.deferrable -= leastDeferredBytes + max(end-i, 0)
		if size > 0 && r.deferrable > 0 {
			member.Value, r.offset = p.arena.deferObject(r.text.slice(i, end), size), end
			return true
		}
	}
	member.Value, r.offset = p.value(i, r.depth)
	return r.offset >= 0
}
