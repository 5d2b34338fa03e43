package install

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/webhook/chart"
)

// Values are the chart's values, as decoded JSON.
type Values map[string]any

// Defaults returns the chart's values.yaml, with createNamespace on.
func Defaults() (Values, error) {
	text, err := chart.Files.ReadFile("stile/values.yaml")
	if err != nil {
		return nil, err
	}
	var values Values
	if err := yaml.Unmarshal(text, &values); err != nil {
		return nil, err
	}
	values.Put(true, "createNamespace")
	return values, nil
}

// Merge takes a values file. As in Helm, maps merge and null removes a key.
func (v Values) Merge(file []byte) error {
	var more map[string]any
	if err := yaml.UnmarshalStrict(file, &more); err != nil {
		return err
	}
	merge(v, more)
	return nil
}

// Put merges one value in, at a path of keys.
func (v Values) Put(value any, path ...string) {
	for _, key := range slices.Backward(path[1:]) {
		value = map[string]any{key: value}
	}
	merge(v, map[string]any{path[0]: value})
}

func merge(into, from map[string]any) {
	for key, value := range from {
		old, wasMap := into[key].(map[string]any)
		switch more, isMap := value.(map[string]any); {
		case value == nil:
			delete(into, key)
		case wasMap && isMap:
			merge(old, more)
		default:
			into[key] = value
		}
	}
}

// Set takes one assignment in the form of Helm's --set: a.b=c or a={b,c}, where
// a backslash escapes a dot or a comma.
func (v Values) Set(assignment string) error {
	key, text, found := strings.Cut(assignment, "=")
	path := split(key, '.')
	switch {
	case !found || slices.Contains(path, ""):
		return errors.New("it must be like key=value")
	case strings.Contains(key, "["):
		return errors.New("an index is not supported: use key={a,b}, or --values")
	case strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}"):
		items := []any{}
		for _, item := range split(text[1:len(text)-1], ',') {
			if item != "" {
				items = append(items, scalar(item))
			}
		}
		v.Put(items, path...)
		return nil
	}
	parts := split(text, ',')
	if len(parts) > 1 {
		return fmt.Errorf(`give each key its own --set, and write a comma in %s as \,`, key)
	}
	v.Put(scalar(parts[0]), path...)
	return nil
}

func split(text string, separator rune) []string {
	parts, escaped := []string{""}, false
	for _, r := range text {
		switch {
		case !escaped && r == '\\':
			escaped = true
		case !escaped && r == separator:
			parts = append(parts, "")
		default:
			parts[len(parts)-1] += string(r)
			escaped = false
		}
	}
	return parts
}

func scalar(text string) any {
	if number, err := strconv.Atoi(text); err == nil && strconv.Itoa(number) == text {
		return float64(number)
	}
	switch text {
	case "true", "false":
		return text == "true"
	case "null":
		return nil
	}
	return text
}
