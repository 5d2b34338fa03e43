package bridge

import (
	"encoding/json"
	"strings"
)

// decode keeps numbers as they are written. Its input is JSON that the engine wrote.
func decode(text []byte) (v any) {
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	_ = decoder.Decode(&v)
	return v
}

// member follows keys through objects, and is nil if one is missing.
func member(v any, keys ...string) any {
	for _, key := range keys {
		object, _ := v.(map[string]any)
		v = object[key]
	}
	return v
}

func textAt(v any, keys ...string) string {
	text, _ := member(v, keys...).(string)
	return text
}
