package target

import (
	"context"
	"fmt"

	"github.com/stile-policy/stile/bench/internal/drive/inproc"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

var decisions = []workload.Decision{workload.Allowed, workload.Denied, workload.Mutated}

// Decision measures a Pod's review from request bytes to reply bytes, against
// what encoding/json takes to read the same bytes.
func (s *Suite) Decision(ctx context.Context) (Table, error) {
	table := Table{Title: "A Pod in process, from request bytes to reply bytes", Method: []string{turnsMethod}}
	for _, want := range decisions {
		w, err := s.Sources.Pods(workload.TypicalPod, want)
		if err != nil {
			return Table{}, err
		}
		decider, err := inproc.New(w)
		if err != nil {
			return Table{}, err
		}
		table.Method = append(table.Method, fmt.Sprintf("%s: %d from %s", want, decider.Policies, w.Policies.Origin))
		allocated, err := decider.Allocations()
		if err != nil {
			return Table{}, err
		}
		maxAllocations, maxTime := maxChangedAllocations, maxChangedOverValid
		if want == workload.Allowed {
			maxAllocations, maxTime = maxAllowedAllocations, maxAllowedOverValid
		}
		table.Rows = append(table.Rows, AtMost(string(want)+": allocations", allocated.Objects, "", maxAllocations, fmt.Sprintf("%.0f bytes", allocated.Bytes)))
		races := s.againstOther(string(want)+": time / json.Valid", decider.Next, inproc.Valid(w.Reviews), maxTime)
		if want == workload.Allowed {
			races = append(races, s.againstOther("allowed: time / json.Unmarshal", decider.Next, inproc.Unmarshal(w.Reviews), maxAllowedOverUnmarshal)...)
		}
		if err := s.add(ctx, &table, races...); err != nil {
			return Table{}, err
		}
	}
	return table, nil
}
