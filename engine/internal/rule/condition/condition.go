// Package condition compiles and evaluates preconditions and deny conditions.
package condition

import (
	"fmt"
	"strconv"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/rule/pattern"
)

// Set holds if one of its any-conditions and every all-condition does. The nil
// Set always holds.
type Set struct {
	any, all []Condition
	hasAny   bool // an empty any, unlike a missing one, never holds
	holdsFor admission.Operation
}

// Condition compares a key with a value.
type Condition struct {
	Key, Value template.Tree
	Operator   Operator
	Message    *template.Text
	// Subject is the path of the variable that the condition is about, or nil.
	// It is the key's, unless the key is a constant.
	Subject []string
	// span is the value, if that is a constant range such as "1-10".
	span *pattern.Range
}

// Compile compiles {any, all}, or the older plain list, which means all.
func Compile(n cursor.Node) *Set {
	var s *Set
	switch {
	case n.Value.Kind() == value.Array:
		s = &Set{all: compileList(n)}
	case n.Allow("any", "all"):
		s = &Set{any: compileList(n.Field("any")), all: compileList(n.Field("all")), hasAny: n.Field("any").IsSet()}
	default:
		return nil
	}
	s.holdsFor = s.operationsThatSuffice()
	return s
}

func compileList(n cursor.Node) []Condition {
	var list []Condition
	for _, item := range n.Items() {
		item.Allow("key", "operator", "value", "message")
		c := Condition{
			Key:      template.CompileTree(item.Field("key")),
			Value:    template.CompileTree(item.Field("value")),
			Operator: compileOperator(item.Field("operator").Required()),
			Message:  template.CompileMessage(item.Field("message")),
		}
		if c.Subject = c.Key.Text().Subject(); c.isReversed() {
			c.Subject = c.Value.Text().Subject()
		}
		if constant, isConstant := c.Value.Constant(); isConstant {
			if span, isRange := pattern.ParseRange(constant.Str()); isRange {
				c.span = &span
			}
		}
		list = append(list, c)
	}
	return list
}

// Outcome is one condition, evaluated.
type Outcome struct {
	Condition  *Condition
	Key, Value value.Value
	Holds      bool
}

// Eval evaluates the set, and stops as soon as it can. It appends each
// condition that it evaluated to log.
func (s *Set) Eval(env *template.Env, log *[]Outcome) (bool, error) {
	if s == nil {
		return true, nil
	}
	holds := !s.hasAny
	for i := 0; i < len(s.any) && !holds; i++ {
		var err error
		if holds, err = s.any[i].eval(env, log); err != nil {
			return false, err
		}
	}
	// As in Kyverno, all is evaluated even when any has failed, so its errors show.
	for i := range s.all {
		if ok, err := s.all[i].eval(env, log); !ok {
			return false, err
		}
	}
	return holds, nil
}

func (c *Condition) eval(env *template.Env, log *[]Outcome) (bool, error) {
	if env.Trace == nil {
		return c.compare(env, log)
	}
	env.Trace.Begin(trace.Condition, c.Operator.String())
	holds, err := c.compare(env, log)
	if err != nil {
		env.Trace.EndWith(value.Value{}, err)
		return false, err
	}
	last := (*log)[len(*log)-1]
	env.Trace.End(strconv.FormatBool(holds), env.Trace.Show(last.Key)+" "+c.Operator.String()+" "+env.Trace.Show(last.Value))
	return holds, nil
}

func (c *Condition) compare(env *template.Env, log *[]Outcome) (bool, error) {
	key, err := c.Key.Eval(env)
	if err != nil {
		return false, fmt.Errorf("failed to substitute variables in condition key: %w", err)
	}
	against, err := c.Value.Eval(env)
	if err != nil {
		return false, fmt.Errorf("failed to substitute variables in condition value: %w", err)
	}
	holds := c.Operator.apply(env, key, operand{against, c.span})
	if !env.Meter.Spend(1) {
		return false, env.Meter.Err()
	}
	*log = append(*log, Outcome{c, key, against, holds})
	return holds, nil
}
