//go:build e2e

package manual

import (
	"bufio"
	"flag"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/tools/internal/shelltest"
)

var update = flag.Bool("update", false, "write the real results into the tutorial and the language reference")

const (
	documentedCluster = "/tmp/stile-cluster"
	// settleTime is how long a cluster may take to show what a page says.
	settleTime = 45 * time.Second
)

// reader follows a guide in an empty folder.
type reader struct {
	shell shelltest.Shell
	// localise replaces the guide's port and its cluster's folder with the test's own.
	localise *strings.Replacer
	// exports are the guide's export commands so far, which each later command needs.
	exports string
}

// result is what the command of a step printed.
type result struct {
	step
	printed string
}

func checkGuide(t *testing.T, shell shelltest.Shell, page page) {
	steps, faults := parseGuide(page.text)
	results := follow(t, shell, steps)
	if *update {
		writeResults(t, page, results)
		return
	}
	assert.Empty(t, faults)
	assert.NotEmpty(t, results, "the page has no example")
	for _, result := range results {
		assert.Equal(t, result.shown, result.printed, "line %d: %s\nIf the new result is right, run with -update.", result.line, result.text)
	}
}

func follow(t *testing.T, shell shelltest.Shell, steps []step) []result {
	r := reader{
		shell:    shell.In(t.TempDir()),
		localise: strings.NewReplacer(documentedAddress, freeAddress(t), documentedCluster, t.TempDir()),
	}
	var results []result
	for _, step := range steps {
		switch step.kind {
		case writeFile:
			require.NoError(t, os.WriteFile(filepath.Join(r.shell.Dir, step.fileName), []byte(step.text), 0o600))
		case startServer:
			r.start(t, r.localise.Replace(step.text))
		case runCommand:
			results = append(results, result{step, r.run(t, step)})
		}
	}
	return results
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func (r *reader) run(t *testing.T, step step) string {
	script := r.exports + r.localise.Replace(step.text)
	if strings.HasPrefix(step.text, "export ") {
		r.exports = script + "\n"
	}
	printed := r.try(t, script)

	// A cluster does some of its work later, so a reader would ask again.
	deadline := time.Now().Add(settleTime)
	for strings.HasPrefix(step.text, "kubectl get ") && printed != step.shown && time.Now().Before(deadline) {
		time.Sleep(time.Second / 2)
		printed = r.try(t, script)
	}
	return printed
}

// try returns what a script prints, as whole lines without blanks at their ends. One that prints nothing must succeed.
func (r *reader) try(t *testing.T, script string) string {
	printed, status := r.shell.Try(t, script)
	if printed == "" {
		assert.Zero(t, status, script)
	}
	var lines strings.Builder
	for line := range strings.Lines(printed) {
		lines.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return lines.String()
}

func (r *reader) start(t *testing.T, command string) {
	if startsServer.MatchString(command) {
		r.shell.Start(t, command, listening)
		return
	}
	require.Contains(t, command, "tools/scripts/control-plane", "an sh block in a guide must start a server")

	// The control plane prints its URL when it is ready, and ends when its standard input closes.
	controlPlane := exec.Command("bash", "-c", command)
	controlPlane.Dir, controlPlane.Env, controlPlane.Stderr = root, r.shell.Env, os.Stderr
	input, err := controlPlane.StdinPipe()
	require.NoError(t, err)
	output, err := controlPlane.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, controlPlane.Start())
	t.Cleanup(func() {
		assert.NoError(t, input.Close())
		assert.NoError(t, controlPlane.Wait())
	})
	_, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err, "the control plane did not start")
}

func writeResults(t *testing.T, page page, results []result) {
	text := page.text
	for _, result := range slices.Backward(results) { // From the end, so that the earlier offsets hold.
		text = text[:result.shownAt] + result.printed + text[result.shownAt+len(result.shown):]
	}
	require.NoError(t, os.WriteFile(page.path, []byte(text), 0o600))
}
