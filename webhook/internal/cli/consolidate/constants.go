package consolidate

import (
	"maps"
	"slices"
	"strings"
)

// object is a part of a policy or of a resource. Its numbers are json.Number.
type object = map[string]any

func objectAt(parent object, key string) object {
	inner, _ := parent[key].(object)
	return inner
}

func objectsAt(parent object, key string) (objects []object) {
	items, _ := parent[key].([]any)
	for _, item := range items {
		if inner, ok := item.(object); ok {
			objects = append(objects, inner)
		}
	}
	return objects
}

// pictures are the fields that mirror a resource, and so may have any key.
var pictures = []string{"pattern", "anyPattern", "patchStrategicMerge"}

// hasKey searches a policy's own fields.
func hasKey(v any, keys ...string) bool {
	items, _ := v.([]any)
	members, _ := v.(object)
	for key, member := range members {
		if slices.Contains(keys, key) && member != nil || !slices.Contains(pictures, key) && hasKey(member, keys...) {
			return true
		}
	}
	return slices.ContainsFunc(items, func(item any) bool { return hasKey(item, keys...) })
}

// withConstants copies a spec, and puts what replace gives in each place where a variable could stand for a constant.
func withConstants(spec object, replace func(key string, constant any) any) object {
	return rewrite(spec, "", false, replace).(object)
}

func rewrite(v any, key string, inPicture bool, replace func(string, any) any) any {
	switch v := v.(type) {
	case object:
		copied := make(object, len(v))
		_, isCondition := v["operator"]
		for _, name := range slices.Sorted(maps.Keys(v)) {
			switch isOperand := isCondition && (name == "key" || name == "value"); {
			case !inPicture && (name == "match" || name == "exclude" || name == "namespaceSelector" || name == "context"):
				copied[name] = rewrite(v[name], name, true, func(_ string, constant any) any { return constant })
			case !inPicture && (isOperand || name == "message") && isConstant(v[name]):
				copied[name] = replace(name, v[name])
			default:
				copied[name] = rewrite(v[name], name, inPicture || slices.Contains(pictures, name), replace)
			}
		}
		return copied
	case []any:
		copied := make([]any, len(v))
		for i, item := range v {
			copied[i] = rewrite(item, key, inPicture, replace)
		}
		return copied
	}
	// In a pattern, "*" as it is written asks only for presence.
	if inPicture && isConstant(v) && v != "*" && !strings.HasPrefix(key, "$") {
		return replace(key, v)
	}
	return v
}

// isConstant is true of a scalar, or a list of them, that has no variable or reference.
func isConstant(v any) bool {
	switch v := v.(type) {
	case nil, object:
		return false
	case string:
		return !strings.Contains(v, "{{") && !strings.Contains(v, "$(")
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !isConstant(item) })
	}
	return true
}
