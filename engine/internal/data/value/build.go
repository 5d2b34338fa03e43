package value

import "hash/maphash"

// ListBuilder collects the items of an array whose length is not known yet.
// Builders nest, and must finish in the reverse order of their start.
type ListBuilder struct {
	arena *Arena
	start int
}

// NewList starts an array.
func (a *Arena) NewList() ListBuilder { return ListBuilder{a, len(a.itemStack)} }

// Add appends an item.
func (b ListBuilder) Add(v Value) { b.arena.itemStack = append(b.arena.itemStack, v) }

// Items returns the items so far, which may be changed until the next Add.
func (b ListBuilder) Items() []Value { return b.arena.itemStack[b.start:] }

// Done returns the array.
func (b ListBuilder) Done() Value {
	pending := b.Items()
	items := b.arena.items.take(len(pending))
	copy(items, pending)
	b.Abandon()
	return OfItems(items)
}

// Abandon drops the items, and those of any unfinished builder inside this one.
func (b ListBuilder) Abandon() {
	b.arena.itemDepth = max(b.arena.itemDepth, len(b.arena.itemStack))
	b.arena.itemStack = b.arena.itemStack[:b.start]
}

// ObjectBuilder is ListBuilder's counterpart for objects.
type ObjectBuilder struct {
	arena *Arena
	start int
}

// NewObject starts an object.
func (a *Arena) NewObject() ObjectBuilder { return ObjectBuilder{a, len(a.memberStack)} }

// Add appends a member. Of members with one key, the last value wins.
func (b ObjectBuilder) Add(key string, v Value) {
	b.arena.memberStack = append(b.arena.memberStack, Member{key, v})
}

// Done returns the object.
func (b ObjectBuilder) Done() Value { return b.done(true) }

func (b ObjectBuilder) done(keysMayRepeat bool) Value {
	pending := b.arena.memberStack[b.start:]
	if keysMayRepeat {
		pending = withoutDuplicates(pending)
	}
	members := b.arena.members.take(len(pending))
	copy(members, pending)
	b.Abandon()
	return OfMembers(members)
}

// Abandon drops the members, and those of any unfinished builder inside this one.
func (b ObjectBuilder) Abandon() {
	b.arena.memberDepth = max(b.arena.memberDepth, len(b.arena.memberStack))
	b.arena.memberStack = b.arena.memberStack[:b.start]
}

func withoutDuplicates(members []Member) []Member {
	if !mayHaveDuplicates(members) {
		return members
	}
	// A map would take more memory than the members do. These are places in unique, counted from 1.
	places, seed := make([]uint32, 2*len(members)), maphash.MakeSeed()
	unique := members[:0]
	for _, member := range members {
		slot := maphash.String(seed, member.Key) % uint64(len(places))
		for places[slot] != 0 && unique[places[slot]-1].Key != member.Key {
			slot = (slot + 1) % uint64(len(places))
		}
		if places[slot] == 0 {
			unique = append(unique, member)
			places[slot] = uint32(len(unique))
		}
		unique[places[slot]-1] = member
	}
	return unique
}

// mayHaveDuplicates clears the usual objects without a table: small ones, and
// the large ones that the API server writes, whose keys are sorted.
func mayHaveDuplicates(members []Member) bool {
	if len(members) > scanLimit {
		for i := 1; i < len(members); i++ {
			if members[i-1].Key >= members[i].Key {
				return true
			}
		}
		return false
	}
	var lengths uint64
	for i := range members {
		key := members[i].Key
		bit := uint64(1) << (len(key) & 63)
		if lengths&bit != 0 && find(members[:i], key) >= 0 {
			return true
		}
		lengths |= bit
	}
	return false
}

// With returns a copy of object in which key is set to v, or removed if v is
// Absent. Anything but an object counts as an empty one.
func (a *Arena) With(object Value, key string, v Value) Value {
	old := object.Members()
	i := find(old, key)
	switch {
	case i < 0 && !v.Exists():
		return object
	case i < 0:
		members := a.Members(len(old) + 1)
		members[copy(members, old)] = Member{key, v}
		return OfMembers(members)
	case !v.Exists():
		members := a.Members(len(old) - 1)
		copy(members[copy(members, old[:i]):], old[i+1:])
		return OfMembers(members)
	case Same(old[i].Value, v):
		return object
	}
	members := a.Members(len(old))
	copy(members, old)
	members[i].Value = v
	return OfMembers(members)
}

// WithPath is With at the end of a path of keys. It makes missing parents.
func (a *Arena) WithPath(object Value, path []string, v Value) Value {
	if len(path) == 0 {
		return v
	}
	return a.With(object, path[0], a.WithPath(object.Get(path[0]), path[1:], v))
}

// Overlay merges top into base: objects key by key, anything else by replacement.
func (a *Arena) Overlay(base, top Value) Value {
	if base.Kind() != Object || top.Kind() != Object {
		return top
	}
	for _, member := range top.Members() {
		base = a.With(base, member.Key, a.Overlay(base.Get(member.Key), member.Value))
	}
	return base
}
