//go:build e2e

package shelltest

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience allows for a command that compiles first.
const patience = 10 * time.Minute

// Shell is a folder and an environment.
type Shell struct {
	Dir string
	Env []string
}

// In returns the shell in another folder, with more variables.
func (s Shell) In(dir string, env ...string) Shell {
	return Shell{dir, slices.Concat(s.Env, env)}
}

func (s Shell) command(script string) *exec.Cmd {
	command := exec.Command("bash", "-euo", "pipefail", "-c", script)
	command.Dir, command.Env = s.Dir, s.Env
	return command
}

// Try returns what script prints on both streams, and its exit status.
func (s Shell) Try(t *testing.T, script string) (output string, status int) {
	t.Helper()
	printed, err := s.command(script).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return string(printed), exit.ExitCode()
	}
	require.NoError(t, err)
	return string(printed), 0
}

// Run is Try for a script that must succeed.
func (s Shell) Run(t *testing.T, script string) string {
	t.Helper()
	output, status := s.Try(t, script)
	require.Zero(t, status, "%s\n%s", script, output)
	return output
}

// Start runs a server until the test ends. It waits for a line that matches ready, and
// returns the match's last group and all that was printed until then.
func (s Shell) Start(t *testing.T, script string, ready *regexp.Regexp) (group, output string) {
	t.Helper()
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	command := s.command(script)
	command.Stdout, command.Stderr = writer, writer
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that its children end with it
	require.NoError(t, command.Start())
	require.NoError(t, writer.Close())
	t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // It may have ended already.
		_ = command.Wait()                                      // It reports the signal.
		_ = reader.Close()
	})

	require.NoError(t, reader.SetReadDeadline(time.Now().Add(patience)))
	var printed strings.Builder
	for lines := bufio.NewReader(reader); ; {
		line, err := lines.ReadString('\n')
		printed.WriteString(line)
		require.NoError(t, err, "%s did not start:\n%s", script, &printed)
		if match := ready.FindStringSubmatch(line); match != nil {
			go func() { _, _ = io.Copy(io.Discard, lines) }() // A full pipe would stop the server.
			return match[len(match)-1], printed.String()
		}
	}
}
