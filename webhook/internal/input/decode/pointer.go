package decode

import (
	"strconv"
	"strings"
)

var (
	pointerEscaper   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// Child returns the JSON Pointer of a member of the object at pointer.
func Child(pointer, key string) string { return pointer + "/" + pointerEscaper.Replace(key) }

// Item returns the JSON Pointer of an item of the list at pointer.
func Item(pointer string, index int) string { return pointer + "/" + strconv.Itoa(index) }

// Key returns the key that one step of a JSON Pointer names.
func Key(step string) string { return pointerUnescaper.Replace(step) }
