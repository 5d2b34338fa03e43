//go:build unix

package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServeOutlivesTheReaderOfItsLog(t *testing.T) {
	t.Setenv(asStile, "1")
	command := exec.CommandContext(t.Context(), os.Args[0], "serve", "--policies", examples, "--listen", "127.0.0.1:0")
	stderr, err := command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	for lines := bufio.NewScanner(stderr); !strings.Contains(lines.Text(), "msg=serving"); {
		require.True(t, lines.Scan())
	}
	require.NoError(t, stderr.Close())
	require.NoError(t, command.Process.Signal(os.Interrupt)) // It logs that it shuts down.
	assert.NoError(t, command.Wait())
}

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	t.Setenv(asStile, "1")
	dir := t.TempDir()
	path := filepath.Join(dir, "old.yaml")
	for _, args := range [][]string{
		{"apply", examples, "--resource", testdata + "workloads/pod.json", "--output", path},
		{"serve", "--policies", examples, "--listen", "127.0.0.1:0", "--write-ca", path},
	} {
		require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
		onFullDisk := append([]string{"-c", `ulimit -f 0 && exec "$0" "$@"`, os.Args[0]}, args...)
		output, err := exec.CommandContext(t.Context(), "sh", onFullDisk...).CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), "old.yaml: file too large")
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, "old", string(content), args[0])
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Len(t, left, 1)
	}
}
