package suite

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/jmespath"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// tree is a compiled assertion tree. It says how a value differs from it, or "".
type tree func(ctx context.Context, value any) (mismatch string, err error)

type treeCompiler struct {
	doc engine.Document
	// refused are the names of fields that Kyverno's values have, and these lack.
	refused []string
	found   engine.Diagnostics
}

// root returns nil for a tree that is missing or empty.
func (c *treeCompiler) root(want any, pointer string) tree {
	if members, ok := want.(map[string]any); want == nil || ok && len(members) == 0 {
		return nil
	}
	return c.compile(want, pointer)
}

func (c *treeCompiler) compile(want any, pointer string) tree {
	switch want := want.(type) {
	case map[string]any:
		var members []tree
		for _, key := range slices.Sorted(maps.Keys(want)) {
			at := decode.Child(pointer, key)
			members = append(members, c.member(key, at, c.compile(want[key], at)))
		}
		return func(ctx context.Context, value any) (string, error) {
			return firstMismatch(len(members), func(i int) (string, error) { return members[i](ctx, value) })
		}
	case []any:
		items := make([]tree, len(want))
		for i, item := range want {
			items[i] = c.compile(item, decode.Item(pointer, i))
		}
		return func(ctx context.Context, value any) (string, error) {
			list, ok := value.([]any)
			if !ok || len(list) != len(items) {
				return fmt.Sprintf("found %s, expected a list of %d", show(value), len(items)), nil
			}
			return firstMismatch(len(items), func(i int) (string, error) { return items[i](ctx, list[i]) })
		}
	case string:
		literal, expression := c.parse(want, pointer)
		return leaf(literal, expression)
	}
	return leaf(want, "")
}

// leaf wants a literal, or what an expression gives on the value itself.
func leaf(literal any, expression string) tree {
	return func(ctx context.Context, value any) (mismatch string, err error) {
		want := literal
		if expression != "" {
			if want, err = offline.Search(ctx, expression, value); err != nil {
				return "", err
			}
		}
		if !reflect.DeepEqual(value, want) && !sameNumber(value, want) {
			mismatch = fmt.Sprintf("found %s, expected %s", show(value), show(want))
		}
		return mismatch, nil
	}
}

// member applies inner to a field or to an expression's result; after "~." to each item of it.
func (c *treeCompiler) member(key, pointer string, inner tree) tree {
	written, each := strings.CutPrefix(key, "~.")
	if each {
		inner = eachItem(inner)
	}
	field, expression := c.parse(written, pointer)
	if strings.HasPrefix(written, "~") {
		c.refuse(pointer, "a named index")
	} else if field == written && strings.Contains(written, "->") {
		c.refuse(pointer, "a binding")
	}
	for _, name := range c.refused {
		if strings.Contains(written, name) {
			c.refuse(pointer, "the field "+name)
		}
	}
	return func(ctx context.Context, value any) (mismatch string, err error) {
		object, _ := value.(map[string]any)
		child, present := object[field]
		if expression != "" {
			child, err = offline.Search(ctx, expression, value)
		} else if !present {
			return key + ": there is no such field", nil
		}
		if err == nil {
			mismatch, err = inner(ctx, child)
		}
		if mismatch != "" {
			mismatch = key + ": " + mismatch
		}
		return mismatch, err
	}
}

func eachItem(inner tree) tree {
	return func(ctx context.Context, value any) (string, error) {
		items, ok := value.([]any)
		if object, isObject := value.(map[string]any); isObject {
			for _, key := range slices.Sorted(maps.Keys(object)) {
				items = append(items, object[key])
			}
		} else if !ok {
			return "found " + show(value) + ", expected a list or an object", nil
		}
		return firstMismatch(len(items), func(i int) (string, error) { return inner(ctx, items[i]) })
	}
}

// parse reads (an expression), \a literal\ or a plain literal.
func (c *treeCompiler) parse(text, pointer string) (literal, expression string) {
	within := func(first, last byte) bool { return len(text) > 2 && text[0] == first && text[len(text)-1] == last }
	switch {
	case within('\\', '\\'):
		return text[1 : len(text)-1], ""
	case !within('(', ')'):
		return text, ""
	case strings.HasPrefix(text, "(cel;"):
		c.refuse(pointer, "CEL")
		return "", ""
	}
	expression = strings.TrimPrefix(text[1:len(text)-1], "jp;")
	if _, err := jmespath.Compile(expression); err != nil {
		c.found = append(c.found, c.doc.Errorf(pointer, "%v", err))
	}
	return "", expression
}

func (c *treeCompiler) refuse(pointer, what string) {
	problem := c.doc.Errorf(pointer, "%s is not supported in checks", what)
	problem.Feature = "checks"
	c.found = append(c.found, problem)
}

func firstMismatch(n int, try func(int) (string, error)) (string, error) {
	for i := range n {
		if mismatch, err := try(i); mismatch != "" || err != nil {
			return mismatch, err
		}
	}
	return "", nil
}

func sameNumber(a, b any) bool {
	x, _ := a.(json.Number)
	y, _ := b.(json.Number)
	return x != "" && y != "" && show(tidy(x)) == show(tidy(y))
}

func show(value any) string {
	text, _ := json.Marshal(value) // It was decoded from JSON.
	return string(text)
}
