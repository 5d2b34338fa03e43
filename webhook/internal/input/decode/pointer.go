package decode

import (
	"strconv"

	"github.com/go-openapi/jsonpointer"
)

// Child returns the JSON Pointer of a member of the object at pointer.
func Child(pointer, key string) string { return pointer + "/" + jsonpointer.Escape(key) }

// Item returns the JSON Pointer of an item of the list at pointer.
func Item(pointer string, index int) string { return pointer + "/" + strconv.Itoa(index) }

// Key returns the key that one step of a JSON Pointer names.
func Key(step string) string { return jsonpointer.Unescape(step) }
