package gate

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/perf/benchfmt"

	"github.com/stile-policy/stile/bench/internal/drive/worker"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
)

const (
	budgetFile   = "bench/budgets.txt"
	budgetFormat = "1"
	budgetHeader = "What each request allocates, exactly. `make -C bench budgets` rewrites this file.\n\nformat: " + budgetFormat + "\n\n"
	objectsUnit  = "allocs/op"
	bytesUnit    = "B/op"
)

// budgets are by the name of the benchmark.
type budgets map[string]measure.Allocated

// census is what the benchmarks allocate, and why some could not be run.
type census struct {
	measured budgets
	skipped  map[string]string
}

// Budgets holds what each request allocates to its budget.
func (g *Gate) Budgets(ctx context.Context) (bool, error) {
	want, c, err := g.budgetsAndCensus(ctx)
	if err != nil {
		return false, err
	}
	faults := want.faults(c)
	for _, fault := range faults {
		fmt.Fprintln(g.Out, fault)
	}
	if len(faults) > 0 {
		fmt.Fprintf(g.Out, "If that is meant, run `make -C bench budgets` and commit %s.\n", budgetFile)
		return false, nil
	}
	fmt.Fprintf(g.Out, "%d benchmarks allocate exactly what %s says.\n", len(c.measured), budgetFile)
	return true, nil
}

// UpdateBudgets sets the budgets to what is measured. A benchmark that cannot be
// run here keeps the one that it has.
func (g *Gate) UpdateBudgets(ctx context.Context) error {
	old, c, err := g.budgetsAndCensus(ctx)
	if err != nil {
		return err
	}
	text, err := old.updated(c).format()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(g.Root, budgetFile), text, 0o644)
}

func (g *Gate) budgetsAndCensus(ctx context.Context) (budgets, census, error) {
	text, err := os.ReadFile(filepath.Join(g.Root, budgetFile))
	if err != nil && !os.IsNotExist(err) {
		return nil, census{}, err
	}
	b, err := parseBudgets(text)
	if err != nil {
		return nil, census{}, err
	}
	c, err := g.takeCensus(ctx)
	return b, c, err
}

func (g *Gate) takeCensus(ctx context.Context) (census, error) {
	program, err := g.build(ctx, g.Root, "worker", "tree-worker")
	if err != nil {
		return census{}, err
	}
	w, err := worker.Start(ctx, program, g.Root)
	if err != nil {
		return census{}, err
	}
	defer w.Stop()
	benchmarks, err := w.List()
	if err != nil {
		return census{}, err
	}
	c := census{budgets{}, map[string]string{}}
	for _, b := range benchmarks {
		if !b.Review {
			continue
		}
		opened, err := w.Open(b.Name)
		if opened.Skipped != "" {
			c.skipped[b.Name] = opened.Skipped
			fmt.Fprintf(g.Out, "skipped %s: %s\n", b.Name, opened.Skipped)
		} else if err == nil {
			c.measured[b.Name], err = w.Allocations()
		}
		if err != nil {
			return census{}, fmt.Errorf("%s: %w", b.Name, err)
		}
	}
	return c, nil
}

// faults lists every difference. A budget that is too high is one too, since it
// would let a later change undo a gain.
func (b budgets) faults(c census) (faults []string) {
	names := slices.Concat(slices.Collect(maps.Keys(b)), slices.Collect(maps.Keys(c.measured)), slices.Collect(maps.Keys(c.skipped)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		want, budgeted := b[name]
		got, measured := c.measured[name]
		switch {
		case !budgeted:
			faults = append(faults, "NO BUDGET "+name)
		case c.skipped[name] != "":
		case !measured:
			faults = append(faults, "NO BENCHMARK for the budget of "+name)
		case got != want:
			side := "UNDER"
			if got.Objects > want.Objects || got.Bytes > want.Bytes {
				side = "OVER"
			}
			faults = append(faults, fmt.Sprintf("%s BUDGET %s: %g %s and %g %s, not %g and %g",
				side, name, got.Objects, objectsUnit, got.Bytes, bytesUnit, want.Objects, want.Bytes))
		}
	}
	return faults
}

func (b budgets) updated(c census) budgets {
	updated := maps.Clone(c.measured)
	for name := range c.skipped {
		if budget, ok := b[name]; ok {
			updated[name] = budget
		}
	}
	return updated
}

// parseBudgets reads the format that Go benchmarks print.
func parseBudgets(text []byte) (budgets, error) {
	b := budgets{}
	reader := benchfmt.NewReader(bytes.NewReader(text), budgetFile)
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			return nil, record
		case *benchfmt.Result:
			_, line := record.Pos()
			name := record.Name.String()
			objects, hasObjects := record.Value(objectsUnit)
			size, hasBytes := record.Value(bytesUnit)
			switch _, twice := b[name]; {
			case record.GetConfig("format") != budgetFormat:
				return nil, fmt.Errorf("%s:%d: the format is %q, not %s", budgetFile, line, record.GetConfig("format"), budgetFormat)
			case !hasObjects || !hasBytes:
				return nil, fmt.Errorf("%s:%d: a budget needs both %s and %s", budgetFile, line, objectsUnit, bytesUnit)
			case twice:
				return nil, fmt.Errorf("%s:%d: %s already has a budget", budgetFile, line, name)
			}
			b[name] = measure.Allocated{Objects: objects, Bytes: size}
		}
	}
	return b, reader.Err()
}

func (b budgets) format() ([]byte, error) {
	text := bytes.NewBufferString(budgetHeader)
	writer := benchfmt.NewWriter(text)
	for _, name := range slices.Sorted(maps.Keys(b)) {
		values := []benchfmt.Value{{Value: b[name].Objects, Unit: objectsUnit}, {Value: b[name].Bytes, Unit: bytesUnit}}
		if err := writer.Write(&benchfmt.Result{Name: benchfmt.Name(name), Iters: 1, Values: values}); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}
