package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/inproc"
	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/engine"
)

// runawayMiB is where a command is stopped. One that holds all its results could take the machine's memory.
const runawayMiB = 4 * maxCommandMiB

// Commands measures the peak memory of stile apply and stile scan on one large file, in each output format.
func (s *Suite) Commands(ctx context.Context) (Table, error) {
	table := Table{Title: fmt.Sprintf("Peak resident memory on %d Pods", s.Effort.Pods)}
	pss, err := s.Sources.PSS(workload.SmallPod, workload.Allowed)
	if err != nil {
		return table, err
	}
	policyDir, err := s.writePolicies("pss", pss.Policies)
	if err != nil {
		return table, err
	}
	dump := filepath.Join(s.Scratch, "pods.yaml")
	sound, faulty, err := s.Sources.WriteDump(dump, s.Effort.Pods)
	if err != nil {
		return table, err
	}
	want, err := expectedResults(ctx, pss.Policies, sound, faulty, s.Effort.Pods)
	if err != nil {
		return table, err
	}
	table.Method = []string{
		"policies from " + pss.Policies.Origin,
		fmt.Sprintf("one YAML file of small Pods, of which one in %d fails", workload.FaultyEvery),
		"scan reads that file as a dump, with no cluster",
		fmt.Sprintf("each output is checked against the engine's %d passes and %d failures", want.pass, want.fail),
		fmt.Sprintf("one run each, or the median of three after a miss; a run is stopped at %.0f MiB", runawayMiB),
	}
	for _, format := range want.outputFormats() {
		row, err := s.confirm(func() (Row, error) { return s.runCommand(ctx, format, policyDir, "--resource", dump) })
		if err != nil {
			return table, fmt.Errorf("stile %s: %w", format.name, err)
		}
		table.Rows = append(table.Rows, row)
	}
	return table, nil
}

// expectedResults has the engine judge a Pod of each sort, and scales that to the whole dump.
func expectedResults(ctx context.Context, policies workload.Policies, sound, faulty workload.Review, pods int) (want results, err error) {
	set, err := inproc.Load(policies)
	if err != nil {
		return want, err
	}
	faultyPods := pods / workload.FaultyEvery
	for _, sort := range []struct {
		review workload.Review
		pods   int
	}{{sound, pods - faultyPods}, {faulty, faultyPods}} {
		var request engine.Request
		var result engine.Result
		if err := request.ParseReview(sort.review.Body); err != nil {
			return want, err
		}
		set.Validate(ctx, &request, engine.Options{}, &result)
		want.pass += sort.pods * result.Count(engine.StatusPass)
		want.fail += sort.pods * result.Count(engine.StatusFail)
		want.skip += sort.pods * result.Count(engine.StatusSkip)
	}
	if want.pass < pods || want.fail != faultyPods {
		return want, fmt.Errorf("the engine finds %d passes and %d failures in %d Pods, of which %d are faulty", want.pass, want.fail, pods, faultyPods)
	}
	return want, nil
}

func (s *Suite) runCommand(ctx context.Context, format outputFormat, inputs ...string) (Row, error) {
	const exitRuleFailed = 1
	command := exec.CommandContext(ctx, s.Stile, slices.Concat(format.args, inputs)...)
	output := newPhraseCounter(format.phrases)
	var stderr bytes.Buffer
	command.Stdout, command.Stderr = output, &stderr
	start := time.Now()
	ranAway, err := runWithin(command, runawayMiB)
	if command.ProcessState == nil || ctx.Err() != nil {
		return Row{}, errors.Join(err, ctx.Err())
	}
	detail := "in " + time.Since(start).Round(100*time.Millisecond).String()
	if ranAway {
		detail = "stopped before its end"
	} else {
		if command.ProcessState.ExitCode() != exitRuleFailed {
			return Row{}, fmt.Errorf("it should report failures, and ended with %s: %.1000s", command.ProcessState, stderr.Bytes())
		}
		if err := output.check(); err != nil {
			return Row{}, fmt.Errorf("%w; its errors: %.1000q", err, stderr.Bytes())
		}
	}
	peak, err := proc.PeakOf(command.ProcessState)
	return AtMost(format.name, peak, " MiB", maxCommandMiB, detail), err
}

// runWithin runs a command, and kills it if it takes more than some memory.
func runWithin(command *exec.Cmd, mostMiB float64) (killed bool, err error) {
	if err := command.Start(); err != nil {
		return false, err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case err := <-ended:
			return killed, err
		case <-time.After(50 * time.Millisecond):
		}
		// Either call fails if the process has just ended.
		memory, err := proc.ReadMemory(command.Process.Pid)
		if err == nil && memory.Peak > mostMiB {
			_ = command.Process.Kill()
			killed = true
		}
	}
}
