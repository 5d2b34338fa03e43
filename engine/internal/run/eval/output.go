package eval

import (
	"fmt"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// Computed values share their parts, so what takes little of the arena can still be huge as JSON.
const (
	// maxGrowth is more than an API server accepts in a whole object.
	maxGrowth      = 4 << 20
	maxDetailBytes = 32 << 20
)

var (
	errGrowth = fmt.Errorf("%w: mutations add more than %d MiB to the object", budget.ErrExceeded, maxGrowth>>20)
	errDetail = fmt.Errorf("%w: the request's rules generate more than %d MiB", budget.ErrExceeded, maxDetailBytes>>20)
)

// keepMutation undoes a mutation that has made the object too large.
func (e *Evaluator) keepMutation(before value.Value) error {
	growth := e.growth + value.Added(before, e.subject.Object, maxGrowth)
	if growth > maxGrowth { // That counted what was replaced or moved, too.
		original := value.Weight(e.Verdict.Original, 1<<30)
		growth = value.Weight(e.subject.Object, original+maxGrowth) - original
	}
	if growth > maxGrowth {
		e.subject.Object = before
		return errGrowth
	}
	e.growth = growth
	return nil
}

// keepDetail counts the generated objects, patched targets and properties of a result.
func (e *Evaluator) keepDetail() error {
	d := &e.detail
	total := e.detailBytes + value.Weight(d.Generated, maxDetailBytes) + value.Weight(d.Properties, maxDetailBytes) +
		value.Added(d.Target, d.Patched, maxDetailBytes)
	if total > maxDetailBytes {
		return errDetail
	}
	e.detailBytes = total
	return nil
}
