package index

import (
	"iter"
	"slices"
)

// table is a persistent hash table: a change copies one path and shares the
// rest. Its depth is fixed, so a change costs the same at any size that a
// cluster can reach.
type table[K comparable, V any] struct {
	root *[fanOut]*[fanOut]*[fanOut]*leaf[K, V]
}

const fanOut = 32

type leaf[K comparable, V any] struct {
	key   K
	value V
	next  *leaf[K, V]
}

func split(hash uint64) (a, b, c uint64) {
	return hash % fanOut, hash / fanOut % fanOut, hash / fanOut / fanOut % fanOut
}

func (t table[K, V]) chain(hash uint64) *leaf[K, V] {
	a, b, c := split(hash)
	if t.root == nil || t.root[a] == nil || t.root[a][b] == nil {
		return nil
	}
	return t.root[a][b][c]
}

func (t table[K, V]) get(hash uint64, key K) (value V) {
	for l := t.chain(hash); l != nil; l = l.next {
		if l.key == key {
			return l.value
		}
	}
	return value
}

// with returns a table in which key has value, or is gone if keep is false.
func (t table[K, V]) with(hash uint64, key K, value V, keep bool) table[K, V] {
	var chain *leaf[K, V]
	for l := t.chain(hash); l != nil; l = l.next {
		if l.key != key {
			chain = &leaf[K, V]{l.key, l.value, chain}
		}
	}
	if keep {
		chain = &leaf[K, V]{key, value, chain}
	}
	a, b, c := split(hash)
	root := copyOf(t.root)
	middle := copyOf(root[a])
	bottom := copyOf(middle[b])
	bottom[c] = chain
	middle[b] = unlessEmpty(bottom)
	root[a] = unlessEmpty(middle)
	return table[K, V]{root}
}

func copyOf[T any](level *[fanOut]*T) *[fanOut]*T {
	var copied [fanOut]*T
	if level != nil {
		copied = *level
	}
	return &copied
}

func unlessEmpty[T any](level *[fanOut]*T) *[fanOut]*T {
	if slices.ContainsFunc(level[:], func(child *T) bool { return child != nil }) {
		return level
	}
	return nil
}

func (t table[K, V]) values() iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, middle := range copyOf(t.root) {
			for _, bottom := range copyOf(middle) {
				if bottom != nil && !yieldAll(bottom, yield) {
					return
				}
			}
		}
	}
}

func yieldAll[K comparable, V any](chains *[fanOut]*leaf[K, V], yield func(V) bool) bool {
	for _, chain := range chains {
		for l := chain; l != nil; l = l.next {
			if !yield(l.value) {
				return false
			}
		}
	}
	return true
}
