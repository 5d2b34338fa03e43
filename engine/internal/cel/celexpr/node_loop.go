package celexpr

import (
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// local reads a loop's variable or its accumulator.
type local struct{ place int }

func (l *local) eval(f *Frame) datum { return f.locals[l.place] }

// loop is what every comprehension has: what it runs over, and the places of its variables.
type loop struct {
	over   node
	charge loopCharge
	// With two variables, the first is an index or a key, and the second its value.
	first, second int
	hasSecond     bool
}

// elements is a run through a loop's list or map.
type elements struct {
	over  value.Value
	index int
	// These are set in place of over, for a value of cel-go's.
	iterator traits.Iterator
	mapper   traits.Mapper
}

// start gives an error if there is nothing to run over.
func (l *loop) start(f *Frame, e *elements) (failure datum) {
	over := l.over.eval(f)
	if over.other == nil && over.json.IsContainer() {
		e.over = over.json
		return l.pay(f, over.json.Len())
	}
	if over.isError() {
		return over
	}
	boxed := f.box(over)
	iterable, isIterable := boxed.(traits.Iterable)
	switch {
	case !isIterable && l.hasSecond:
		return ofError(fmt.Errorf("unsupported comprehension range type: %T", boxed))
	case !isIterable:
		return ofError(fmt.Errorf("got '%T', expected iterable type", boxed))
	}
	e.iterator = iterable.Iterator()
	e.mapper, _ = boxed.(traits.Mapper)
	size, _ := shallowSize(boxed)
	return l.pay(f, size)
}

// pay charges for the whole loop in advance, and gives an error if the meter refuses.
func (l *loop) pay(f *Frame, elements int) (failure datum) {
	if elements == 0 {
		return datum{}
	}
	if l.charge.keptBytes > 0 {
		f.build(elements * l.charge.keptBytes)
	}
	if !f.meter.Spend(1 + elements*l.charge.steps) {
		return ofError(f.meter.Err())
	}
	return datum{}
}

// advance gives the loop's variables their next values, and is false at the end.
func (l *loop) advance(f *Frame, e *elements) bool {
	if items := e.over.Items(); e.index < len(items) && !l.hasSecond {
		f.locals[l.first] = datum{json: items[e.index]}
		e.index++
		return true
	}
	return (e.iterator != nil || e.index < e.over.Len()) && l.advanceAnyhow(f, e)
}

func (l *loop) advanceAnyhow(f *Frame, e *elements) bool {
	var key, item datum
	switch {
	case e.iterator != nil && e.iterator.HasNext() == types.True:
		key, item = e.nextBoxed(l.hasSecond)
	case e.index >= e.over.Len():
		return false
	case e.over.Kind() == value.Array:
		item.json = e.over.Items()[e.index]
	default:
		member := &e.over.Members()[e.index]
		key, item = ofString(member.Key), datum{json: member.Value}
	}
	switch {
	case l.hasSecond && key.exists():
		f.locals[l.first], f.locals[l.second] = key, item
	case l.hasSecond:
		f.locals[l.first], f.locals[l.second] = ofInt(int64(e.index)), item
	case key.exists():
		f.locals[l.first] = key
	default:
		f.locals[l.first] = item
	}
	e.index++
	return true
}

// nextBoxed gives no key in a list.
func (e *elements) nextBoxed(wantsValue bool) (key, item datum) {
	next := e.iterator.Next()
	switch {
	case e.mapper == nil:
		return datum{}, unbox(next)
	case wantsValue:
		return unbox(next), unbox(e.mapper.Get(next))
	}
	return unbox(next), datum{}
}

// quantifier is all or exists: a [junction] with a term for each element.
type quantifier struct {
	loop
	test     node
	decisive bool
}

func (q *quantifier) eval(f *Frame) datum {
	var e elements
	if failure := q.start(f, &e); failure.exists() {
		return failure
	}
	result := ofBool(!q.decisive)
	for q.advance(f, &e) {
		switch d := q.test.eval(f); {
		case !d.is(value.Bool):
			if result.other == nil {
				result = notBool(d)
			}
		case d.json.IsTrue() == q.decisive:
			return d
		}
	}
	return result
}

// collector is map, filter and transformList.
type collector struct {
	loop
	filter node // may be nil
	item   node
}

func (c *collector) eval(f *Frame) datum {
	var e elements
	failure := c.start(f, &e)
	if failure.exists() {
		return failure
	}
	// As in cel-go, an error does not end the loop. The filter's last one is the result, or else the items' first.
	start := len(f.pending)
	for c.advance(f, &e) {
		if c.filter != nil {
			isKept := c.filter.eval(f)
			if !isKept.is(value.Bool) {
				failure = notBool(isKept)
				continue
			}
			if !isKept.json.IsTrue() {
				continue
			}
		}
		switch item := c.item.eval(f); {
		case failure.exists():
		case item.isError():
			failure = item
		default:
			f.pending = append(f.pending, item)
		}
	}
	if failure.exists() {
		f.dropPending(start)
		return failure
	}
	return f.listOfPending(start)
}

// fold is any other comprehension, such as exists_one and transformMap.
type fold struct {
	loop
	accumulator                      int
	initial, condition, step, result node
}

func (c *fold) eval(f *Frame) datum {
	var e elements
	if failure := c.start(f, &e); failure.exists() {
		return failure
	}
	initial := c.initial.eval(f)
	if initial.is(value.Object) && initial.json.Len() == 0 {
		// Each step would otherwise copy the map.
		initial = datum{other: types.NewMutableMap(adapter, map[ref.Val]ref.Val{})}
	}
	f.locals[c.accumulator] = initial
	for c.advance(f, &e) {
		if goesOn := c.condition.eval(f); goesOn.is(value.Bool) && !goesOn.json.IsTrue() {
			break
		}
		f.locals[c.accumulator] = c.step.eval(f)
	}
	result := c.result.eval(f)
	if built, isMutable := result.other.(traits.MutableMapper); isMutable {
		result.other = built.ToImmutableMap()
	}
	return result
}

// binding is cel.bind, and what optMap makes.
type binding struct {
	place int
	body  node
}

func (b *binding) eval(f *Frame) datum {
	f.locals[b.place] = datum{}
	return b.body.eval(f)
}

// bound reads a binding's value, which is computed on first use.
type bound struct {
	place int
	value node
}

func (b *bound) eval(f *Frame) datum {
	if !f.locals[b.place].exists() {
		f.locals[b.place] = b.value.eval(f)
	}
	return f.locals[b.place]
}
