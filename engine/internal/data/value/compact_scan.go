package value

import "unsafe"

// compactText is a text that ends in '}', which is marked as a stop. So a search for a stop ends within the text,
// and any other byte has one after it. That is why it can be read without checking bounds.
type compactText struct {
	start, stops unsafe.Pointer
	last         int
}

func newCompactText(text []byte, marks stops) compactText {
	marks.set(len(text) - 1)
	return compactText{unsafe.Pointer(&text[0]), unsafe.Pointer(&marks[0]), len(text) - 1}
}

func (t compactText) at(i int) byte { return *(*byte)(unsafe.Add(t.start, i)) }

func (t compactText) slice(start, end int) string {
	return unsafe.String((*byte)(unsafe.Add(t.start, start)), uint32(end-start))
}

func (t compactText) text(start, end int, kind Kind) Value {
	return Value{unsafe.Add(t.start, start), uint32(end - start), kind}
}

// pause is why scan has returned.
type pause uint8

const (
	finished pause = iota
	gaveUp
	atUnusualChild
	atFullRoom
)

// scan reads on for as long as the children are usual: plain strings, natural numbers, true, false and containers.
// It calls nothing, so that the compiler keeps its state in registers, and its three steps jump to each other.
func (r *compactReader) scan() pause {
	t, i, l := r.text, r.offset, &r.levels[r.depth]
	var place *Value
	cursor := stopsFrom(t.stops, i)
	if r.isAtChild {
		goto child
	}

after: // A value has ended. So do containers, until a comma comes.
	for i > t.last || t.at(i) != ',' {
		if i > t.last || t.at(i) != l.closer {
			return gaveUp
		}
		if l.closer == ']' {
			*l.result, l.items.start = OfItems(l.items.places[l.items.start:l.items.end]), l.items.end
		} else {
			*l.result, l.members.start = OfMembers(l.members.places[l.members.start:l.members.end]), l.members.end
		}
		r.depth--
		if r.depth == 0 {
			if i == t.last {
				return finished
			}
			return gaveUp
		}
		i, l = i+1, &r.levels[r.depth]
	}

child: // A child follows the bracket or the comma at i. It gets a place, and a key if it is a member.
	r.offset, r.isAtChild = i, true
	if l.closer == ']' {
		if uint(l.items.end) >= uint(len(l.items.places)) {
			return atFullRoom
		}
		place = &l.items.places[l.items.end]
		l.items.end++
		i++
	} else {
		if uint(l.members.end) >= uint(len(l.members.places)) {
			return atFullRoom
		}
		if t.at(i+1) != '"' {
			return gaveUp
		}
		cursor = cursor.refilled(t.stops).passed().refilled(t.stops)
		end := cursor.offset()
		cursor = cursor.passed()
		if t.at(end) != '"' || t.at(end+1) != ':' {
			return atUnusualChild
		}
		key := t.slice(i+2, end)
		if key == fieldSetKey {
			return atUnusualChild
		}
		bit := keyBit(key)
		if l.keys&bit != 0 && hasKey(l.members.places[l.members.start:l.members.end], key) {
			return gaveUp
		}
		l.keys |= bit
		member := &l.members.places[l.members.end]
		member.Key, place, i = key, &member.Value, end+2
		l.members.end++
	}

	// The child's value starts at i.
	switch first := t.at(i); {
	case first == '"':
		cursor = cursor.refilled(t.stops).passed().refilled(t.stops)
		if end := cursor.offset(); t.at(end) == '"' {
			cursor = cursor.passed()
			*place, i = t.text(i+1, end, String), end+1
			goto after
		}
	case first == '{' && t.at(i+1) == '}':
		*place, i = Value{kind: Object}, i+2
		goto after
	case (first == '{' || first == '[') && t.at(i+1) != ']' && r.depth+1 < maxCompactDepth:
		r.depth++
		l = &r.levels[r.depth]
		l.result, l.keys, l.closer = place, 0, first+('}'-'{')
		goto child
	case first-'1' < 9:
		end := i + 1
		for t.at(end)-'0' <= 9 {
			end++
		}
		if next := t.at(end); next != '.' && next|0x20 != 'e' {
			*place, i = t.text(i, end, Number), end
			goto after
		}
	case i+len("true") <= t.last && t.slice(i, i+len("true")) == "true":
		*place, i = Value{kind: Bool, size: 1}, i+len("true")
		goto after
	case i+len("false") <= t.last && t.slice(i, i+len("false")) == "false":
		*place, i = Value{kind: Bool}, i+len("false")
		goto after
	}
	// The place is given back, and the whole child is read again.
	if l.closer == ']' {
		l.items.end--
	} else {
		l.members.end--
	}
	return atUnusualChild
}

// keyBit tells most keys of an object apart.
func keyBit(key string) uint64 {
	if key == "" {
		return 1
	}
	return 1 << ((uint(key[len(key)-1]) + uint(len(key))*7) & 63)
}

// hasKey is find, without a call.
func hasKey(members []Member, key string) bool {
	for i := range members {
		if len(members[i].Key) == len(key) && areEqualBytewise(members[i].Key, key) {
			return true
		}
	}
	return false
}
