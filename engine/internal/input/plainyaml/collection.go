package plainyaml

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// maxKeyBytes is within the 1024 characters that YAML looks ahead for a colon.
const maxKeyBytes = 1000

// blockNode reads a node that starts a line or follows a dash. parent is the
// column of the collection around it. Like every reader of a block, it stops
// at the first token of a later line.
func (r *reader) blockNode(parent int) value.Value {
	column := r.column()
	if r.atDash() {
		return r.blockSequence(column)
	}
	start, lineStart := r.pos, r.lineStart
	if key, ok := r.key(inBlock); ok {
		return r.blockMapping(column, key)
	}
	if !r.declined {
		r.pos, r.lineStart = start, lineStart
	}
	return r.leaf(parent)
}

// leaf reads any node of a block but a block collection.
func (r *reader) leaf(parent int) value.Value {
	switch r.peek() {
	case '|', '>':
		return value.OfString(r.blockScalar(parent))
	case '"', '\'', '[', '{':
		v := r.flowNode()
		r.endLine()
		return v
	}
	return r.resolve(r.plainLines(parent))
}

func (r *reader) blockSequence(column int) value.Value {
	first := r.open(len(r.items))
	for r.column() == column && r.atDash() {
		r.pos++
		r.skipToToken()
		item := value.NullValue
		if r.column() > column {
			item = r.blockNode(column)
		}
		r.addItem(item)
	}
	return r.closeSequence(first)
}

// blockMapping starts after the colon of its first key.
func (r *reader) blockMapping(column int, key string) value.Value {
	first := r.open(len(r.members))
	for ok := true; ; key, ok = r.key(inBlock) {
		if !ok {
			r.decline()
		}
		r.addMember(key, r.blockValue(column))
		if r.column() != column {
			// A line that is indented further fits no parent either, and Read finds it unread.
			return r.closeMapping(first)
		}
	}
}

func (r *reader) blockValue(column int) value.Value {
	if !r.atLineEnd() {
		return r.leaf(column)
	}
	r.skipToToken()
	switch {
	case r.column() > column:
		return r.blockNode(column)
	case r.column() == column && r.atDash():
		return r.blockSequence(column)
	}
	return value.NullValue
}

// key reads a scalar and the colon after it. If there is no such pair, ok is
// false and the position is unspecified.
func (r *reader) key(in context) (key string, ok bool) {
	start, c := r.pos, r.peek()
	isQuoted := c == '"' || c == '\''
	switch {
	case isQuoted:
		key = r.quoted()
		r.skipSpaces()
	case r.atPlain():
		key = r.plain(in)
	default:
		return "", false
	}
	if r.peek() != ':' || in == inBlock && !isBlank(r.at(r.pos+1)) {
		return "", false
	}
	r.pos++
	if r.lineStart > start || r.pos-start > maxKeyBytes || key == "<<" || !isQuoted && r.resolve(key).Kind() != value.String {
		r.decline()
	}
	return key, true
}

// flowNode reads a node between brackets, where indentation does not count.
func (r *reader) flowNode() value.Value {
	switch r.peek() {
	case '"', '\'':
		return value.OfString(r.quoted())
	case '[':
		first := r.open(len(r.items))
		for r.pos++; r.hasEntry(']'); r.endEntry(']') {
			r.addItem(r.flowNode())
		}
		return r.closeSequence(first)
	case '{':
		first := r.open(len(r.members))
		for r.pos++; r.hasEntry('}'); r.endEntry('}') {
			key, ok := r.key(inFlow)
			if !ok {
				r.decline()
			}
			r.skipToToken()
			r.addMember(key, r.flowNode())
		}
		return r.closeMapping(first)
	}
	if !r.atPlain() {
		r.decline()
	}
	return r.resolve(r.plain(inFlow))
}

// hasEntry moves to the next entry, or past the closing bracket.
func (r *reader) hasEntry(closing byte) bool {
	if r.skipToToken(); r.peek() == closing {
		r.pos++
		return false
	}
	if r.atEnd() {
		r.decline()
	}
	return !r.declined
}

func (r *reader) endEntry(closing byte) {
	if r.skipToToken(); r.peek() == ',' {
		r.pos++
	} else if r.peek() != closing {
		r.decline()
	}
}

// open enters a collection whose children are stacked from first on, and returns first.
func (r *reader) open(first int) int {
	if r.depth++; r.depth > value.MaxDepth {
		r.decline()
	}
	return first
}

func (r *reader) addItem(v value.Value) {
	r.items = append(r.items, v)
	r.countValue()
}

func (r *reader) addMember(key string, v value.Value) {
	r.members = append(r.members, value.Member{Key: key, Value: v})
	r.countValue()
}

func (r *reader) countValue() {
	if r.valuesLeft--; r.valuesLeft < 0 {
		r.decline()
	}
}

func (r *reader) closeSequence(first int) value.Value {
	r.depth--
	return value.OfItems(pop(&r.items, first))
}

func (r *reader) closeMapping(first int) value.Value {
	r.depth--
	members := pop(&r.members, first)
	slices.SortFunc(members, func(a, b value.Member) int { return strings.Compare(a.Key, b.Key) })
	for i := 1; i < len(members); i++ {
		if members[i-1].Key == members[i].Key {
			r.decline()
		}
	}
	return value.OfMembers(members)
}

// pop moves the top of a stack to a slice of its own.
func pop[T any](stack *[]T, first int) []T {
	top := make([]T, len(*stack)-first)
	copy(top, (*stack)[first:])
	*stack = (*stack)[:first]
	return top
}
