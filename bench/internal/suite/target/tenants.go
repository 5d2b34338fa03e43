package target

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/sourcegraph/conc/iter"

	"github.com/stile-policy/stile/bench/internal/drive/inproc"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/input/scenario"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/engine"
)

// tenantSets are sets of ever more tenants. Each begins with the policies of
// the one before, so every policy is compiled once.
type tenantSets struct {
	scope    workload.Scope
	files    []workload.File
	compiled []*engine.Policy
	// sets and heap are by the number of rules. heap is in bytes.
	sets map[int]*engine.Set
	heap map[int]float64
}

func (s *Suite) buildTenantSets(scope workload.Scope) (*tenantSets, error) {
	w, err := scenario.Tenant(s.Effort.MostRules, scope, workload.Mutate).Build(s.Sources)
	if err != nil {
		return nil, err
	}
	t := &tenantSets{
		scope: scope, files: w.Policies.Files, compiled: make([]*engine.Policy, 0, len(w.Policies.Files)),
		sets: map[int]*engine.Set{}, heap: map[int]float64{},
	}
	empty := measure.LiveHeap()
	for rules := 700; rules <= s.Effort.MostRules; rules *= 10 {
		if err := t.compileUpTo(rules / workload.RulesPerTenant); err != nil {
			return nil, err
		}
		set := engine.NewSet(t.compiled...)
		t.heap[rules] = measure.LiveHeap() - empty
		runtime.KeepAlive(set)
	}
	runtime.KeepAlive(w)
	return t, nil
}

func (t *tenantSets) compileUpTo(count int) error {
	compiled, err := compileInParallel(t.files[len(t.compiled):count])
	t.compiled = append(t.compiled, compiled...)
	return err
}

// compileInParallel uses every CPU, since compiling is most of the time of a group with large sets.
func compileInParallel(files []workload.File) ([]*engine.Policy, error) {
	shares := slices.Collect(slices.Chunk(files, len(files)/runtime.GOMAXPROCS(0)+1))
	compiled, err := iter.MapErr(shares, func(share *[]workload.File) ([]*engine.Policy, error) {
		return inproc.Compile(workload.Policies{Files: *share})
	})
	return slices.Concat(compiled...), err
}

func (t *tenantSets) set(rules int) *engine.Set {
	if t.sets[rules] == nil {
		t.sets[rules] = engine.NewSet(t.compiled[:rules/workload.RulesPerTenant]...)
	}
	return t.sets[rules]
}

func (t *tenantSets) replacer(rules int) (measure.Operation, error) {
	return inproc.Replace(t.set(rules), workload.Policies{Files: t.files[:rules/workload.RulesPerTenant]})
}

func (t *tenantSets) heapRows() []Row {
	const kib, mib = 1 << 10, 1 << 20
	rows := []Row{AtMost("heap for each policy at 7000 rules", t.heap[7_000]/tenants/kib, " KiB", maxHeapKiBPerPolicy, "")}
	for rules := 7_000; rules/workload.RulesPerTenant <= len(t.compiled); rules *= 10 {
		more, fewer := t.heap[rules], t.heap[rules/10]
		detail := fmt.Sprintf("%.2f MiB against %.2f MiB", more/mib, fewer/mib)
		rows = append(rows, AtMost(fmt.Sprintf("heap, %d / %d rules", rules, rules/10), more/fewer, "x", maxHeapGrowth, detail))
	}
	return rows
}

// Tenants measures what more tenants cost: in heap, in one tenant's review, and
// in replacing one policy.
func (s *Suite) Tenants(ctx context.Context, scope workload.Scope) (Table, error) {
	t, err := s.buildTenantSets(scope)
	if err != nil {
		return Table{}, err
	}
	table := Table{Title: fmt.Sprintf("Tenants, as %s policies", scope), Method: []string{turnsMethod}, Rows: t.heapRows()}
	for _, phase := range []workload.Phase{workload.Mutate, workload.Validate} {
		if err := s.addTenantReviews(ctx, &table, t, phase); err != nil {
			return Table{}, err
		}
	}
	large, errLarge := t.replacer(s.Effort.MostRules)
	small, errSmall := t.replacer(700)
	if err := errors.Join(errLarge, errSmall); err != nil {
		return Table{}, err
	}
	err = s.add(ctx, &table, s.race(fmt.Sprintf("replacing a policy, %d / 700 rules", s.Effort.MostRules), large, small, maxReplaceAt70000))
	return table, err
}

func (s *Suite) addTenantReviews(ctx context.Context, table *Table, t *tenantSets, phase workload.Phase) error {
	alone, aloneAllocated, err := s.tenantDecider(t, 2, phase)
	if err != nil {
		return err
	}
	for _, size := range []struct {
		rules int
		limit float64
	}{{7_000, maxReviewAt7000}, {70_000, maxReviewAt70000}} {
		if size.rules > s.Effort.MostRules {
			break
		}
		among, allocated, err := s.tenantDecider(t, size.rules, phase)
		if err != nil {
			return err
		}
		if err := s.add(ctx, table, s.race(fmt.Sprintf("%s: time, %d / 2 rules", phase[1:], size.rules), among.Next, alone.Next, size.limit)); err != nil {
			return err
		}
		// The small set has a budget, and this holds the large ones to it.
		name := fmt.Sprintf("%s: more allocations at %d rules", phase[1:], size.rules)
		table.Rows = append(table.Rows, AtMost(name, allocated.Objects-aloneAllocated.Objects, "", 0, ""))
	}
	return nil
}

func (s *Suite) tenantDecider(t *tenantSets, rules int, phase workload.Phase) (*inproc.Decider, measure.Allocated, error) {
	w, err := scenario.Tenant(rules, t.scope, phase).Build(s.Sources)
	if err != nil {
		return nil, measure.Allocated{}, err
	}
	decider, err := inproc.On(t.set(rules), w)
	if err != nil {
		return nil, measure.Allocated{}, err
	}
	allocated, err := decider.Allocations()
	return decider, allocated, err
}
