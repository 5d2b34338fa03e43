package decode

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// JSON is [json.Unmarshal], but keeps numbers exact.
func JSON(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(target)
}

// SameJSON reports whether two texts hold the same value, whatever the order of their keys.
func SameJSON(a, b []byte) bool {
	var x, y any
	return JSON(a, &x) == nil && JSON(b, &y) == nil && reflect.DeepEqual(x, y)
}
