package celexpr

import (
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// orderedMap gives its keys in a fixed order, so that a loop has the same result each time.
type orderedMap struct {
	traits.Mapper
	order []value.Member
}

// newOrderedMap takes only the keys of order.
func newOrderedMap(members map[ref.Val]ref.Val, order []value.Member) *orderedMap {
	return &orderedMap{types.NewRefValMap(adapter, members), order}
}

func (m *orderedMap) Iterator() traits.Iterator { return &iterator{members: m.order} }
func (m *orderedMap) IsZeroValue() bool         { return len(m.order) == 0 }
