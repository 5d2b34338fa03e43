package formats

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// locator finds places of a mutated object in its resource's file. A mutation
// that adds to a list moves the items that were written there.
type locator struct {
	*offline.Outcome
	written, mutated any
}

// Locate returns where the value at a JSON Pointer of the outcome's object is written.
func Locate(outcome *offline.Outcome, pointer string) engine.Position {
	return (&locator{Outcome: outcome}).at(pointer)
}

// at returns where the value at a JSON Pointer, or else its nearest parent, is written.
func (l *locator) at(pointer string) engine.Position {
	if pointer == "" || bytes.Equal(l.Resource.JSON, l.Object) {
		return l.Resource.Doc.Position(pointer)
	}
	if l.written == nil { // The engine has read both.
		_, _ = json.Unmarshal(l.Resource.JSON, &l.written), json.Unmarshal(l.Object, &l.mutated)
	}
	written, mutated, found := l.written, l.mutated, ""
	for step := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		if items, isList := mutated.([]any); isList {
			originals, _ := written.([]any)
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(items) {
				break
			}
			origin := originOf(items, i, originals)
			if origin < 0 {
				break
			}
			written, mutated, step = originals[origin], items[i], strconv.Itoa(origin)
		} else {
			key := decode.Key(step)
			written, mutated = field(written, key), field(mutated, key)
		}
		found += "/" + step
	}
	return l.Resource.Doc.Position(found)
}

// originOf returns the index that items[i] had among originals, or -1 if it is new.
func originOf(items []any, i int, originals []any) int {
	name, named := field(items[i], "name").(string)
	same := func(original any) bool {
		return named && field(original, "name") == name || reflect.DeepEqual(original, items[i])
	}
	if i < len(originals) && same(originals[i]) {
		return i
	}
	origin := slices.IndexFunc(originals, same)
	if origin < 0 && len(items) == len(originals) { // It was changed where it stands.
		return i
	}
	return origin
}

func field(node any, key string) any {
	object, _ := node.(map[string]any)
	return object[key]
}
