package source

import (
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

// unpack adds a document, or the items of a List or of a JSON array.
func (r *result) unpack(doc *Document) {
	v := doc.Value
	itemKind, isList := itemKindOf(v)
	items := v.Get("items")
	switch {
	case v.Kind() == value.Array && doc.root == "" && doc.section.isJSON:
		r.unpackItems(doc, "", v, "")
	case v.Kind() != value.Object:
		r.refuse(doc, "", "expected an object, found "+describe(v), "a Kubernetes object has the keys apiVersion, kind and metadata")
	case isList && (items.Kind() == value.Array || items.Kind() == value.Null):
		r.unpackItems(doc, "/items", items, itemKind)
	case isList && itemKind == "":
		if items.Exists() {
			r.refuse(doc, "/items", "the items of a List must be a list, found "+describe(items), "")
		}
	default:
		r.docs = append(r.docs, doc)
	}
}

// itemKindOf gives "Pod" for a PodList, and "" for a List.
func itemKindOf(list value.Value) (kind string, isList bool) {
	return strings.CutSuffix(list.Get("kind").Str(), "List")
}

func (r *result) unpackItems(list *Document, pointer string, items value.Value, kind string) {
	var heap *value.Arena
	for i, item := range items.Items() {
		if len(r.docs) > maxDocuments {
			return // Parse refuses the file.
		}
		// The API server leaves out what the list's own type implies.
		if kind != "" && item.Kind() == value.Object && item.Get("kind").Str() == "" {
			item = heap.With(item, "kind", value.OfString(kind))
			if item.Get("apiVersion").Str() == "" {
				item = heap.With(item, "apiVersion", list.Value.Get("apiVersion"))
			}
		}
		r.unpack(&Document{Value: item, section: list.section, root: list.root + pointer + "/" + strconv.Itoa(i)})
	}
}

func (r *result) refuse(doc *Document, pointer, message, suggestion string) {
	if len(r.found) >= maxRepeats && !r.found[len(r.found)-1].Warning {
		return
	}
	r.found = append(r.found, doc.Place(diag.Diagnostic{Pointer: pointer, Message: message, Suggestion: suggestion}, AtValue))
}

func describe(v value.Value) string {
	switch v.Kind() {
	case value.Absent, value.Null:
		return "null"
	case value.Array:
		return "a list"
	case value.Object:
		return "an object"
	default:
		return "a " + v.Kind().String()
	}
}
