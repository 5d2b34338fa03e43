package value

// scanLimit is the size up to which scanning an object beats hashing it.
const scanLimit = 48

func find(members []Member, key string) int {
	for i := range members {
		if members[i].Key == key {
			return i
		}
	}
	return -1
}

// Index looks up many keys of one object in linear time overall. It is
// fastest when they are asked for in the object's own order.
type Index struct {
	members []Member
	next    int
	misses  int
	places  map[string]int
}

// NewIndex indexes object.
func NewIndex(object Value) Index { return Index{members: object.Members()} }

// Find returns the position of key among the members, or -1.
func (x *Index) Find(key string) int {
	i := x.next
	if i >= len(x.members) || x.members[i].Key != key {
		i = x.search(key)
	}
	if i >= 0 {
		x.next = i + 1
	}
	return i
}

// Get returns the member named key, or Absent.
func (x *Index) Get(key string) Value {
	if i := x.Find(key); i >= 0 {
		return x.members[i].Value
	}
	return Value{}
}

func (x *Index) search(key string) int {
	if x.misses++; x.misses <= scanLimit || len(x.members) <= scanLimit {
		return find(x.members, key)
	}
	if x.places == nil {
		x.places = make(map[string]int, len(x.members))
		for i := range x.members {
			x.places[x.members[i].Key] = i
		}
	}
	if i, ok := x.places[key]; ok {
		return i
	}
	return -1
}

// Equal reports whether a and b are the same JSON. The order of keys does not
// count, 1 equals 1.0, and Absent equals null.
func Equal(a, b Value) bool {
	if a.Kind() != b.Kind() {
		return a.IsNil() && b.IsNil()
	}
	switch {
	case Same(a, b):
		return true
	case a.kind == Number:
		return CompareNumbers(a, b) == 0
	case a.size != b.size:
		return false
	case a.kind == String:
		return a.text() == b.text()
	case a.kind == Array:
		others := b.Items()
		for i, item := range a.Items() {
			if !Equal(item, others[i]) {
				return false
			}
		}
	case a.Kind() == Object:
		others := NewIndex(b)
		for _, member := range a.Members() {
			if other := others.Get(member.Key); !other.Exists() || !Equal(member.Value, other) {
				return false
			}
		}
	}
	return true
}

// Weight estimates the bytes of v as JSON, and stops counting past limit.
// Computed values share subtrees, so a small one can stand for a huge text.
func Weight(v Value, limit int) int {
	const perValue = 8
	weight := perValue
	switch v.kind {
	case deferredObject:
		weight += len((*deferred)(v.data).text)
	case String, Number:
		weight += int(v.size)
	case Array:
		for _, item := range v.Items() {
			if weight += Weight(item, limit-weight); weight > limit {
				break
			}
		}
	case Object:
		for _, member := range v.Members() {
			if weight += len(member.Key) + Weight(member.Value, limit-weight); weight > limit {
				break
			}
		}
	}
	return weight
}

// Added is at least the weight that after has gained over before. It passes over
// what they share, and stops counting past limit.
func Added(before, after Value, limit int) (added int) {
	switch {
	case Same(before, after):
	case before.Kind() == Object && after.Kind() == Object:
		// Any pairing gives a bound, so members are paired by place, and their keys are not compared.
		old, members := before.Members(), after.Members()
		for i := 0; i < len(members) && added <= limit; i++ {
			member := &members[i]
			if i >= len(old) {
				added += len(member.Key) + Weight(member.Value, limit-added)
			} else if added += max(len(member.Key)-len(old[i].Key), 0); !Same(old[i].Value, member.Value) {
				added += Added(old[i].Value, member.Value, limit-added)
			}
		}
	case before.kind == Array && after.kind == Array && before.size == after.size:
		for i, old := range before.Items() {
			if added += Added(old, after.Items()[i], limit-added); added > limit {
				break
			}
		}
	default:
		added = Weight(after, limit)
	}
	return added
}
