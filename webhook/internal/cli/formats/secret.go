package formats

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// HideSecret returns a Secret without its values, since results end up in logs,
// and any other object as it is. A value that differs from the one in before,
// which may be nil, is marked, so that a diff still shows it.
func HideSecret(object, before []byte) []byte {
	if !bytes.Contains(object, []byte(`"Secret"`)) {
		return object
	}
	var secret, earlier map[string]any
	if decode.JSON(object, &secret) != nil || secret["kind"] != "Secret" {
		return object
	}
	_ = decode.JSON(before, &earlier) // Without it, no value is marked.
	hideAll(secret, earlier, "data")
	hideAll(secret, earlier, "stringData")
	hideAll(member(secret, "metadata"), member(earlier, "metadata"), "annotations") // Several tools keep a copy of the object in one.
	hidden, _ := json.Marshal(secret)                                               // It came from JSON.
	return hidden
}

func hideAll(parent, earlier map[string]any, part string) {
	values := member(parent, part)
	if values == nil {
		hide(parent, earlier, part)
	}
	for key := range values {
		hide(values, member(earlier, part), key)
	}
}

func hide(values, earlier map[string]any, key string) {
	switch {
	case values[key] == nil:
	case earlier[key] == nil || reflect.DeepEqual(earlier[key], values[key]):
		values[key] = "(hidden)"
	default:
		values[key] = "(hidden, changed)"
	}
}

func member(object map[string]any, key string) map[string]any {
	inner, _ := object[key].(map[string]any)
	return inner
}
