// Command chainsaw runs the corpus's Chainsaw tests against `stile serve` behind
// real API servers, and judges the results by excused.tsv. Run it from the
// repository's root, as `make chainsaw` does.
package main

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

var (
	//go:embed excused.tsv
	excusedText string
	//go:embed sample.txt
	sampleText string
)

type options struct {
	corpus, stile, results string
	selection              selection
	clusters               int
	patience               time.Duration
	resume                 bool
}

func main() {
	var o options
	flag.StringVar(&o.corpus, "corpus", "../shared/corpus", "the corpus's `folder`")
	flag.StringVar(&o.stile, "stile", "bin/stile", "the `program` to test")
	flag.StringVar(&o.results, "results", ".cache/chainsaw", "the `folder` for each test's result and log")
	flag.IntVar(&o.clusters, "clusters", 6, "how many control planes to run at once")
	flag.DurationVar(&o.patience, "patience", 12*time.Second, "how long a step may take")
	flag.BoolVar(&o.resume, "resume", false, "keep the results already recorded for the same program")
	flag.StringVar(&o.selection.suite, "suite", "", "run only the suite of this `name`")
	flag.Func("shard", "run only the Ith of N parts, given as `I/N`", o.selection.setShard)
	flag.Func("run", "run only the tests whose folders match this `regexp`", func(text string) (err error) {
		o.selection.run, err = regexp.Compile(text)
		return err
	})
	sample := flag.Bool("sample", false, "run only the tests in sample.txt")
	if flag.Parse(); *sample {
		o.selection.sample = strings.Fields(sampleText)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := o.run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "chainsaw:", err)
		os.Exit(1)
	}
}

func (o *options) run(ctx context.Context) error {
	excuses, err := parseExcuses(excusedText)
	if err != nil {
		return err
	}
	tests, err := o.selectTests(excuses)
	if err != nil {
		return err
	}
	program, err := os.ReadFile(o.stile)
	if err != nil {
		return err
	}
	digest, folder := fmt.Sprintf("%x", sha256.Sum256(program)), results(o.results)
	score := tally{excuses: excuses, folder: folder, counts: map[string]int{}}

	var first, last []string
	for _, test := range tests {
		if outcome, found := folder.load(test, digest); found && o.resume {
			score.add(outcome)
		} else if _, excused := excuses[test]; excused {
			last = append(last, test)
		} else {
			first = append(first, test)
		}
	}
	if pending := append(first, last...); len(pending) > 0 {
		fmt.Printf("chainsaw: running %d of %d tests, with results in %s\n", len(pending), len(tests), folder)
		r := runner{options: o, excuses: excuses, program: program}
		err = r.runAll(ctx, pending, func(outcome result) error {
			outcome.Stile = digest
			score.add(outcome)
			return folder.save(outcome)
		})
	}
	return errors.Join(err, score.report())
}

func (o *options) selectTests(excuses map[string]excuse) ([]string, error) {
	all, err := findTests(os.DirFS(o.corpus))
	if err != nil {
		return nil, fmt.Errorf("the corpus in %s: %w", o.corpus, err)
	}
	for _, test := range slices.Concat(slices.Collect(maps.Keys(excuses)), o.selection.sample) {
		if !slices.Contains(all, test) {
			return nil, fmt.Errorf("%s is excused or in the sample, but is in no suite", test)
		}
	}
	tests := o.selection.of(all)
	if len(tests) == 0 || o.clusters < 1 {
		return nil, errors.New("the flags leave no test to run")
	}
	return tests, nil
}

// tally counts verdicts, and prints the bad ones as they come.
type tally struct {
	excuses map[string]excuse
	folder  results

	mu     sync.Mutex
	counts map[string]int
	bad    int
}

func (t *tally) add(outcome result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	verdict, ok := judge(outcome.Passed, outcome.Log, t.excuses[outcome.Test])
	if t.counts[verdict]++; !ok {
		t.bad++
		fmt.Printf("%s: %s\n", verdict, t.folder.file(outcome.Test, ".log"))
	}
}

func (t *tally) report() error {
	for _, verdict := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Printf("%5d %s\n", t.counts[verdict], verdict)
	}
	if t.bad > 0 {
		return fmt.Errorf("%d results are not as excused.tsv has them", t.bad)
	}
	return nil
}
