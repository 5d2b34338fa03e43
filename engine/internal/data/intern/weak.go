package intern

import (
	"weak"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// WeakTable is a [Table] that keeps nothing alive, for parts so large that
// those of removed policies would add up.
type WeakTable[T any] struct {
	// Each entry is a weak.Pointer[T]. As an any, one copy of the table's code serves every T, which keeps the WASM build small.
	table Table[any]
}

// Get is [Table.Get].
func (t *WeakTable[T]) Get(source value.Value, build func() (compiled *T, shareable bool)) (compiled *T) {
	t.table.get(source, func() (reference any, shareable bool) {
		compiled, shareable = build()
		return weak.Make(compiled), shareable
	}, func(known any) bool {
		compiled = known.(weak.Pointer[T]).Value()
		return compiled != nil
	})
	return compiled
}
