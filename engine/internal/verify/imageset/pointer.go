package imageset

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// firstStep splits a JSON Pointer that is not empty.
func firstStep(pointer string) (key, rest string) {
	end := strings.IndexByte(pointer[1:], '/') + 1
	if end == 0 {
		end = len(pointer)
	}
	return jsonpointer.Unescape(pointer[1:end]), pointer[end:]
}

func at(v value.Value, pointer string) value.Value {
	for pointer != "" {
		var key string
		key, pointer = firstStep(pointer)
		if index, isIndex := value.ParseInt(key); isIndex && index >= 0 && int(index) < len(v.Items()) {
			v = v.Items()[index]
		} else {
			v = v.Get(key)
		}
	}
	return v
}

// Replace replaces the value at a JSON Pointer, which must exist.
func Replace(arena *value.Arena, v value.Value, pointer string, replacement value.Value) value.Value {
	if pointer == "" {
		return replacement
	}
	key, rest := firstStep(pointer)
	if v.Kind() == value.Object {
		return arena.With(v, key, Replace(arena, v.Get(key), rest, replacement))
	}
	index, _ := value.ParseInt(key)
	items := arena.Items(v.Len())
	copy(items, v.Items())
	items[index] = Replace(arena, items[index], rest, replacement)
	return value.OfItems(items)
}
