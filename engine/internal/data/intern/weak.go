package intern

import (
	"weak"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// WeakTable is a [Table] that keeps nothing alive, for parts so large that
// those of removed policies would add up.
type WeakTable[T any] struct {
	table Table[weak.Pointer[T]]
}

// Get is [Table.Get].
func (t *WeakTable[T]) Get(source value.Value, build func() (compiled *T, shareable bool)) (compiled *T) {
	t.table.get(source, func() (reference weak.Pointer[T], shareable bool) {
		compiled, shareable = build()
		return weak.Make(compiled), shareable
	}, func(known weak.Pointer[T]) bool {
		compiled = known.Value()
		return compiled != nil
	})
	return compiled
}
