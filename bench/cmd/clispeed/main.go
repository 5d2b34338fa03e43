// Command clispeed runs `stile test` and `kyverno test` side by side on the cases
// of the conformance corpus that both pass, and prints how many times faster
// Stile is. It exits with 1 if that misses the target, and with 2 if it could
// not be measured.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/program"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

const target = 30

type comparison struct {
	stile, kyverno, corpus string
	rounds, sample         int
	timeout                time.Duration
}

func main() {
	var c comparison
	flag.StringVar(&c.stile, "stile", "stile", "the stile `program`")
	flag.StringVar(&c.kyverno, "kyverno", "kyverno", "the kyverno `program`, release 1.17.1")
	flag.StringVar(&c.corpus, "corpus", "../shared/corpus", "the corpus's `folder`")
	flag.IntVar(&c.rounds, "rounds", 3, "how often to run all the cases in one process")
	flag.IntVar(&c.sample, "sample", 40, "how many cases, evenly spread, to run in a process each")
	flag.DurationVar(&c.timeout, "timeout", 10*time.Minute, "the limit on the whole comparison")
	program.Main("clispeed", c.run)
}

func (c *comparison) run(ctx context.Context, _ *workload.Sources, _ string) error {
	if c.rounds < 1 || c.sample < 1 {
		return errors.New("--rounds and --sample must be at least 1")
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	folders, err := c.cases(ctx)
	if err != nil {
		return err
	}

	var apart [][]string
	sample := min(c.sample, len(folders))
	for i := range sample {
		apart = append(apart, []string{folders[i*len(folders)/sample]})
	}
	metTogether, err := c.compare(ctx, fmt.Sprintf("%d cases in one process", len(folders)), slices.Repeat([][]string{folders}, c.rounds))
	if err != nil {
		return err
	}
	metApart, err := c.compare(ctx, fmt.Sprintf("%d cases, a process each", sample), apart)
	if err == nil && (!metTogether || !metApart) {
		return program.ErrMissed
	}
	return err
}

// compare has the programs take turns on each list of folders, and prints the
// medians of their times and of the turns' ratios.
func (c *comparison) compare(ctx context.Context, label string, turns [][]string) (met bool, err error) {
	stile, kyverno := make([]float64, len(turns)), make([]float64, len(turns))
	for i, folders := range turns {
		if stile[i], err = milliseconds(ctx, c.stile, folders); err != nil {
			return false, err
		}
		if kyverno[i], err = milliseconds(ctx, c.kyverno, folders); err != nil {
			return false, err
		}
	}
	ratio, verdict := stats.MedianRatio(kyverno, stile), "ok"
	if ratio < target {
		verdict = "MISSED"
	}
	fmt.Printf("%s: stile %.1f ms, kyverno %.0f ms, %.0f times faster (target %d: %s)\n",
		label, stats.Median(stile), stats.Median(kyverno), ratio, target, verdict)
	return ratio >= target, nil
}

// milliseconds times a run that must pass.
func milliseconds(ctx context.Context, program string, folders []string) (float64, error) {
	command := exec.CommandContext(ctx, program, append([]string{"test"}, folders...)...)
	command.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull) // No case may reach a real cluster.
	start := time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		const shown = 2000
		return 0, fmt.Errorf("%s test %s: %w\n%s", program, folders[0], errors.Join(err, ctx.Err()), output[max(0, len(output)-shown):])
	}
	return time.Since(start).Seconds() * 1000, nil
}
