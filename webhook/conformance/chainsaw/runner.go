package main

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
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// longestTest ends a test that hangs.
const longestTest = 5 * time.Minute

// waitsForSchedule matches the tests of policies that run once a minute.
var waitsForSchedule = regexp.MustCompile(`cleanup|deleting`)

// runner spreads tests over clusters.
type runner struct {
	*options
	excuses map[string]excuse
	// program is the stile program's content, so that a build cannot change it during a run.
	program []byte

	scratch string
	crds    libraryCRDs
}

// runAll calls record with each result, from several goroutines.
func (r *runner) runAll(ctx context.Context, tests []string, record func(result) error) (err error) {
	if r.scratch, err = os.MkdirTemp("", "stile-chainsaw-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.scratch)) }()
	// The tests' scripts write beside themselves.
	for _, folder := range []string{"cluster", "library"} {
		if err := os.CopyFS(filepath.Join(r.scratch, folder), os.DirFS(filepath.Join(r.corpus, folder))); err != nil {
			return err
		}
	}
	stile := filepath.Join(r.scratch, "stile")
	if err := errors.Join(os.WriteFile(stile, r.program, 0o700), os.Symlink(stile, filepath.Join(r.scratch, "kyverno"))); err != nil {
		return err
	}
	if r.crds, err = readLibraryCRDs(r.scratch); err != nil {
		return err
	}

	queue := make(chan string, len(tests))
	for _, test := range tests {
		queue <- test
	}
	close(queue)
	// A cluster takes as long to start as several tests take to run.
	const leastTestsEach = 8
	group, ctx := errgroup.WithContext(ctx)
	for i := range min(r.clusters, 1+len(tests)/leastTestsEach) {
		group.Go(func() (err error) {
			c, err := startCluster(ctx, filepath.Join(r.scratch, strconv.Itoa(i)), stile)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, c.stop()) }()
			for test := range queue {
				outcome, err := r.runOne(ctx, c, test)
				if err == nil {
					err = record(outcome)
				}
				if err != nil {
					return fmt.Errorf("%s: %w", test, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// runOne gives an error only if the test could not be run.
func (r *runner) runOne(ctx context.Context, c *cluster, test string) (result, error) {
	if err := c.reset(ctx, test); err != nil {
		return result{}, err
	}
	started, logged := time.Now(), len(c.stileLog(0))
	crds, err := r.crds.neededBy(r.scratch, test)
	if len(crds) > 0 {
		err = c.installCRDs(ctx, crds)
	}
	if err != nil {
		return result{}, err
	}

	if err := unskip(filepath.Join(r.scratch, test, testFile)); err != nil {
		return result{}, err
	}

	// Chainsaw retries a step until its time is up, and an excused test is sure to wait that out.
	patience, longest := r.patience, longestTest
	if _, excused := r.excuses[test]; excused {
		patience, longest = r.patience/3, 3*r.patience
	}
	if waitsForSchedule.MatchString(test) {
		patience += time.Minute
	}
	args := []string{"test", "--no-color", "--skip-delete", "--parallel=1", "--exec-timeout=" + (3 * r.patience).String()}
	for _, step := range []string{"apply", "assert", "error", "delete"} {
		args = append(args, fmt.Sprintf("--%s-timeout=%s", step, patience))
	}
	if strings.HasPrefix(test, "library/") {
		args = append(args, "--template=false") // as in the library's own configuration
	}
	limited, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	chainsaw := c.command(limited, "chainsaw", args...)
	chainsaw.Dir = filepath.Join(r.scratch, test)
	// Chainsaw ends only a script's shell, and then waits for what the shell started.
	chainsaw.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	chainsaw.Cancel = func() error { return syscall.Kill(-chainsaw.Process.Pid, syscall.SIGKILL) }
	output, err := chainsaw.CombinedOutput()
	if limited.Err() != nil {
		output = fmt.Appendf(output, "\nThe test was stopped after %s.\n", longest)
	}
	if failed := new(exec.ExitError); ctx.Err() != nil || err != nil && !errors.As(err, &failed) {
		return result{}, errors.Join(ctx.Err(), err)
	}
	return result{
		Test: test,
		// Chainsaw also succeeds when it skips a test or finds none.
		Passed:  err == nil && !strings.Contains(string(output), "- Passed  tests 0"),
		Seconds: time.Since(started).Round(time.Millisecond).Seconds(),
		Log:     fmt.Sprintf("%s\nStile's log:\n%s", output, c.stileLog(logged)),
	}, nil
}

// unskip has a test run that its authors have switched off.
func unskip(file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return os.WriteFile(file, bytes.ReplaceAll(text, []byte("\n  skip: true"), nil), 0o600)
}
