package jmespath

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

const sortable = numberArray | stringArray

var orderFunctions = []*function{
	define("max", takes(sortable), aNumber|aString|aNull, extreme(greater), "The greatest item, or null if there is none."),
	define("max_by", takes(anArray, anExpression), anything, extreme(greater), "The first item for which the expression is greatest."),
	define("min", takes(sortable), aNumber|aString|aNull, extreme(less), "The least item, or null if there is none."),
	define("min_by", takes(anArray, anExpression), anything, extreme(less), "The first item for which the expression is least."),
	define("sort", takes(sortable), anArray, sortItems, "The numbers or strings in ascending order."),
	define("sort_by", takes(anArray, anExpression), anArray, sortItems, "The items in ascending order of the expression; equal ones keep their order."),
}

// compareKeys orders two numbers or two strings.
func compareKeys(a, b value.Value) int {
	if a.Kind() == value.Number {
		return value.CompareNumbers(a, b)
	}
	return strings.Compare(a.Str(), b.Str())
}

// orderKeys returns what to order two or more items by: the results of the
// call's expression, or the items themselves. It charges for comparing each
// key so many times with the longest.
func (c *callNode) orderKeys(m *Machine, items value.Value, rounds int) ([]value.Value, error) {
	keys := items
	if c.expression != nil {
		var err error
		if keys, err = mapItems(m, c, []value.Value{{}, items}); err != nil {
			return nil, err
		}
		if !sortable.accept(keys) {
			_, err = c.fail("invalid type: the expression must give only numbers or only strings")
			return nil, err
		}
	}
	longestNumber := 0
	for _, key := range keys.Items() {
		// Strings differ within the shorter one, but numbers are read whole.
		if key.Kind() == value.Number {
			longestNumber = max(longestNumber, textLength(key))
		}
	}
	for _, key := range keys.Items() {
		if !m.Meter.Spend(rounds * (1 + (len(key.Str())+longestNumber)/itemBytes)) {
			return nil, m.Meter.Err()
		}
	}
	return keys.Items(), nil
}

func extreme(better outcomes) implementation {
	return func(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
		items := args[0].Items()
		if len(items) < 2 {
			return indexNode(0).eval(m, args[0])
		}
		keys, err := c.orderKeys(m, args[0], 1)
		if err != nil {
			return value.Value{}, err
		}
		best := 0
		for i := 1; i < len(keys); i++ {
			if better.include(compareKeys(keys[i], keys[best])) {
				best = i
			}
		}
		return items[best], nil
	}
}

func sortItems(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	items := args[0].Items()
	if len(items) < 2 {
		return args[0], nil
	}
	keys, err := c.orderKeys(m, args[0], 2*bits.Len(uint(len(items))))
	if err != nil {
		return value.Value{}, err
	}
	if !m.Meter.Reserve(3 * len(items) * itemBytes) {
		return m.exceeded()
	}
	// Each item travels through the sort as the pair [key, item].
	pairs, sorted := m.Arena.Items(2*len(items)), m.Arena.Items(len(items))
	for i, item := range items {
		pairs[2*i], pairs[2*i+1] = keys[i], item
		sorted[i] = value.OfItems(pairs[2*i : 2*i+2])
	}
	slices.SortStableFunc(sorted, func(a, b value.Value) int { return compareKeys(a.Items()[0], b.Items()[0]) })
	for i, pair := range sorted {
		sorted[i] = pair.Items()[1]
	}
	return value.OfItems(sorted), nil
}
