package celexpr

import (
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// decoded is [Frame.wrap] for what a function parsed from text. As in Kyverno,
// every number there is a double, so 3 / 4 is not 0.
func (f *Frame) decoded(v value.Value) ref.Val {
	const bytesPerValue = 64
	f.build(v.Len() * bytesPerValue)
	if f.meter.Err() != nil {
		return f.exhausted()
	}
	switch v.Kind() {
	case value.Number:
		return types.Double(v.Float())
	case value.Array:
		items := make([]ref.Val, v.Len())
		for i, item := range v.Items() {
			items[i] = f.decoded(item)
		}
		return types.NewRefValList(adapter, items)
	case value.Object:
		members := make(map[ref.Val]ref.Val, v.Len())
		for _, member := range v.Members() {
			members[types.String(member.Key)] = f.decoded(member.Value)
		}
		return &orderedMap{types.NewRefValMap(adapter, members), object{v, f}}
	}
	return f.wrap(v)
}

// orderedMap gives its keys in the document's order, so that a loop has the same result each time.
type orderedMap struct {
	traits.Mapper
	source object
}

func (m *orderedMap) Iterator() traits.Iterator { return m.source.Iterator() }
func (m *orderedMap) IsZeroValue() bool         { return m.source.IsZeroValue() }
