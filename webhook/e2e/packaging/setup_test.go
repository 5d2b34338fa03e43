//go:build e2e

package packaging

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/testenv/controlplane"
	"github.com/stile-policy/stile/webhook/internal/testenv/launch"
)

const root = "../../.."

// shell runs commands as a user would, in a folder that looks like the repository's root.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T) *shell {
	here, err := os.Getwd()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(here, "..", ".."), filepath.Join(dir, "webhook")))
	require.NoError(t, os.Symlink(filepath.Join(here, "testdata"), filepath.Join(dir, "testdata")))
	_, err = launch.Build(dir)
	require.NoError(t, err)
	return &shell{t, dir, append(os.Environ(), "HOME="+dir, "PATH="+dir+":"+os.Getenv("PATH"), "KUBECONFIG="+filepath.Join(dir, "kubeconfig"),
		"STILE_IMAGE=stile:test", "KYVERNO_CHART=testdata/kyverno", "KYVERNO_VERSION=1.0.0")}
}

func (s *shell) try(script string) (stdout, stderr string, err error) {
	var complaints strings.Builder
	command := exec.Command("bash", "-euo", "pipefail", "-c", script)
	command.Dir, command.Env, command.Stderr = s.dir, s.env, &complaints
	output, err := command.Output()
	return string(output), complaints.String(), err
}

func (s *shell) run(script string) string {
	s.t.Helper()
	stdout, stderr, err := s.try(script)
	require.NoError(s.t, err, "%s\n%s%s", script, stdout, stderr)
	return stdout
}

// await runs script until what it prints matches pattern.
func (s *shell) await(script, pattern string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		stdout, stderr, _ := s.try(script)
		assert.Regexp(c, pattern, stdout+stderr)
	}, time.Minute, 100*time.Millisecond, script)
}

// documented returns the block of docs/operations.md or docs/migration.md that is marked with name.
func (s *shell) documented(name string) string {
	var text []byte
	for _, page := range []string{"operations.md", "migration.md"} {
		content, err := os.ReadFile(root + "/docs/" + page)
		require.NoError(s.t, err)
		text = append(text, content...)
	}
	block := regexp.MustCompile("(?s)<!-- tested: " + name + " -->\n```sh\n(.*?)```").FindSubmatch(text)
	require.NotNil(s.t, block, name)
	return string(block[1])
}

// startCluster also marks Pods as ready, as a kubelet would, so that `helm --wait` ends.
func (s *shell) startCluster() {
	s.t.Setenv("CONTROLLERS", "1")
	plane, err := controlplane.Start(root, s.dir)
	require.NoError(s.t, err)
	var kubelet sync.WaitGroup
	s.t.Cleanup(func() {
		kubelet.Wait()
		assert.NoError(s.t, plane.Stop())
	})
	kubelet.Go(func() {
		for s.t.Context().Err() == nil {
			// A Pod may be gone by the time that it is patched.
			_, _, _ = s.try(`kubectl get pods -n stile-system --field-selector status.phase=Pending -o name | xargs -r kubectl patch -n stile-system \
				--subresource status -p '{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}'`)
			time.Sleep(400 * time.Millisecond)
		}
	})
}

// serve runs Stile with the Deployment's arguments and ServiceAccount, but reached by URL.
func (s *shell) serve(address string) (stop func()) {
	s.run(`token=$(kubectl create token -n stile-system stile); sed "s/token: \"[^\"]*\"/token: \"$token\"/" kubeconfig >stile.kubeconfig`)
	args := strings.Fields(s.run(`kubectl get deployment -n stile-system stile -o 'jsonpath={.spec.template.spec.containers[0].args[*]}'`))
	args = append(args, "--kubeconfig=stile.kubeconfig", "--url=https://"+address, "--listen="+address, "--metrics-listen=127.0.0.1:0", "--shutdown-delay=0s")
	ctx, cancel := context.WithCancel(s.t.Context())
	command := exec.CommandContext(ctx, filepath.Join(s.dir, "stile"), args...)
	command.Dir, command.Stderr = s.dir, s.t.Output()
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = 10 * time.Second
	require.NoError(s.t, command.Start())
	stop = sync.OnceFunc(func() {
		cancel()
		_ = command.Wait() // It reports the cancellation.
	})
	s.t.Cleanup(stop)
	return stop
}
