package jsonpatch_test

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// generator makes small documents from few parts, so that they often overlap.
type generator struct {
	*rand.Rand
	arena value.Arena
}

func newGenerator(seed uint64) *generator { return &generator{Rand: rand.New(rand.NewPCG(seed, seed))} }

var (
	keys    = []string{"name", "name", "a", "b", "0", "-", "x/y", "~1", "é\"\n"}
	scalars = value.MustParse(`[null,true,false,0,1,2.5,"","a","b","c"]`).Items()
)

func (g *generator) key() string { return keys[g.IntN(len(keys))] }

func (g *generator) value(depth int) value.Value {
	switch choice := g.IntN(3); {
	case depth <= 0 || choice == 0:
		return scalars[g.IntN(len(scalars))]
	case choice == 1:
		return g.object(depth)
	}
	items := make([]value.Value, g.IntN(6))
	if g.IntN(20) == 0 {
		items, depth = make([]value.Value, 100), min(depth, 2) // long enough for the greedy alignment
	}
	for i := range items {
		items[i] = g.value(depth - 1)
	}
	return value.OfItems(items)
}

func (g *generator) object(depth int) value.Value {
	object := g.arena.NewObject()
	for range g.IntN(5) {
		object.Add(g.key(), g.value(depth-1))
	}
	return object.Done()
}

// edited changes a few things in v, and shares the rest.
func (g *generator) edited(v value.Value) value.Value {
	if !v.IsContainer() {
		return g.value(1)
	}
	for range 1 + g.IntN(4) {
		items, key := slices.Clone(v.Items()), g.key()
		switch choice, i := g.IntN(3), g.IntN(len(items)+1); {
		case v.Kind() == value.Object && choice == 0:
			v = g.arena.With(v, key, value.Value{})
		case v.Kind() == value.Object:
			v = g.arena.With(v, key, g.edited(v.Get(key)))
		case choice == 0 || i == len(items):
			v = value.OfItems(slices.Insert(items, i, g.value(2)))
		case choice == 1:
			v = value.OfItems(slices.Delete(items, i, i+1))
		default:
			items[i] = g.edited(items[i])
			v = value.OfItems(items)
		}
	}
	return v
}

// pointer mostly follows v, and sometimes leaves it.
func (g *generator) pointer(v value.Value) value.Value {
	var path []byte
	length := 1 + g.IntN(3)
	for step := range length {
		token := []string{"a", "new", "-", "0", "1", "3", "-1", "-2", "-7"}[g.IntN(9)]
		var next value.Value
		if v.Len() > 0 && g.IntN(4) > 0 {
			if i := g.IntN(v.Len()); v.Kind() == value.Array {
				token, next = strconv.Itoa(i), v.Items()[i]
			} else if m := v.Members()[i]; !m.Value.IsNil() || step == length-1 { // See TestApply for escaped parents.
				token, next = m.Key, m.Value
			}
		}
		v = next
		path = jsonpointer.AppendToken(path, token)
	}
	return value.OfString(string(path))
}
