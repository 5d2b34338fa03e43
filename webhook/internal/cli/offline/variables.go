package offline

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// Variables are values by dotted keys, such as `request.operation` or
// `request.object.metadata.labels."example.com/team"`.
type Variables map[string]any

const operationKey = "request.operation"

// ParseAssignments reads the key=value pairs of --set. As in Kyverno, a key's
// first value counts, and the object cannot be changed this way.
func (l *Loader) ParseAssignments(pairs []string) Variables {
	variables := Variables{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		_, err := splitKey(key)
		_, repeated := variables[key]
		switch {
		case !ok:
			l.Report(engine.Diagnostic{Message: fmt.Sprintf("--set %s: expected KEY=VALUE", pair)})
		case err != nil:
			l.Report(engine.Diagnostic{Message: fmt.Sprintf("--set: %v", err)})
		case strings.HasPrefix(key, "request.object."):
			l.Warn(engine.Diagnostic{Message: fmt.Sprintf("--set %s is left out: the object comes from the resource", key)})
		case value == "" || repeated:
			l.Warn(engine.Diagnostic{Message: fmt.Sprintf("--set %s is left out: it is empty or was already set", key)})
		default:
			variables[key] = value
		}
	}
	return variables
}

// keys are sorted, so `a.b` comes after `a` and refines it.
func (v Variables) keys() []string { return slices.Sorted(maps.Keys(v)) }

// overlay returns the layers as one; a later layer wins.
func overlay(layers ...Variables) Variables {
	all := Variables{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// expandInto adds the variables to a tree of objects, which shares no object
// with them afterwards.
func (v Variables) expandInto(tree map[string]any) {
	for _, key := range v.keys() {
		if path, err := splitKey(key); err == nil { // A bad key was reported when it was read.
			setPath(tree, path, v[key])
		}
	}
}

func splitKey(key string) ([]string, error) {
	path := strings.Split(key, ".")
	if strings.Contains(key, `"`) {
		reader := csv.NewReader(strings.NewReader(key))
		reader.Comma = '.'
		var err error
		if path, err = reader.Read(); err != nil {
			return nil, fmt.Errorf(`the key %s has a stray quote; quote a whole part, as in a."b.c"`, key)
		}
	}
	const mostParts = 100
	if slices.Contains(path, "") || len(path) > mostParts {
		return nil, fmt.Errorf("the key %q must have 1 to %d parts between dots, none of them empty", key, mostParts)
	}
	return path, nil
}

// setPath puts value at path. An object is merged into the object that is there.
func setPath(tree map[string]any, path []string, value any) {
	members, isObject := value.(map[string]any)
	if len(path) == 1 && !isObject {
		tree[path[0]] = value
		return
	}
	child, ok := tree[path[0]].(map[string]any)
	if !ok {
		child = map[string]any{}
		tree[path[0]] = child
	}
	if len(path) > 1 {
		setPath(child, path[1:], value)
		return
	}
	for key, member := range members {
		setPath(child, []string{key}, member)
	}
}

// mergeInto returns a JSON object with changes merged into it.
func mergeInto(object []byte, changes map[string]any) ([]byte, error) {
	if object == nil || len(changes) == 0 {
		return object, nil
	}
	var tree map[string]any
	if err := decode.JSON(object, &tree); err != nil {
		return nil, err
	}
	for key, value := range changes {
		setPath(tree, []string{key}, value)
	}
	return json.Marshal(tree)
}

// operationOf returns the operation that a value names, or "".
func operationOf(value any) engine.Operation {
	name, _ := value.(string)
	switch operation := engine.Operation(name); operation {
	case engine.Create, engine.Update, engine.Delete, engine.Connect:
		return operation
	}
	return ""
}

func toData(value any) (engine.Data, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return engine.Data{}, err
	}
	return engine.ParseData(text)
}
