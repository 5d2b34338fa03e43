package why

import (
	"encoding/json"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

type object = map[string]any

// parse is nil for what is no object.
func parse(text []byte) (o object) {
	_ = decode.JSON(text, &o)
	return o
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // It came from JSON.
	return text
}

// child is nil if there is no object at the path.
func child(o object, path ...string) object {
	for _, key := range path {
		o, _ = o[key].(object)
	}
	return o
}

// ensure is child, but makes the object if there is none.
func ensure(o object, key string) object {
	if child(o, key) == nil {
		o[key] = object{}
	}
	return child(o, key)
}

// items are the objects of a list.
func items(o object, key string) (found []object) {
	list, _ := o[key].([]any)
	for _, item := range list {
		if item, isObject := item.(object); isObject {
			found = append(found, item)
		}
	}
	return found
}

func textOf(o object, key string) string {
	text, _ := o[key].(string)
	return text
}

func labelsOf(text []byte) map[string]string {
	var o struct {
		Metadata struct{ Labels map[string]string }
	}
	_ = json.Unmarshal(text, &o) // It skips only what has the wrong type.
	return o.Metadata.Labels
}

// asKubectlShows returns a stored object as kubectl get -o yaml prints it, so that it has lines.
func asKubectlShows(name string, stored []byte) (doc engine.Document, text []byte, ok bool) {
	o := parse(stored)
	delete(child(o, "metadata"), "managedFields")
	text, _ = formats.ToYAML(encode(o)) // Without it, there is no document.
	docs, _ := engine.ParseFile(name, text)
	if len(docs) != 1 {
		return doc, nil, false
	}
	return docs[0], text, true
}
