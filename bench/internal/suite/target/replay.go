package target

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/inproc"
	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/engine"
)

const (
	maxReplayOverEngine = 2.0
	maxReplayMiB        = 100.0
	// One log is read through several links, which spares the disk gigabytes.
	replayLinks, replayRounds = 50, 3
	// deniedEvery is the share of requests that the new policies deny.
	deniedEvery = 1000
)

// Replay runs stile replay on an audit log, against the engine deciding the same requests by the same two sets.
func (s *Suite) Replay(ctx context.Context) (Table, error) {
	each := max(s.Effort.Replayed/replayLinks/deniedEvery, 1) * deniedEvery
	table := Table{Title: fmt.Sprintf("stile replay on %d requests", each*replayLinks), Method: []string{
		fmt.Sprintf("PSS, and PSS less its policies that deny one Pod in %d; medians of %d interleaved rounds", deniedEvery, replayRounds),
		"the engine parses a review once, and applies both sets on one thread",
	}}
	r, err := s.newReplayRun(each)
	if err != nil {
		return table, err
	}
	for _, level := range []string{"Request", "RequestResponse"} {
		rows, err := r.measure(ctx, level)
		if table.Rows = append(table.Rows, rows...); err != nil {
			return table, err
		}
	}
	return table, nil
}

type replayRun struct {
	*Suite
	reviews       []workload.Review
	before, after *engine.Set
	args          []string
}

func (s *Suite) newReplayRun(count int) (*replayRun, error) {
	allowed, err := s.Sources.PSS(workload.TypicalPod, workload.Allowed)
	denied, deniedErr := s.Sources.PSS(workload.TypicalPod, workload.Denied)
	if err = errors.Join(err, deniedErr); err != nil {
		return nil, err
	}
	r := &replayRun{Suite: s}
	for i := range count {
		if r.reviews = append(r.reviews, allowed.Reviews[i%len(allowed.Reviews)]); i%deniedEvery == 0 {
			r.reviews[i] = denied.Reviews[0]
		}
	}
	lenient := allowed.Policies
	lenient.Files = slices.DeleteFunc(slices.Clone(lenient.Files), func(file workload.File) bool {
		set, loadErr := inproc.Load(workload.Policies{Files: []workload.File{file}})
		var request engine.Request
		var result engine.Result
		if err = errors.Join(err, loadErr, request.ParseReview(denied.Reviews[0].Body)); err == nil {
			set.Validate(context.Background(), &request, engine.Options{}, &result)
		}
		return !result.Allowed()
	})
	var errs [4]error
	var before, after string
	r.before, errs[0] = inproc.Load(lenient)
	r.after, errs[1] = inproc.Load(allowed.Policies)
	before, errs[2] = s.writePolicies("replay-before", lenient)
	after, errs[3] = s.writePolicies("replay-after", allowed.Policies)
	r.args = []string{"replay", "--output-format", "json", "--fail-on", "none", "--before", before, "--after", after}
	return r, errors.Join(err, errors.Join(errs[:]...))
}

func (r *replayRun) measure(ctx context.Context, level string) ([]Row, error) {
	dir, err := os.MkdirTemp(r.Scratch, "logs")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // It is in the scratch folder anyway.
	if err := r.writeLogs(dir, level); err != nil {
		return nil, err
	}
	var alone, cpu, wall []float64
	var peak float64
	for range replayRounds {
		used, err := r.replay(ctx, dir)
		took, engineErr := r.decide(ctx)
		if err = errors.Join(err, engineErr); err != nil {
			return nil, err
		}
		alone, cpu, wall, peak = append(alone, took), append(cpu, used.cpu), append(wall, used.wall), max(peak, used.peakMiB)
	}
	detail := fmt.Sprintf("%.1f against %.1f µs", stats.Median(cpu), stats.Median(alone))
	return []Row{
		{level + ": CPU for a request / the engine's", stats.MedianRatio(cpu, alone), "x", new(maxReplayOverEngine), detail},
		{level + ": peak resident memory", peak, " MiB", new(maxReplayMiB), ""},
		{Name: level + ": requests a second", Value: 1e6 / stats.Median(wall)},
	}, nil
}

func (r *replayRun) writeLogs(dir, level string) error {
	first := filepath.Join(dir, "0.log")
	file, err := os.Create(first)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	for _, review := range r.reviews {
		event, eventErr := review.AuditEvent(level)
		_, _ = out.Write(append(event, '\n')) // Flush has the error.
		err = errors.Join(err, eventErr)
	}
	err = errors.Join(err, out.Flush(), file.Close())
	for i := 1; i < replayLinks; i++ {
		err = errors.Join(err, os.Link(first, filepath.Join(dir, fmt.Sprint(i, ".log"))))
	}
	return err
}

// replayUse has microseconds for each request.
type replayUse struct{ cpu, wall, peakMiB float64 }

func (r *replayRun) replay(ctx context.Context, logs string) (used replayUse, _ error) {
	command, start := exec.CommandContext(ctx, r.Stile, append(r.args, logs)...), time.Now()
	output, err := command.Output()
	took := time.Since(start)
	var report struct {
		Requests int
		Changes  struct{ Denied int }
	}
	if err = errors.Join(err, json.Unmarshal(output, &report)); err != nil {
		return used, fmt.Errorf("stile replay: %w", err)
	}
	if total := replayLinks * len(r.reviews); report.Requests != total || report.Changes.Denied != total/deniedEvery {
		return used, fmt.Errorf("stile replay found %d denials in %d requests, not %d in %d", report.Changes.Denied, report.Requests, total/deniedEvery, total)
	}
	state, count := command.ProcessState, float64(report.Requests)
	peak, err := proc.PeakOf(state)
	return replayUse{1e6 * (state.UserTime() + state.SystemTime()).Seconds() / count, 1e6 * took.Seconds() / count, peak}, err
}

// decide returns the microseconds that the engine takes for each request.
func (r *replayRun) decide(ctx context.Context) (float64, error) {
	const passes = 10
	var request engine.Request
	var before, after engine.Result
	start, differences := time.Now(), 0
	for i := range passes * len(r.reviews) {
		if err := request.ParseReview(r.reviews[i%len(r.reviews)].Body); err != nil {
			return 0, err
		}
		r.before.Apply(ctx, &request, engine.Options{}, &before)
		if r.after.Apply(ctx, &request, engine.Options{}, &after); before.Allowed() != after.Allowed() {
			differences++
		}
	}
	if differences != passes*len(r.reviews)/deniedEvery {
		return 0, fmt.Errorf("the engine found %d differences", differences)
	}
	return 1e6 * time.Since(start).Seconds() / float64(passes*len(r.reviews)), nil
}
