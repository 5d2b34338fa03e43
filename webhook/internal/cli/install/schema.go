package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/chart"
)

// schema is the part of JSON Schema that values.schema.json uses. Another
// keyword there is an error, so Helm cannot come to check more than this does.
type schema struct {
	Type                 string
	Properties           map[string]*schema
	Required             []string
	AdditionalProperties *schema
	Items                *schema
	Pattern              string
	Minimum, Maximum     float64

	forbidden bool
}

func (s *schema) UnmarshalJSON(text []byte) error {
	if s.forbidden = string(text) == "false"; s.forbidden {
		return nil
	}
	type fields schema
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*fields)(s))
}

func (v Values) check() error {
	text, err := chart.Files.ReadFile("stile/values.schema.json")
	if err != nil {
		return err
	}
	var root schema
	if err := json.Unmarshal(text, &root); err != nil {
		return err
	}
	return root.check("", map[string]any(v))
}

func (s *schema) check(path string, value any) error {
	if s == nil {
		return nil
	}
	if s.forbidden {
		return fmt.Errorf("the chart has no value %q", path)
	}
	if typeOf(value) != s.Type {
		return fmt.Errorf("the value %s must be of type %s, not %s", path, s.Type, typeOf(value))
	}
	var errs []error
	switch value := value.(type) {
	case string:
		if matched, err := regexp.MatchString(s.Pattern, value); !matched {
			return errors.Join(fmt.Errorf("the value %s must match %s, and %q does not", path, s.Pattern, value), err)
		}
	case float64:
		if value < s.Minimum || value > s.Maximum {
			return fmt.Errorf("the value %s must be from %.0f to %.0f", path, s.Minimum, s.Maximum)
		}
	case []any:
		for i, item := range value {
			errs = append(errs, s.Items.check(fmt.Sprintf("%s[%d]", path, i), item))
		}
	case map[string]any:
		below := func(key string) string { return strings.TrimPrefix(path+"."+key, ".") }
		for _, key := range s.Required {
			if value[key] == nil {
				errs = append(errs, fmt.Errorf("the value %s is required", below(key)))
			}
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			property := s.Properties[key]
			if property == nil {
				property = s.AdditionalProperties
			}
			errs = append(errs, property.check(below(key), value[key]))
		}
	}
	return errors.Join(errs...)
}

func typeOf(value any) string {
	switch value := value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case float64:
		if value == math.Trunc(value) {
			return "integer"
		}
		return "number"
	}
	return "null"
}
