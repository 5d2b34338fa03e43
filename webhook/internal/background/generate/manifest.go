package generate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// manifest is a Kubernetes object of any kind.
type manifest map[string]any

func (m manifest) text(key string) string {
	text, _ := m[key].(string)
	return text
}

// part returns a member that is an object, which it adds if there is none.
func (m manifest) part(key string) manifest {
	part, isObject := m[key].(map[string]any)
	if !isObject {
		part = map[string]any{}
		m[key] = part
	}
	return part
}

func (m manifest) key() kube.Key {
	return kube.Key{Namespace: m.part("metadata").text("namespace"), Name: m.part("metadata").text("name")}
}

func (m manifest) json() []byte {
	text, _ := json.Marshal(m) // It came from JSON.
	return text
}

// relabel replaces what a copy's source says of its own making.
func (m manifest) relabel(with map[string]string) {
	labels := m.part("metadata").part("labels")
	maps.DeleteFunc(labels, func(key string, _ any) bool { return strings.HasPrefix(key, prefix) || key == orphanLabel })
	for key, value := range with {
		labels[key] = value
	}
	// A variable keeps its type, but these can hold only text.
	for _, pairs := range []manifest{labels, m.part("metadata").part("annotations")} {
		for key, value := range pairs {
			switch value.(type) {
			case json.Number, bool:
				pairs[key] = fmt.Sprint(value)
			}
		}
	}
}

// replacing returns what to put in the place of live. Whatever else was added to its content
// or its labels goes. What other controllers keep on it stays, or they and Stile would never rest.
func (m manifest) replacing(live manifest) manifest {
	next, own, kept := maps.Clone(m), m.part("metadata"), maps.Clone(live.part("metadata"))
	annotations := maps.Clone(kept.part("annotations"))
	for _, key := range annotationsWritten(kept["managedFields"]) {
		delete(annotations, key)
	}
	maps.Copy(annotations, own.part("annotations"))
	finalizers := kept["finalizers"]
	maps.Copy(kept, own)
	kept["annotations"] = map[string]any(annotations)
	if finalizers != nil {
		kept["finalizers"] = finalizers
	}
	next["metadata"] = map[string]any(kept)
	if live["status"] != nil {
		next["status"] = live["status"]
	}
	return next
}

// annotationsWritten lists the annotations that are Stile's own doing.
func annotationsWritten(managedFields any) (keys []string) {
	entries, _ := managedFields.([]any)
	for _, item := range entries {
		if entry, _ := item.(map[string]any); entry["manager"] == kube.Manager {
			text, _ := json.Marshal(entry["fieldsV1"]) // It came from JSON.
			var fields struct {
				Metadata struct {
					Annotations map[string]json.RawMessage `json:"f:annotations"`
				} `json:"f:metadata"`
			}
			_ = json.Unmarshal(text, &fields) // What cannot be read stays.
			for key := range fields.Metadata.Annotations {
				keys = append(keys, strings.TrimPrefix(key, "f:"))
			}
		}
	}
	return keys
}

// equals does not tell an empty map of annotations from none.
func (m manifest) equals(other manifest) bool {
	m.part("metadata").part("annotations")
	other.part("metadata").part("annotations")
	return bytes.Equal(m.json(), other.json())
}

// includes reports whether all has everything that part says.
func includes(all, part any) bool {
	switch part := part.(type) {
	case nil:
		return true
	case map[string]any:
		members, _ := all.(map[string]any)
		for key, member := range part {
			if !includes(members[key], member) {
				return false
			}
		}
		return true
	case []any:
		items, _ := all.([]any)
		return slices.EqualFunc(items, part, includes)
	}
	return reflect.DeepEqual(all, part)
}

// overlaid returns all, with what part says in place.
func overlaid(all, part any) any {
	members, isObject := all.(map[string]any)
	changes, changesObject := part.(map[string]any)
	switch {
	case includes(all, part):
		return all
	case !isObject || !changesObject:
		return part
	}
	members = maps.Clone(members)
	for key, change := range changes {
		if change != nil {
			members[key] = overlaid(members[key], change)
		}
	}
	return members
}
