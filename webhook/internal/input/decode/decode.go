// Package decode reads a document into a struct strictly, and says where each
// mistake is written.
package decode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// Unsupported is the type of a field that Kyverno has and Stile does not. A
// document that gives it a value is refused by the field's name.
type Unsupported struct{}

// UnmarshalJSON accepts the empty values that [Into] lets through.
func (*Unsupported) UnmarshalJSON([]byte) error { return nil }

// Into fills target, a pointer to a struct with json tags. It reports every
// unknown field and every value of a wrong type, and then leaves target alone.
//
// As in Kyverno, the case of a field's name does not matter, and a number or a
// boolean serves where a string is wanted. Numbers in an `any` are [json.Number].
func Into(doc engine.Document, target any) engine.Diagnostics {
	var tree any
	if err := JSON(doc.JSON(), &tree); err != nil {
		return engine.Diagnostics{doc.Errorf("", "%v", err)}
	}
	c := checker{doc: doc}
	tree = c.check(tree, reflect.TypeOf(target), "")
	if len(c.found) > 0 {
		slices.SortFunc(c.found, func(a, b engine.Diagnostic) int {
			return cmp.Or(a.Position.Line-b.Position.Line, a.Position.Column-b.Position.Column, cmp.Compare(a.Pointer, b.Pointer))
		})
		return c.found
	}
	checked, err := json.Marshal(tree)
	if err == nil {
		err = JSON(checked, target)
	}
	if err != nil {
		return engine.Diagnostics{doc.Errorf("", "%v", err)}
	}
	return nil
}

type checker struct {
	doc   engine.Document
	found engine.Diagnostics
}

// check returns value as it should be decoded into the type want.
func (c *checker) check(value any, want reflect.Type, pointer string) any {
	if value == nil {
		return nil
	}
	switch want.Kind() {
	case reflect.Pointer:
		return c.check(value, want.Elem(), pointer)
	case reflect.Struct:
		if object, ok := expect[map[string]any](c, value, pointer); ok {
			c.checkFields(object, fieldsOf(want), pointer)
		}
	case reflect.Map:
		object, _ := expect[map[string]any](c, value, pointer)
		for key, member := range object {
			object[key] = c.check(member, want.Elem(), Child(pointer, key))
		}
	case reflect.Slice:
		list, _ := expect[[]any](c, value, pointer)
		for i, item := range list {
			list[i] = c.check(item, want.Elem(), Item(pointer, i))
		}
	case reflect.String:
		switch value.(type) {
		case json.Number, bool:
			return fmt.Sprint(value)
		}
		expect[string](c, value, pointer)
	case reflect.Int:
		if number, ok := expect[json.Number](c, value, pointer); ok {
			if _, err := strconv.Atoi(number.String()); err != nil {
				c.found = append(c.found, c.doc.Errorf(pointer, "expected a whole number, found %s", number))
			}
		}
	case reflect.Bool:
		expect[bool](c, value, pointer)
	}
	return value
}

func (c *checker) checkFields(object map[string]any, fields []field, pointer string) {
	spellings := make([]string, len(fields))
	for key, member := range object {
		at := Child(pointer, key)
		i := slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, key) })
		switch {
		case i < 0:
			problem := c.doc.Errorf(at, "unknown field %q", key)
			problem.Suggestion = suggestField(key, fields)
			c.found = append(c.found, problem)
			continue
		case spellings[i] != "":
			first, second := min(key, spellings[i]), max(key, spellings[i])
			c.found = append(c.found, c.doc.Errorf(Child(pointer, first), "%q and %q are the same field", first, second))
		case fields[i].typ != reflect.TypeFor[Unsupported]():
			object[key] = c.check(member, fields[i].typ, at)
		case !isEmpty(member):
			problem := c.doc.Errorf(at, "the field %s is not supported", fields[i].name)
			problem.Feature = fields[i].name
			c.found = append(c.found, problem)
		}
		spellings[i] = key
	}
}

func expect[T any](c *checker, value any, pointer string) (T, bool) {
	typed, ok := value.(T)
	if !ok {
		c.found = append(c.found, c.doc.Errorf(pointer, "expected %s, found %s", describe(typed), describe(value)))
	}
	return typed, ok
}

func describe(value any) string {
	switch value.(type) {
	case map[string]any:
		return "an object"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	}
	return "a number"
}

func isEmpty(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return value == nil || value == false || value == ""
}

type field struct {
	name string
	typ  reflect.Type
}

func fieldsOf(structure reflect.Type) []field {
	var fields []field
	for f := range structure.Fields() {
		if name := f.Tag.Get("json"); name != "" {
			fields = append(fields, field{name, f.Type})
		} else if f.Anonymous {
			fields = append(fields, fieldsOf(f.Type)...)
		}
	}
	return fields
}

func suggestField(key string, fields []field) string {
	var all, supported []string
	for _, f := range fields {
		all = append(all, f.name)
		if f.typ != reflect.TypeFor[Unsupported]() {
			supported = append(supported, f.name)
		}
	}
	return cmp.Or(engine.Suggest(key, all), "the fields here are "+strings.Join(supported, ", "))
}
