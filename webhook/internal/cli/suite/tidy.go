package suite

import (
	"encoding/json"
	"maps"
	"math"
	"strings"

	"github.com/stile-policy/stile/engine/objects"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// tidied is an object in the form that is compared: numbers spelt one way, and
// no null, empty object or empty list.
type tidied map[string]any

func tidyObject(object []byte) (tidied, error) {
	var tree any
	err := decode.JSON(object, &tree)
	members, _ := tree.(map[string]any)
	dropNameLabel(members)
	members, _ = tidy(members).(map[string]any)
	return members, err
}

// dropNameLabel drops the label that reading a file gives a Namespace, and that a generated one does not have yet.
func dropNameLabel(object map[string]any) {
	id := offline.IDOf(object)
	metadata, _ := object["metadata"].(map[string]any)
	labels, _ := metadata["labels"].(map[string]any)
	if id.IsNamespace() && labels[objects.NameLabel] == id.Name {
		delete(labels, objects.NameLabel)
	}
}

// withoutOrigin drops what the controller that makes a generated object decides:
// the labels that tie it to its rule, and whether its kind has a namespace.
func (t tidied) withoutOrigin() tidied {
	metadata, _ := t["metadata"].(map[string]any)
	labels, _ := metadata["labels"].(map[string]any)
	maps.DeleteFunc(labels, func(key string, value any) bool {
		return strings.HasPrefix(key, "generate.kyverno.io/") || key == "app.kubernetes.io/managed-by" && value == "kyverno"
	})
	delete(metadata, "namespace")
	tidy(metadata)
	return t
}

// tidy returns nil for a value that is empty. It reuses value's memory.
func tidy(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, member := range v {
			if v[key] = tidy(member); v[key] == nil {
				delete(v, key)
			}
		}
		if len(v) == 0 {
			return nil
		}
	case []any:
		kept := v[:0]
		for _, item := range v {
			if item = tidy(item); item != nil {
				kept = append(kept, item)
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case json.Number:
		if f, _ := v.Float64(); strings.ContainsAny(string(v), ".eE") && !math.IsInf(f, 0) {
			return f
		}
	}
	return value
}
