package fuzz

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// Changes to bytes nearly always break a document's syntax. A graft changes its
// tree, with parts of other documents, and so reaches what lies behind the parser.

// place is one value in a decoded document.
type place struct {
	key    string // of the nearest object
	value  any
	set    func(any)
	parent map[string]any // nil in a list
}

func decode(text []byte) (decoded any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&decoded) // What is not JSON has no places.
	return decoded
}

func encode(decoded any) []byte {
	text, err := json.Marshal(decoded)
	if err != nil {
		panic(err)
	}
	return text
}

func appendPlaces(places []place, key string, decoded any) []place {
	switch container := decoded.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(container)) {
			places = appendPlaces(append(places, place{key, container[key], func(v any) { container[key] = v }, container}), key, container[key])
		}
	case []any:
		for i, item := range container {
			places = appendPlaces(append(places, place{key, item, func(v any) { container[i] = v }, nil}), key, item)
		}
	}
	return places
}

var awkwardValues = []string{
	`null`, `true`, `0`, `-1`, `1.5`, `1e400`, `9223372036854775808`, `""`, `"*"`, `"?*"`, `"!*a | >=1Gi & <2h"`, `"1-5"`, `"\u0000é\n"`,
	`[]`, `{}`, `[null]`, `[[]]`, `[{}]`, `{"":{}}`, `{"$patch":"delete"}`, `[{"$patch":"replace"}]`, `"$(./../name)"`, `"{{ @ }}"`,
	`"{{ request.object }}"`, `"{{ request.oldObject.spec }}"`, `"{{ element }}"`, `"{{ images }}"`, `"a{{ request.object.{{ request.name }} }}"`,
}

// graft makes one change to a decoded document.
func graft(dice *rand.Rand, document any, donor []byte) {
	places, parts := appendPlaces(nil, "", document), appendPlaces(nil, "", decode(donor))
	if len(places) == 0 || len(parts) == 0 {
		return
	}
	at, part := oneOf(dice, places...), oneOf(dice, parts...)
	object, isObject := at.value.(map[string]any)
	list, isList := at.value.([]any)
	switch kind := dice.IntN(8); {
	case kind == 0:
		at.set(decode([]byte(oneOf(dice, awkwardValues...))))
	case kind == 1 && at.parent != nil:
		delete(at.parent, at.key)
	case kind == 2 && at.parent != nil:
		delete(at.parent, at.key)
		at.parent[oneOf(dice, "", "=", "X", "^", "<", "+")+"("+strings.Trim(at.key, "=X^<+()")+")"] = at.value
	case kind == 3 && isObject:
		object[part.key] = part.value
	case kind == 3 && isList && len(list) > 0:
		at.set(append(list, decode(encode(oneOf(dice, list...)))))
	case kind == 4:
		at.set(part.value)
	default:
		// A part from under the same key is the likeliest to be valid.
		alike := slices.DeleteFunc(parts, func(other place) bool { return other.key != at.key })
		if len(alike) > 0 {
			part = oneOf(dice, alike...)
		}
		at.set(part.value)
	}
}

// grafted returns a document with up to so many changes.
func grafted(dice *rand.Rand, text []byte, most int, donor func() []byte) []byte {
	document, count := decode(text), dice.IntN(most+1)
	if document == nil || count == 0 {
		return text
	}
	for range count {
		graft(dice, document, donor())
	}
	return encode(document)
}
