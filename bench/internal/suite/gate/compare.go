package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchmath"

	"github.com/stile-policy/stile/bench/internal/drive/worker"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
)

const (
	// tolerance is the most that the median ratio may be. Two builds of equally
	// fast code differ by some percent, from where their code and data fall.
	tolerance  = 1.10
	confidence = 0.99
	rounds     = 25
	turn       = 2 * time.Millisecond
	attempts   = 3
)

// The two sides of a comparison.
const (
	baseSide = iota
	treeSide
)

// comparison is one benchmark's rounds.
type comparison struct {
	name string
	// count is the number of operations in a turn.
	count int
	nanos [2][]float64
}

// ratio summarises the tree's time over the base's. The two turns of a round are
// milliseconds apart, so a slow spell of the machine cancels out of each ratio.
func (c comparison) ratio() benchmath.Summary {
	ratios := make([]float64, len(c.nanos[baseSide]))
	for i := range ratios {
		ratios[i] = c.nanos[treeSide][i] / c.nanos[baseSide][i]
	}
	return benchmath.AssumeNothing.Summary(benchmath.NewSample(ratios, &benchmath.DefaultThresholds), confidence)
}

// slower reports a slowdown that is both large and significant.
func (c comparison) slower() bool {
	ratio := c.ratio()
	return ratio.Center > tolerance && ratio.Lo > 1
}

func (c comparison) String() string {
	ratio := c.ratio()
	return fmt.Sprintf("%s: %.2fx the base's time (%.2fx to %.2fx)", c.name, ratio.Center, ratio.Lo, ratio.Hi)
}

// AgainstBase fails if a benchmark is slower in the working tree than at the
// base commit.
func (g *Gate) AgainstBase(ctx context.Context) (bool, error) {
	base, err := g.chooseBase(ctx)
	if err != nil {
		return false, err
	}
	if base.commit == "" {
		fmt.Fprintf(g.Out, "Nothing is compared: %s.\n", base.why)
		return true, nil
	}
	fmt.Fprintf(g.Out, "The base is %.12s: %s.\n", base.commit, base.why)
	tree, err := g.export(ctx, base.commit)
	if err != nil {
		return false, err
	}
	if _, err := os.Stat(filepath.Join(tree, "bench", "cmd", "worker")); errors.Is(err, os.ErrNotExist) {
		return false, errors.New("the base has no bench/cmd/worker to compare with; choose another with BASE")
	}
	var programs [2]string
	if programs[baseSide], err = g.build(ctx, tree, "worker", "base-worker"); err != nil {
		return false, fmt.Errorf("the base does not build; choose another with BASE: %w", err)
	}
	if programs[treeSide], err = g.build(ctx, g.Root, "worker", "tree-worker"); err != nil {
		return false, err
	}
	all, err := g.settle(func(only []string) ([]comparison, error) { return g.compare(ctx, programs, only) })
	if err != nil {
		return false, err
	}
	return g.report(ctx, all)
}

// settle compares everything, and then the suspects alone until they are cleared
// or have been slower in every attempt. It returns each one's last comparison.
func (g *Gate) settle(compare func(only []string) ([]comparison, error)) ([]comparison, error) {
	all, err := compare(nil)
	for attempt := 2; attempt <= attempts && err == nil; attempt++ {
		var suspects []string
		for _, c := range all {
			if c.slower() {
				suspects = append(suspects, c.name)
				fmt.Fprintf(g.Out, "attempt %d for %s\n", attempt, c)
			}
		}
		if len(suspects) == 0 {
			break
		}
		var again []comparison
		again, err = compare(suspects)
		for _, c := range again {
			all[slices.IndexFunc(all, func(old comparison) bool { return old.name == c.name })] = c
		}
	}
	return all, err
}

