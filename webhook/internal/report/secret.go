package report

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/stile-policy/stile/webhook/internal/decode"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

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
	for _, part := range []string{"data", "stringData"} {
		if values := member(secret, part); values == nil {
			hide(secret, earlier, part)
		} else {
			for key := range values {
				hide(values, member(earlier, part), key)
			}
		}
	}
	hide(member(member(secret, "metadata"), "annotations"), member(member(earlier, "metadata"), "annotations"), lastApplied)
	hidden, _ := json.Marshal(secret) // It came from JSON.
	return hidden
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
