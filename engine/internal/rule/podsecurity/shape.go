package podsecurity

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/quantity"
)

// shape is the type of a field of a Pod. A document is compared with it before
// any check, so no check can mistake `privileged: "true"` for an unset field.
// Null fits every shape, and unknown fields are ignored, as Kubernetes does.
type shape struct {
	name string // how an error refers to it
	kind value.Kind
	// accepts, if set, judges a scalar in place of kind.
	accepts func(value.Value) bool
	item    *shape // of a list, or of an object with free keys
	fields  []field
}

type field struct {
	key   string
	shape *shape
}

var (
	anyShape      = shape{accepts: func(value.Value) bool { return true }}
	boolShape     = shape{name: "true or false", kind: value.Bool}
	stringShape   = shape{name: "a string", kind: value.String}
	int32Shape    = shape{name: "a whole number of 32 bits", accepts: isInt32}
	int64Shape    = shape{name: "a whole number", accepts: isInt64}
	portShape     = shape{name: "a whole number or a string", accepts: isInt32OrString}
	quantityShape = shape{name: "a quantity", accepts: isQuantity}
	timeShape     = shape{name: "an RFC 3339 time", accepts: isTime}
)

func isInt64(v value.Value) bool {
	_, ok := v.Int()
	return ok
}

func isInt32(v value.Value) bool {
	n, ok := v.Int()
	return ok && math.MinInt32 <= n && n <= math.MaxInt32
}

func isInt32OrString(v value.Value) bool { return v.Kind() == value.String || isInt32(v) }

func isQuantity(v value.Value) bool {
	if v.Kind() == value.Number {
		return true
	}
	_, ok := quantity.Parse(strings.TrimSpace(v.Str()))
	return ok
}

func isTime(v value.Value) bool {
	_, err := time.ParseInLocation(time.RFC3339, v.Str(), time.UTC)
	return err == nil
}

// TypeError is a field that Kubernetes could not read as part of a Pod.
type TypeError struct {
	Field string // such as spec.containers[0].image; "" for the Pod itself
	Want  string
}

func (e *TypeError) Error() string {
	if e.Field == "" {
		return "the Pod must be " + e.Want
	}
	return fmt.Sprintf("the Pod's %s must be %s", e.Field, e.Want)
}

// under puts the error's field below a key or an index in brackets.
func (e *TypeError) under(step string) *TypeError {
	if e.Field != "" && e.Field[0] != '[' {
		step += "."
	}
	e.Field = step + e.Field
	return e
}

func (c *Checker) conform(s *shape, v value.Value) error {
	if err := c.misfit(s, v); err != nil {
		return err
	}
	return c.Meter.Err()
}

// misfit finds the first part of v that does not fit s, unless the Meter refuses.
func (c *Checker) misfit(s *shape, v value.Value) *TypeError {
	switch {
	case v.IsNil(), s.accepts != nil && s.accepts(v):
		return nil
	case v.Kind() != s.kind:
		return s.error()
	case !v.IsContainer(), !c.Meter.Spend(v.Len() * (1 + len(s.fields)/8)):
		return nil
	}
	for i, item := range v.Items() {
		if err := c.misfit(s.item, item); err != nil {
			return err.under("[" + strconv.Itoa(i) + "]")
		}
	}
	next := 0
	for _, member := range v.Members() {
		if s.item != nil {
			if err := c.misfit(s.item, member.Value); err != nil {
				return err.under(fmt.Sprintf("[%.320q]", member.Key))
			}
			continue
		}
		i := s.find(member.Key, next)
		if i < 0 {
			continue
		}
		next = i + 1
		if err := c.misfit(s.fields[i].shape, member.Value); err != nil {
			return err.under(member.Key)
		}
	}
	return nil
}

// find gives the place of a field, or -1. It looks from start on first, since an API server writes the fields in their order.
func (s *shape) find(key string, start int) int {
	for i := start; i < len(s.fields); i++ {
		if s.fields[i].key == key {
			return i
		}
	}
	return slices.IndexFunc(s.fields[:start], func(f field) bool { return f.key == key })
}

func (s *shape) error() *TypeError {
	switch s.kind {
	case value.Array:
		return &TypeError{Want: "a list"}
	case value.Object:
		return &TypeError{Want: "an object"}
	default:
		return &TypeError{Want: s.name}
	}
}