// compare starts new workers, since a process keeps its luck in hash seeds and
// memory for as long as it lives. Both read the working tree's workload files.
func (g *Gate) compare(ctx context.Context, programs [2]string, only []string) (all []comparison, err error) {
	var workers [2]*worker.Client
	for side, program := range programs {
		if workers[side], err = worker.Start(ctx, program, g.Root); err != nil {
			return nil, err
		}
		defer workers[side].Stop()
	}
	benchmarks, err := workers[treeSide].List()
	if err != nil {
		return nil, err
	}
	for _, b := range benchmarks {
		if only != nil && !slices.Contains(only, b.Name) {
			continue
		}
		obstacle, err := openBoth(workers, b.Name)
		if obstacle != "" {
			fmt.Fprintf(g.Out, "skipped %s: %s\n", b.Name, obstacle)
			continue
		}
		c := comparison{name: b.Name}
		if err == nil {
			err = c.run(workers)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.Name, err)
		}
		all = append(all, c)
	}
	return all, nil
}

// openBoth returns why a benchmark cannot be compared, or "".
func openBoth(workers [2]*worker.Client, name string) (obstacle string, err error) {
	var base worker.Opened
	var baseErr error
	var opening sync.WaitGroup
	opening.Go(func() { base, baseErr = workers[baseSide].Open(name) })
	tree, err := workers[treeSide].Open(name)
	opening.Wait()
	switch {
	case err != nil || tree.Skipped != "":
		return tree.Skipped, err
	case baseErr != nil:
		return "", fmt.Errorf("at the base: %w", baseErr)
	case base.Skipped != "":
		return "at the base, " + base.Skipped, nil
	case base.Digest != tree.Digest:
		return "the base builds another workload under this name", nil
	}
	return "", nil
}

func (c *comparison) run(workers [2]*worker.Client) error {
	// The slower side sets the count, which bounds the time of a bad slowdown.
	var counts [2]int
	for side, w := range workers {
		var err error
		if counts[side], err = w.Calibrate(turn); err != nil {
			return err
		}
	}
	c.count = min(counts[baseSide], counts[treeSide])
	nanos, err := measure.TakeTurns(rounds, workers[:], func(w *worker.Client) (float64, error) { return w.Time(c.count) })
	copy(c.nanos[:], nanos)
	return err
}

func (g *Gate) report(ctx context.Context, all []comparison) (passed bool, err error) {
	if len(all) == 0 {
		fmt.Fprintln(g.Out, "Nothing is compared: the base has none of these benchmarks.")
		return g.Base == "", nil // Whoever names a base expects a comparison.
	}
	table, err := g.benchstat(ctx, all)
	if err != nil {
		return false, err
	}
	fmt.Fprintf(g.Out, "\n%s\n\n", table)
	passed = true
	worst := all[0]
	for _, c := range all {
		if c.slower() {
			passed = false
			fmt.Fprintf(g.Out, "SLOWER %s, and over %.2fx in all %d attempts\n", c, tolerance, attempts)
		}
		if c.ratio().Center > worst.ratio().Center {
			worst = c
		}
	}
	if passed {
		fmt.Fprintf(g.Out, "No significant slowdown of over %.2fx. The highest ratio is of %s.\n", tolerance, worst)
	}
	return passed, nil
}

func (g *Gate) benchstat(ctx context.Context, all []comparison) (string, error) {
	args := []string{"tool", "benchstat"}
	for side, label := range [...]string{baseSide: "base", treeSide: "tree"} {
		var text bytes.Buffer
		writer := benchfmt.NewWriter(&text)
		for _, c := range all {
			for _, nanos := range c.nanos[side] {
				result := benchfmt.Result{Name: benchfmt.Name(c.name), Iters: c.count, Values: []benchfmt.Value{{Value: nanos, Unit: "ns/op"}}}
				if err := writer.Write(&result); err != nil {
					return "", err
				}
			}
		}
		path := filepath.Join(g.Scratch, label+".txt")
		if err := os.WriteFile(path, text.Bytes(), 0o644); err != nil {
			return "", err
		}
		args = append(args, label+"="+path)
	}
	return output(ctx, filepath.Join(g.Root, "bench"), g.Go, args...)
}
