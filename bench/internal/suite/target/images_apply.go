package target

import (
	"bytes"
	"context"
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

// imagePods is a file of Pods for apply --registry.
type imagePods struct {
	name   string
	count  int
	images []workload.Image
	want   workload.Decision
}

// applied is what one run of a command took.
type applied struct{ seconds, calls float64 }

var kyvernoVersion = regexp.MustCompile(`Version: (\S+)`)

// commands gives both commands the same Pods. Each run is a new process, to which every image is new.
func (t *imageTrial) commands(ctx context.Context, table *Table) error {
	printed, err := t.command(ctx, "kyverno", "version").CombinedOutput()
	version := kyvernoVersion.FindSubmatch(printed)
	if err != nil || version == nil {
		return errors.Join(err, fmt.Errorf("kyverno version printed %.300q", printed))
	}
	table.Method = append(table.Method, fmt.Sprintf("apply --registry: verifyImages, Kyverno CLI %s, medians of %d interleaved runs", version[1], t.Effort.Starts))
	images, err := t.publisher.Publish(ctx, severalImages)
	if err != nil {
		return err
	}
	programs := []string{t.Stile, "kyverno"}
	if _, err := t.applyInTurns(ctx, 1, programs, imagePods{count: 1, images: []workload.Image{t.unsigned}, want: workload.Denied}); err != nil {
		return fmt.Errorf("checking that the policy is in force: %w", err)
	}
	for _, pods := range []imagePods{
		{"a Pod of 1 image", 1, images[:1], workload.Allowed},
		{fmt.Sprintf("a Pod of %d images", severalImages), 1, images, workload.Allowed},
		{fmt.Sprintf("%d Pods of 1 image", t.Effort.ImagePods), t.Effort.ImagePods, images[:1], workload.Allowed},
	} {
		runs, err := t.applyInTurns(ctx, t.Effort.Starts, programs, pods)
		if err != nil {
			return fmt.Errorf("%s: %w", pods.name, err)
		}
		for i, program := range []string{"stile", "kyverno"} {
			name := fmt.Sprintf("%s apply: %s, ", program, pods.name)
			table.Rows = append(table.Rows,
				Row{Name: name + "time", Value: stats.Median(stats.Each(runs[i], func(a applied) float64 { return a.seconds })), Unit: " s"},
				Row{Name: name + "registry calls", Value: stats.Median(stats.Each(runs[i], func(a applied) float64 { return a.calls }))})
		}
	}
	return nil
}

func (t *imageTrial) applyInTurns(ctx context.Context, rounds int, programs []string, pods imagePods) ([][]applied, error) {
	policies, err := t.writePolicies("applied", workload.VerifyImages.Policies(t.publisher.PublicKey))
	if err != nil {
		return nil, err
	}
	admissions, err := t.Sources.Admissions(pods.count, pods.images...)
	if err != nil {
		return nil, err
	}
	var documents [][]byte
	for _, admission := range admissions {
		documents = append(documents, admission.Pod)
	}
	file := filepath.Join(t.Scratch, "pods.yaml")
	if err := os.WriteFile(file, bytes.Join(documents, []byte("\n---\n")), 0o600); err != nil {
		return nil, err
	}
	return measure.TakeTurns(rounds, programs, func(program string) (applied, error) {
		t.registry.TakeCalls()
		start := time.Now()
		output, runErr := t.command(ctx, program, "apply", policies, "--resource", file, "--registry").CombinedOutput()
		elapsed := time.Since(start)
		if !pods.areJudgedIn(output) || runErr != nil && pods.want == workload.Allowed {
			return applied{}, errors.Join(runErr, fmt.Errorf("%s has not %s every Pod; its output ends %q", program, pods.want, output[max(0, len(output)-500):]))
		}
		return applied{elapsed.Seconds(), float64(t.registry.TakeCalls().All)}, nil
	})
}

// command can find neither the user's cluster nor their credentials.
func (t *imageTrial) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Env = []string{"HOME=" + t.Scratch}
	return command
}

var applySummary = regexp.MustCompile(`pass: (\d{1,9}), fail: (\d{1,9}), warn: 0, error: 0`)

// areJudgedIn reads a command's summary. A Pod may have one result, or one for each image or phase.
func (p imagePods) areJudgedIn(output []byte) bool {
	match := applySummary.FindSubmatch(output)
	if match == nil {
		return false
	}
	passes, _ := strconv.Atoi(string(match[1])) // The pattern admits only numbers.
	failures, _ := strconv.Atoi(string(match[2]))
	if p.want == workload.Denied {
		return failures >= p.count
	}
	return failures == 0 && passes >= p.count
}
