package condition

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/rule/pattern"
)

// operand is a condition's value.
type operand struct {
	value.Value
	// span spares a constant range from being read again.
	span *pattern.Range
}

// asRange gives nil for any other value. It may use room for the result.
func (o operand) asRange(room *pattern.Range) *pattern.Range {
	if o.span != nil {
		return o.span
	}
	var isRange bool
	*room, isRange = pattern.ParseRange(o.Str())
	if !isRange {
		return nil
	}
	return room
}

// membership evaluates the In family. Items are compared as text, and a
// wildcard on either side counts.
func (op Operator) membership(env *template.Env, key value.Value, against operand) bool {
	if text, isScalar := key.Text(); isScalar {
		found, ok := op.findOne(env, text, against)
		return ok && found == (op == anyIn || op == allIn || op == in)
	}
	if key.Kind() != value.Array {
		return false
	}
	keys := key.Items()
	found, missing, ok := op.findEach(env, keys, against)
	switch {
	case !ok:
		return false
	case op == anyIn:
		return found > 0
	case op == allIn || op == in:
		return found == len(keys)
	case op == allNotIn:
		return found == 0
	default:
		return missing > 0
	}
}

func (op Operator) isDeprecated() bool { return op == in || op == notIn }

// findOne looks for a single key. ok is false if against is no set.
func (op Operator) findOne(env *template.Env, key string, against operand) (found, ok bool) {
	if against.Kind() == value.Array {
		return contains(env, against.Items(), key, true), true
	}
	text := against.Str()
	if against.Kind() != value.String || !env.Meter.Scan(wildcard.Cost(text, key)) {
		return false, false
	}
	if wildcard.Match(text, key) {
		return true, true
	}
	if span := against.asRange(new(pattern.Range)); span != nil && !op.isDeprecated() {
		return span.Contains(key, &env.Meter), true
	}
	items, ok := op.itemsOfString(env, against.Value)
	return contains(env, items, key, false), ok
}

// findEach counts the keys that are in against and those that are not. A key
// that is no amount is neither in a range nor out of it.
func (op Operator) findEach(env *template.Env, keys []value.Value, against operand) (found, missing int, ok bool) {
	items := against.Items()
	switch against.Kind() {
	case value.Array:
	case value.Number, value.Bool:
		if op != anyIn && op != anyNotIn {
			return 0, 0, false
		}
		items = single(env, against.Value)
	case value.String:
		if len(keys) == 1 && textOf(env, keys[0]) == against.Str() {
			return 1, 0, true
		}
		if span := against.asRange(new(pattern.Range)); span != nil && !op.isDeprecated() {
			found, missing = countInRange(env, keys, span)
			return found, missing, true
		}
		if items, ok = op.itemsOfString(env, against.Value); !ok {
			return 0, 0, false
		}
	default:
		return 0, 0, false
	}
	found = countIn(env, keys, items, !op.isDeprecated())
	return found, len(keys) - found, true
}

func countInRange(env *template.Env, keys []value.Value, span *pattern.Range) (inside, outside int) {
	for _, key := range keys {
		if text := textOf(env, key); span.Contains(text, &env.Meter) {
			inside++
		} else if span.Excludes(text, &env.Meter) {
			outside++
		}
	}
	return inside, outside
}

// itemsOfString reads a string as a set: a JSON list of strings, as a ConfigMap
// holds one, or else the string alone. Other JSON is no set.
func (op Operator) itemsOfString(env *template.Env, against value.Value) (items []value.Value, ok bool) {
	text := against.Str()
	if !mayBeJSON(text) {
		return single(env, against), !op.isDeprecated()
	}
	if !env.Meter.Reserve(len(text)) {
		return nil, false
	}
	parsed, err := env.Arena.ParseString(text)
	if err != nil {
		return single(env, against), !op.isDeprecated()
	}
	for _, item := range parsed.Items() {
		if item.Kind() != value.String {
			return nil, false
		}
	}
	return parsed.Items(), parsed.Kind() == value.Array || parsed.IsNil()
}

// mayBeJSON spares most strings the parser's error.
func mayBeJSON(text string) bool {
	return text == "true" || text == "false" || text == "null" ||
		text != "" && (text[0] <= ' ' || text[0] == '[' || text[0] == '{' || text[0] == '"' || startsLikeAmount(text))
}

func single(env *template.Env, v value.Value) []value.Value {
	items := env.Arena.Items(1)
	items[0] = v
	return items
}

func countIn(env *template.Env, keys, items []value.Value, globs bool) (found int) {
	// Two long lists would take quadratic time, so the plain items are hashed.
	const long = 32
	var plain map[string]bool
	patterns := items
	if len(keys) > long && len(items) > long && env.Meter.Reserve(len(items)*64) {
		plain, patterns = make(map[string]bool, len(items)), nil
		for _, item := range items {
			text := textOf(env, item)
			if plain[text] = true; globs && wildcard.Has(text) {
				patterns = append(patterns, item)
			}
		}
	}
	for _, key := range keys {
		text, candidates := textOf(env, key), patterns
		if plain != nil && globs && wildcard.Has(text) {
			candidates = items
		}
		if plain[text] || contains(env, candidates, text, globs) {
			found++
		}
	}
	return found
}

func contains(env *template.Env, items []value.Value, key string, globs bool) bool {
	// Most keys are in a short list as they are.
	const short = 64
	if len(items) <= short && len(key) <= short && key != "" && slices.ContainsFunc(items, func(item value.Value) bool { return item.Str() == key }) {
		return env.Meter.Spend(len(items))
	}
	keyIsGlob := globs && wildcard.Has(key)
	for _, item := range items {
		text := textOf(env, item)
		if !env.Meter.Scan(max(wildcard.Cost(text, key), wildcard.Cost(key, text))) {
			return false
		}
		if text == key || globs && wildcard.Has(text) && wildcard.Match(text, key) || keyIsGlob && wildcard.Match(key, text) {
			return true
		}
	}
	return false
}

func textOf(env *template.Env, v value.Value) string {
	if text, ok := v.Text(); ok {
		return text
	}
	if v.IsNil() {
		return "<nil>" // Not "null", which a policy may list as a string of its own.
	}
	if !env.Meter.Traverse(v) {
		return ""
	}
	return env.Arena.Keep(env.Arena.AppendCanonical(env.Arena.Scratch(), v))
}
