package decode

import "reflect"

// SameJSON reports whether two texts hold the same value, whatever the order of their keys.
func SameJSON(a, b []byte) bool {
	var x, y any
	return JSON(a, &x) == nil && JSON(b, &y) == nil && reflect.DeepEqual(x, y)
}
