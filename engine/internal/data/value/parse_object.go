package value

import (
	"encoding/binary"
	"math/bits"
)

// roomSize is how many members are set aside at a time for the objects at one depth.
const roomSize = 32

// object takes the short way wherever the text is as an API server writes it: with no blank space, and with plain strings.
// Each depth has room of its own, so an object's members are side by side as they are written, and need no copy.
func (p *parser) object(i, depth int) (Value, int) {
	if depth > MaxDepth {
		return p.tooDeep(i)
	}
	i = p.skipSpace(i + 1)
	if p.peek(i) == '}' {
		return EmptyObject, i + 1
	}
	room, count, overflow := p.arena.roomAt(depth), 0, p.arena.NewObject()
	// keys has a bit for each plain key, by a hash. With as many bits as members, no key repeats.
	var keys uint64
	for {
		if count == len(room) {
			room, count = p.arena.emptyRoom(room), 0
		}
		member := &room[count]
		count++

		if end := p.stops.near(min(i+1, len(p.src))); p.isPlain(i, end, ':') {
			member.Key = p.slice(i+1, end)
			keys |= 1 << ((uint(p.at(end-1)) + uint(end-i)*7) & 63)
			i = end + 2
		} else {
			member.Key, i = p.unusualKey(i)
			if i < 0 {
				return Value{}, failed
			}
		}

		switch end := p.stops.near(min(i+1, len(p.src))); {
		case p.isPlain(i, end, ',') && p.valuesLeft > 0:
			p.valuesLeft--
			member.Value, i = OfString(p.slice(i+1, end)), end+2
			continue
		case member.Key == p.deferredKey:
			member.Value, i = p.deferredValue(i, depth)
		default:
			member.Value, i = p.value(i, depth)
		}
		if i < 0 {
			return Value{}, failed
		}

		if p.peek(i) <= ' ' {
			i = p.skipSpace(i)
		}
		switch p.peek(i) {
		case ',':
			i++
		case '}':
			p.arena.rooms[depth] = room[count:]
			if overflow.isEmpty() && bits.OnesCount64(keys) == count {
				return OfMembers(room[:count]), i + 1
			}
			return overflow.finishWith(room[:count]), i + 1
		default:
			return Value{}, p.expected(i, "',' or '}'")
		}
	}
}

// isPlain reports whether a string runs from start to the stop at end, and then the follower comes.
func (p *parser) isPlain(start, end int, follower byte) bool {
	return p.has(end, '"', follower) && p.at(start) == '"'
}

// has reports whether the two bytes are at i.
func (p *parser) has(i int, first, second byte) bool {
	return i+1 < len(p.src) && binary.LittleEndian.Uint16((*[2]byte)(p.pointer(i))[:]) == uint16(first)|uint16(second)<<8
}

// unusualKey reads a key and its colon, with any blank space and escapes.
func (p *parser) unusualKey(i int) (key string, next int) {
	i = p.skipSpace(i)
	if p.peek(i) != '"' {
		return "", p.expected(i, "a key in double quotes")
	}
	key, i = p.string(i)
	if i < 0 {
		return "", failed
	}
	i = p.skipSpace(i)
	if p.peek(i) != ':' {
		return "", p.expected(i, "':'")
	}
	return key, i + 1
}

// roomAt returns the free room for the objects at a depth.
func (a *Arena) roomAt(depth int) []Member {
	for depth >= len(a.rooms) {
		a.rooms = append(a.rooms, nil)
	}
	return a.rooms[depth]
}

// emptyRoom moves an object's members to the builder's stack, and returns room for more.
func (a *Arena) emptyRoom(full []Member) []Member {
	a.memberStack = append(a.memberStack, full...)
	if len(full) < roomSize/2 {
		return a.members.take(roomSize)
	}
	return full
}

func (b ObjectBuilder) isEmpty() bool { return len(b.arena.memberStack) == b.start }

// finishWith ends an object that has outgrown its room, or that may repeat a key.
func (b ObjectBuilder) finishWith(last []Member) Value {
	if b.isEmpty() {
		return OfMembers(withoutDuplicates(last))
	}
	b.arena.memberStack = append(b.arena.memberStack, last...)
	return b.Done()
}
