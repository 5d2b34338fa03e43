package share

import "fmt"

// Two fifths of [Limits.All] are kept for small namespaces, so that a few large ones cannot shut the others out.
// What namespaces hold beyond smallNamespace must together fit in the rest.
const smallNamespace = 1 << 20

// storedCopies is how often the engine stores a shared part, at most.
const storedCopies = 2

// sum adds claims up, with each shared part as often as it is stored.
type sum struct {
	bytes   int64
	holders map[[16]byte]int32
}

// total is 0 for a nil sum.
func (s *sum) total() int64 {
	if s == nil {
		return 0
	}
	return s.bytes
}

func (s *sum) change(claim *Claim, sign int32) {
	bytes := claim.Bytes
	for _, part := range claim.Parts {
		before := s.holders[part.Key]
		after := before + sign
		if max(before, after) > storedCopies {
			bytes -= int64(part.Bytes)
		}
		s.holders[part.Key] = after
		if after == 0 {
			delete(s.holders, part.Key)
		}
	}
	s.bytes += int64(sign) * bytes
}

// tally sums claims for each of the bounds.
type tally struct {
	all        sum
	namespaces map[string]*sum
	// large is what namespaces hold beyond smallNamespace.
	large int64
}

func newTally() *tally {
	return &tally{all: sum{holders: map[[16]byte]int32{}}, namespaces: map[string]*sum{}}
}

// change adds a claim or, with a sign of -1, takes it away.
func (t *tally) change(claim *Claim, sign int32) {
	own := t.namespaces[claim.ID.Namespace]
	if own == nil {
		own = &sum{holders: map[[16]byte]int32{}}
		t.namespaces[claim.ID.Namespace] = own
	}
	t.large -= max(own.bytes-smallNamespace, 0)
	own.change(claim, sign)
	t.large += max(own.bytes-smallNamespace, 0)
	t.all.change(claim, sign)
	if own.bytes == 0 {
		delete(t.namespaces, claim.ID.Namespace)
	}
}

// bound is one that a claim would pass.
type bound struct {
	whose        string
	limit        int64
	remedy, flag string
}

func (b *bound) status(claim *Claim) string {
	return fmt.Sprintf("no room in memory: this policy keeps %s, and %s may keep %s", format(claim.Bytes), b.whose, format(b.limit))
}

// tryAdd adds a claim, unless that passes a bound.
func (t *tally) tryAdd(claim *Claim, limits Limits) (passed *bound) {
	const deleteOthers = "delete others"
	t.change(claim, +1)
	switch forLarge := limits.All / 5 * 3; {
	case claim.Bytes > limits.Policy:
		passed = &bound{"one policy", limits.Policy, "split it", "--max-policy-bytes"}
	case t.namespaces[claim.ID.Namespace].total() > limits.Namespace:
		passed = &bound{"the policies of one namespace", limits.Namespace, deleteOthers, "--max-namespace-policy-bytes"}
	case t.all.bytes > limits.All:
		passed = &bound{"the policies of all namespaces", limits.All, deleteOthers, "--max-tenant-policy-bytes"}
	case t.large > forLarge:
		passed = &bound{"all namespaces, beyond the first MiB of each,", forLarge, deleteOthers, "--max-tenant-policy-bytes"}
	default:
		return nil
	}
	t.change(claim, -1)
	return passed
}
