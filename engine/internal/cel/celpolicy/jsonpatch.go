package celpolicy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/jsonpatch"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

var (
	errNoParent = errors.New("the path's parent does not exist")
	nullTest    = value.MustParse(`{"op": "test", "value": null}`)
)

// patcher applies a JSON Patch as the API server does, which is not as a kyverno.io
// rule does: add makes no parent, remove needs its target, and replace can add a key.
type patcher struct {
	arena *value.Arena
	meter *budget.Meter
}

func (p patcher) applyAll(object value.Value, operations []value.Value) (_ value.Value, err error) {
	for i, operation := range operations {
		if op := operation.Get("op").Str(); op == "add" || op == "replace" {
			operation = p.arena.With(operation, "value", operation.Get("value").OrNull())
		}
		err = jsonpatch.Check(operation)
		if err != nil {
			return object, err
		}
		object, err = p.apply(object, operation)
		if err != nil {
			return object, fmt.Errorf("operation %d (%s %.200q): %w", i+1, operation.Get("op").Str(), operation.Get("path").Str(), cmp.Or(p.meter.Err(), err))
		}
	}
	return object, nil
}

func (p patcher) apply(object, operation value.Value) (value.Value, error) {
	path := operation.Get("path").Str()
	switch operation.Get("op").Str() {
	case "add":
		if end := strings.LastIndexByte(path, '/'); end > 0 && !errors.Is(p.testNull(object, path[:end]), jsonpatch.ErrTestFailed) {
			return object, errNoParent
		}
	case "remove":
		if err := p.require(object, path); err != nil {
			return object, err
		}
	case "replace":
		if patched, err := p.leniently(object, operation); err == nil || p.testNull(object, path) != nil {
			return patched, err
		}
		operation = p.as("add", operation)
	case "test":
		// Only a test without a value holds for a key that is missing.
		if operation.Get("value").Kind() == value.Null && p.testNull(object, path) == nil && p.require(object, path) != nil {
			return object, jsonpatch.ErrTestFailed
		}
	case "copy":
		if p.testNull(object, operation.Get("from").Str()) == nil {
			// A key that is missing is copied as null.
			return p.apply(object, p.as("add", p.arena.With(operation, "value", value.NullValue)))
		}
		// Copies share memory, so a few of them can stand for a huge object.
		if !p.meter.Traverse(object) || !p.meter.Reserve(value.Weight(object, budget.MaxRuleBytes)) {
			return object, p.meter.Err()
		}
	}
	return p.leniently(object, operation)
}

func (p patcher) as(op string, operation value.Value) value.Value {
	return p.arena.With(operation, "op", value.OfString(op))
}

// require gives an error if there is nothing at path.
func (p patcher) require(object value.Value, path string) error {
	_, err := p.leniently(object, p.as("replace", p.arena.With(nullTest, "path", value.OfString(path))))
	return err
}

// testNull gives no error if there is null at path, or only its last key is missing.
func (p patcher) testNull(object value.Value, path string) error {
	_, err := p.leniently(object, p.arena.With(nullTest, "path", value.OfString(path)))
	return err
}

func (p patcher) leniently(object, operation value.Value) (value.Value, error) {
	patched, err := jsonpatch.Apply(p.arena, p.meter, object, value.OfItems([]value.Value{operation}))
	return patched, cmp.Or(errors.Unwrap(err), err) // without the operation's number, which is always 1
}
