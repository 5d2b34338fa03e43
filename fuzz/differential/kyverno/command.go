// Package kyverno runs whichever kyverno command is on PATH, for the comparisons with it.
package kyverno

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The releases whose differences from Stile are known.
const (
	// Old is the release that conda-forge has. Some of its behaviour is mended in Current, which Stile follows.
	Old     = "1.17"
	Current = "1.19"
)

const longestRun = 5 * time.Minute

var versionLine = regexp.MustCompile(`(?m)^Version: v?(\d+\.\d+)`)

var versionOutput = sync.OnceValues(func() ([]byte, error) {
	return exec.CommandContext(context.Background(), "kyverno", "version").Output()
})

// Release returns [Old] or [Current], and stops the test if the command is neither.
func Release(t testing.TB) string {
	output, err := versionOutput()
	require.NoError(t, err, "the kyverno command does not run")
	found := versionLine.FindSubmatch(output)
	require.NotNil(t, found, "kyverno version prints no version:\n%s", output)
	require.Contains(t, []string{Old, Current}, string(found[1]), "the differences from this release of Kyverno are not known")
	return string(found[1])
}

// Run writes files into a folder, and runs the command there. Its status is
// left out, since a failed rule and a crash show in what it prints.
func Run(t testing.TB, folder string, files map[string][]byte, args ...string) (output, log []byte) {
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	ctx, cancel := context.WithTimeout(t.Context(), longestRun)
	defer cancel()
	command := exec.CommandContext(ctx, "kyverno", args...)
	command.Dir = folder
	// It gets no cluster and no credentials. Several run side by side, so one thread is enough.
	command.Env = []string{"HOME=" + folder, "KUBECONFIG=" + os.DevNull, "GOGC=400", "GOMAXPROCS=1"}
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()
	if err != nil {
		require.NoError(t, ctx.Err(), "kyverno did not finish")
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return stdout.Bytes(), stderr.Bytes()
}
