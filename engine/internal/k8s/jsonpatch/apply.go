package jsonpatch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// No error quotes a value, which may be a Secret's.
var (
	errMissing    = errors.New("the path does not exist")
	errNoSource   = errors.New(`there is nothing to take at "from"`)
	errScalar     = errors.New("the path leads through a value that is neither an object nor a list")
	errNotIndex   = errors.New("the path has a key where a list needs an index")
	errRange      = errors.New("an index is out of range")
	ErrTestFailed = errors.New("the value there is a different one")
	errRoot       = errors.New("the whole document can only become an object or a list")
	errRelative   = errors.New(`a path must start with "/"`)
	errTooDeep    = fmt.Errorf("a path has more than %d parts", value.MaxDepth)
)

// Check reports an operation that has an unknown op or lacks a member. It does
// not look inside paths, which may still hold variables.
func Check(operation value.Value) error {
	if operation.Kind() != value.Object {
		return errors.New(`an operation must be an object with "op" and "path"`)
	}
	op := operation.Get("op").Str()
	switch op {
	case "add", "replace":
		if !operation.Get("value").Exists() {
			return fmt.Errorf(`%s needs a "value"`, op)
		}
	case "move", "copy":
		if operation.Get("from").Kind() != value.String {
			return fmt.Errorf(`%s needs a "from" that is a string`, op)
		}
	case "remove", "test":
	case "":
		return errors.New(`an operation needs an "op": add, remove, replace, move, copy or test`)
	default:
		return fmt.Errorf(`unknown op %.40q: expected add, remove, replace, move, copy or test`, op)
	}
	if operation.Get("path").Kind() != value.String {
		return fmt.Errorf(`%s needs a "path" that is a string`, op)
	}
	return nil
}

// Apply returns object with the operations applied, sharing what they leave
// alone. It is as lenient as Kyverno: a negative index counts from the end,
// removing what is missing does nothing, add makes the missing parents, and
// test takes a missing key for null.
func Apply(a *value.Arena, m *budget.Meter, object, operations value.Value) (value.Value, error) {
	if operations.Kind() != value.Array && !operations.IsNil() {
		return value.Value{}, errors.New("a JSON Patch must be a list of operations")
	}
	p := patcher{arena: a, meter: m}
	for i, operation := range operations.Items() {
		err := Check(operation)
		if err != nil {
			return value.Value{}, fmt.Errorf("operation %d: %w", i+1, err)
		}
		op, path := operation.Get("op").Str(), operation.Get("path").Str()
		if object, err = p.apply(object, op, path, operation); m.Err() != nil {
			err = m.Err()
		}
		if err != nil {
			return value.Value{}, fmt.Errorf("operation %d (%s %.200q): %w", i+1, op, path, err)
		}
	}
	return object, nil
}

type patcher struct {
	arena  *value.Arena
	meter  *budget.Meter
	copied int // the weight of all that copy has copied
}

func (p *patcher) apply(root value.Value, op, path string, operation value.Value) (value.Value, error) {
	if err := p.checkPointer(path); err != nil {
		return root, err
	}
	v := operation.Get("value").OrNull()
	switch op {
	case "add":
		return p.change(root, path, insertWithParents, v)
	case "replace":
		return p.change(root, path, overwrite, v)
	case "remove":
		return p.change(root, path, discard, value.Value{})
	case "test":
		found, err := p.get(root, path)
		if err == nil && (!p.meter.Traverse(v) || !value.Equal(found, v)) {
			err = ErrTestFailed
		}
		return root, err
	}
	from := operation.Get("from").Str()
	if err := p.checkPointer(from); err != nil {
		return root, err
	}
	v, err := p.get(root, from)
	switch {
	case err != nil || !v.Exists() || op == "move" && from == "":
		return root, errNoSource
	case op == "move":
		if root, err = p.change(root, from, discard, value.Value{}); err != nil {
			return root, err
		}
	default:
		// A copy shares memory, but whoever encodes the result pays in full.
		weight := value.Weight(v, budget.MaxRuleBytes)
		if p.copied += weight; p.copied > budget.MaxRuleBytes {
			weight = p.copied
		}
		if !p.meter.Reserve(weight) {
			return root, p.meter.Err()
		}
	}
	return p.change(root, path, insert, v)
}

func (p *patcher) checkPointer(pointer string) error {
	switch {
	case !p.meter.Scan(len(pointer)):
		return p.meter.Err()
	case pointer != "" && pointer[0] != '/':
		return errRelative
	case strings.Count(pointer, "/") > value.MaxDepth:
		return errTooDeep
	}
	return nil
}

// get returns the value at pointer, which is Absent if only the last key is missing.
func (p *patcher) get(v value.Value, pointer string) (value.Value, error) {
	for pointer != "" {
		var token string
		token, pointer = cutToken(p.arena, pointer)
		switch v.Kind() {
		case value.Object:
			p.meter.Spend(1 + v.Len())
			v = v.Get(token)
		case value.Array:
			i, err := position(token, v.Len())
			if err != nil {
				return value.Value{}, err
			}
			v = v.Items()[i]
		default:
			return value.Value{}, errMissing
		}
	}
	return v, nil
}

// position reads token as one of n places, counted from the end if negative.
func position(token string, n int) (int, error) {
	i, ok := value.ParseInt(token)
	switch {
	case !ok:
		return 0, errNotIndex
	case i >= int64(n) || i < -int64(n):
		return 0, errRange
	case i < 0:
		return n + int(i), nil
	}
	return int(i), nil
}
