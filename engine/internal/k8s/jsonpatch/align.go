package jsonpatch

import (
	"hash/maphash"
	"math"
	"math/bits"
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// edit is one step through two arrays.
type edit uint8

const (
	pairItems edit = iota
	addItem
	removeItem
)

// maxCells bounds the table that finds the fewest edits. Longer arrays are
// aligned greedily, in linear time.
const maxCells = 4096

// aligner decides which items of two arrays belong together. It goes by
// hashes: a collision can lengthen a patch but not break it, because paired
// items are still compared.
type aligner struct {
	edits []edit
	items []summary // those of from, then those of to
	costs []int32
	slots []slot
}

type summary struct {
	content   uint64
	identity  uint64 // of the name if there is one, or else content
	container bool
	slot      int32
	later     int32 // the next item of its array with that identity, or none
}

// slot holds the first unvisited item with one identity in each array.
type slot struct {
	identity uint64
	used     bool
	first    [2]int32
}

const none = math.MaxInt32

func (a *aligner) trim() {
	a.edits, a.items, a.slots = trimmed(a.edits), trimmed(a.items), trimmed(a.slots)
}

// align appends the edits that lead from one array to the other.
func (a *aligner) align(from, to []value.Value) {
	if len(from) == 0 || len(to) == 0 || lineUp(from, to) {
		a.finish(len(from), len(to))
		return
	}
	a.items = a.items[:0]
	for _, side := range [2][]value.Value{from, to} {
		for _, item := range side {
			s := summary{content: hash(item, hashDepth), container: item.IsContainer()}
			if s.identity = s.content; nameOf(item) != "" {
				s.identity = ^maphash.String(seed, nameOf(item))
			}
			a.items = append(a.items, s)
		}
	}
	if len(from) <= maxCells/len(to) {
		a.fewest(a.items[:len(from)], a.items[len(from):])
	} else {
		a.greedy(a.items[:len(from)], a.items[len(from):])
	}
}

// lineUp spots the usual case, in which items changed but none moved.
func lineUp(from, to []value.Value) bool {
	if len(from) != len(to) || len(from) == 1 {
		return len(from) == len(to)
	}
	for i := range from {
		if name := nameOf(from[i]); !plainlyEqual(from[i], to[i]) && (name == "" || name != nameOf(to[i])) {
			return false
		}
	}
	return true
}

// finish pairs what is left by position.
func (a *aligner) finish(from, to int) {
	for i := range max(from, to) {
		switch {
		case i >= from:
			a.edits = append(a.edits, addItem)
		case i >= to:
			a.edits = append(a.edits, removeItem)
		default:
			a.edits = append(a.edits, pairItems)
		}
	}
}

// operationCost is the cost of one add, remove or replace.
const operationCost = 2

// pairCost prefers equal items, then namesakes. Unrelated containers may take
// several operations, so they cost more than one.
func pairCost(x, y summary) int32 {
	switch {
	case x.content == y.content:
		return 0
	case x.identity == y.identity:
		return operationCost - 1
	case x.container && y.container:
		return operationCost + 1
	}
	return operationCost
}

// fewest follows the edit distance.
func (a *aligner) fewest(from, to []summary) {
	width := len(to) + 1
	a.costs = slices.Grow(a.costs[:0], (len(from)+1)*width)[:(len(from)+1)*width]
	cost := func(i, j int) int32 { return a.costs[i*width+j] } // from from[i:] to to[j:]
	for i := len(from); i >= 0; i-- {
		for j := len(to); j >= 0; j-- {
			best := int32(len(from)-i+len(to)-j) * operationCost
			if i < len(from) && j < len(to) {
				best = min(pairCost(from[i], to[j])+cost(i+1, j+1), operationCost+min(cost(i+1, j), cost(i, j+1)))
			}
			a.costs[i*width+j] = best
		}
	}
	i, j := 0, 0
	for i < len(from) && j < len(to) {
		switch cost(i, j) {
		case pairCost(from[i], to[j]) + cost(i+1, j+1):
			a.edits, i, j = append(a.edits, pairItems), i+1, j+1
		case operationCost + cost(i+1, j):
			a.edits, i = append(a.edits, removeItem), i+1
		default:
			a.edits, j = append(a.edits, addItem), j+1
		}
	}
	a.finish(len(from)-i, len(to)-j)
}

// greedy heads, at each mismatch, for the nearer of the two items' matches.
func (a *aligner) greedy(from, to []summary) {
	a.link(from, to)
	var i, j int32
	for int(i) < len(from) && int(j) < len(to) {
		x, y := from[i], to[j]
		removals, additions := a.slots[y.slot].first[0], a.slots[x.slot].first[1]
		next := addItem
		switch {
		case x.identity == y.identity, removals == none && additions == none:
			next = pairItems
		case len(from)-int(i) == len(to)-int(j) && int(i)+1 < len(from) && from[i+1].identity == to[j+1].identity:
			next = pairItems // one item changed, into a value that also occurs elsewhere
		case additions == none, removals != none && removals-i <= additions-j:
			next = removeItem
		}
		if a.edits = append(a.edits, next); next != addItem {
			a.slots[x.slot].first[0], i = x.later, i+1
		}
		if next != removeItem {
			a.slots[y.slot].first[1], j = y.later, j+1
		}
	}
	a.finish(len(from)-int(i), len(to)-int(j))
}

// link chains the items of each identity, through an open hash table.
func (a *aligner) link(from, to []summary) {
	size := 2 << bits.Len(uint(len(from)+len(to)))
	a.slots = slices.Grow(a.slots[:0], size)[:size]
	clear(a.slots)
	for side, items := range [2][]summary{from, to} {
		for i := len(items) - 1; i >= 0; i-- {
			item := &items[i]
			at := int(item.identity & uint64(size-1))
			for a.slots[at].used && a.slots[at].identity != item.identity {
				at = (at + 1) & (size - 1)
			}
			s := &a.slots[at]
			if !s.used {
				*s = slot{identity: item.identity, used: true, first: [2]int32{none, none}}
			}
			item.slot, item.later, s.first[side] = int32(at), s.first[side], int32(i)
		}
	}
}

func nameOf(item value.Value) string { return item.Get("name").Str() }

// hashDepth bounds how often nested arrays hash the same value.
const hashDepth = 8

var seed = maphash.MakeSeed()

// hash is the same for values that are value.Equal.
func hash(v value.Value, depth int) uint64 {
	mix := func(x, y uint64) uint64 { return maphash.Comparable(seed, [2]uint64{x, y}) }
	h := uint64(v.OrNull().Kind())
	switch {
	case v.Kind() == value.Number:
		return maphash.Comparable(seed, v.Float())
	case !v.IsContainer():
		text, _ := v.Text()
		return h + maphash.String(seed, text)
	case depth > 0:
		for _, item := range v.Items() {
			h = mix(h, hash(item, depth-1))
		}
		for _, member := range v.Members() {
			h += mix(maphash.String(seed, member.Key), hash(member.Value, depth-1))
		}
	}
	return mix(h, uint64(v.Len()))
}
