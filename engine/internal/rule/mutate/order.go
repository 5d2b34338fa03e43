package mutate

import (
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/mergekeys"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// IsInStoredOrder reports whether the items that an object shares with its stored version are in the same
// order, in each list where a merge could move them.
func IsInStoredOrder(object, stored value.Value, schema *mergekeys.Schema, meter *budget.Meter) bool {
	if schema == nil || !meter.Spend(object.Len()) {
		return true
	}
	for _, member := range object.Members() {
		if !isNeverMoved(member.Key) && !IsInStoredOrder(member.Value, stored.Get(member.Key), schema.Field(member.Key), meter) {
			return false
		}
	}
	last := -1
	for _, item := range object.Items() {
		if !schema.Merges() || !meter.Spend(stored.Len()) {
			break
		}
		at := findItem(stored.Items(), item, schema.Keys())
		if at < 0 {
			continue
		}
		if at < last || !IsInStoredOrder(item, stored.Items()[at], schema, meter) {
			return false
		}
		last = at
	}
	return true
}
