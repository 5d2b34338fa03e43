package peers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// command is a program whose apply command takes Kyverno's arguments.
type command struct{ name, program string }

// usage is what one run of a command took, in microseconds.
type usage struct{ elapsed, cpu float64 }

// commandResult holds what a command took in each round: for one resource, which
// stands for its start-up, and for each resource after that.
type commandResult struct {
	name                 string
	startUp, perResource []usage
}

func median(rounds []usage, read func(usage) float64) float64 {
	return stats.Median(stats.Each(rounds, read))
}
func elapsedOf(u usage) float64 { return u.elapsed }
func cpuOf(u usage) float64     { return u.cpu }

// podFile is a file of Pods that all get one decision.
type podFile struct {
	path string
	pods int
	want workload.Decision
}

func (c *Comparison) measureCommands(ctx context.Context, r *Results) error {
	commands := []command{{"stile apply", c.Programs.Stile}}
	if c.Programs.Kyverno != "" {
		commands = append(commands, command{"kyverno apply", c.Programs.Kyverno})
	}
	one, errOne := c.writePods(c.allowed, 1)
	many, errMany := c.writePods(c.allowed, 1+c.Effort.Resources)
	denied, errDenied := c.writePods(c.denied, 8)
	if err := errors.Join(errOne, errMany, errDenied); err != nil {
		return err
	}
	for _, cmd := range commands { // This also brings each program into the page cache.
		if _, err := c.apply(ctx, cmd, denied); err != nil {
			return err
		}
	}
	type pair struct{ one, many usage }
	samples, err := measure.TakeTurns(c.Effort.Commands, commands, func(cmd command) (p pair, err error) {
		if p.one, err = c.apply(ctx, cmd, one); err == nil {
			p.many, err = c.apply(ctx, cmd, many)
		}
		return p, err
	})
	extra := float64(many.pods - one.pods)
	for i, rounds := range samples {
		r.commands = append(r.commands, commandResult{
			name:    commands[i].name,
			startUp: stats.Each(rounds, func(p pair) usage { return p.one }),
			perResource: stats.Each(rounds, func(p pair) usage {
				return usage{(p.many.elapsed - p.one.elapsed) / extra, (p.many.cpu - p.one.cpu) / extra}
			}),
		})
	}
	return err
}

// writePods saves the Pods of a workload's reviews, under names that differ.
func (c *Comparison) writePods(w workload.Workload, count int) (podFile, error) {
	var documents [][]byte
	for i := range count {
		var review struct {
			Request struct {
				Name   string
				Object json.RawMessage
			}
		}
		if err := json.Unmarshal(w.Reviews[i%len(w.Reviews)].Body, &review); err != nil {
			return podFile{}, err
		}
		name := review.Request.Name
		documents = append(documents, bytes.ReplaceAll(review.Request.Object, []byte(name), fmt.Appendf(nil, "%s-%d", name, i)))
	}
	file := podFile{filepath.Join(c.Scratch, fmt.Sprintf("%s-%d.yaml", w.Want, count)), count, w.Want}
	return file, os.WriteFile(file.path, bytes.Join(documents, []byte("\n---\n")), 0o600)
}

func (c *Comparison) apply(ctx context.Context, cmd command, file podFile) (usage, error) {
	process := offline(ctx, cmd.program, "apply", c.policyDir, "--resource", file.path)
	start := time.Now()
	output, runErr := process.CombinedOutput()
	elapsed := time.Since(start)
	err := file.checkSummary(output, len(c.allowed.Policies.Files))
	if err != nil || runErr != nil && file.want == workload.Allowed {
		return usage{}, fmt.Errorf("%s: %w; its output ends %q", cmd.name, errors.Join(err, runErr), output[max(0, len(output)-500):])
	}
	return usage{micros(elapsed), micros(process.ProcessState.UserTime() + process.ProcessState.SystemTime())}, nil
}

// offline returns a command that cannot find the user's cluster.
func offline(ctx context.Context, program string, args ...string) *exec.Cmd {
	process := exec.CommandContext(ctx, program, args...)
	process.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull, "KUBERNETES_SERVICE_HOST=")
	return process
}

var summary = regexp.MustCompile(`pass: (\d{1,9}), fail: (\d{1,9}), warn: 0, error: 0`)

// checkSummary fails unless a command's last line shows that it judged every Pod.
func (f podFile) checkSummary(output []byte, policies int) error {
	match := summary.FindSubmatch(output)
	if match == nil {
		return errors.New("it printed no summary, or one with warnings or errors")
	}
	passes, _ := strconv.Atoi(string(match[1])) // The pattern admits only numbers.
	failures, _ := strconv.Atoi(string(match[2]))
	right := failures == 0 && passes >= f.pods*policies
	if f.want == workload.Denied {
		right = failures >= f.pods
	}
	if !right {
		return fmt.Errorf("%d rules passed and %d failed on %d Pods that should be %s", passes, failures, f.pods, f.want)
	}
	return nil
}
