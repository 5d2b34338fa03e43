package index

import "github.com/stile-policy/stile/engine/internal/policy/program"

// tree is a persistent treap of policies in the order that they run. Unlike a bucket it
// is cheap to change when it holds thousands. The nil tree is empty.
type tree struct {
	entry       entry
	all         traits // of the whole tree
	priority    uint64
	left, right *tree
}

// with returns a tree that has the entry, or lacks its policy if keep is false.
func (t *tree) with(e entry, keep bool) *tree {
	if !keep {
		return t.without(e.policy)
	}
	return t.insert(tree{entry: e, priority: hashID(e.policy.ID)})
}

func (t *tree) insert(single tree) *tree {
	if t == nil {
		return single.between(nil, nil)
	}
	switch order := runOrder(single.entry.policy, t.entry.policy); {
	case order < 0:
		left := t.left.insert(single)
		if left.priority > t.priority {
			return left.between(left.left, t.between(left.right, t.right))
		}
		return t.between(left, t.right)
	case order > 0:
		right := t.right.insert(single)
		if right.priority > t.priority {
			return right.between(t.between(t.left, right.left), right.right)
		}
		return t.between(t.left, right)
	}
	return t
}

func (t *tree) without(policy *program.Policy) *tree {
	if t == nil {
		return nil
	}
	switch order := runOrder(policy, t.entry.policy); {
	case order < 0:
		return t.between(t.left.without(policy), t.right)
	case order > 0:
		return t.between(t.left, t.right.without(policy))
	}
	return join(t.left, t.right)
}

// join takes two trees of which all of the first comes before the second.
func join(left, right *tree) *tree {
	switch {
	case left == nil:
		return right
	case right == nil:
		return left
	case left.priority > right.priority:
		return left.between(left.left, join(left.right, right))
	}
	return right.between(join(left, right.left), right.right)
}

// between copies the top of t, with other children.
func (t *tree) between(left, right *tree) *tree {
	top := &tree{t.entry, t.entry.traits, t.priority, left, right}
	for _, child := range [...]*tree{left, right} {
		if child != nil {
			top.all = top.all.union(child.all)
		}
	}
	return top
}

// next gives the first wanted policy that runs after last, which is nil at the start.
func (t *tree) next(last *program.Policy, wanted traits) *program.Policy {
	if t == nil || !t.all.overlap(wanted) {
		return nil
	}
	if last != nil && runOrder(t.entry.policy, last) <= 0 {
		return t.right.next(last, wanted)
	}
	if earlier := t.left.next(last, wanted); earlier != nil {
		return earlier
	}
	if t.entry.traits.overlap(wanted) {
		return t.entry.policy
	}
	return t.right.next(nil, wanted)
}
