//go:build unix

package main

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/cli/commands"
	"github.com/stile-policy/stile/webhook/internal/serving/decisionlog"
	"github.com/stile-policy/stile/webhook/internal/testenv/launch"
	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

const (
	testdata = "../../../testdata/"
	examples = testdata + "examples/policies/"
	asStile  = "STILE_TEST_RUN_MAIN"
)

// TestMain lets the test binary stand in for stile, so that the tests can signal a real process.
func TestMain(m *testing.M) {
	if os.Getenv(asStile) != "" {
		main()
	}
	m.Run()
}

func serve(t *testing.T, args ...string) *launch.Server {
	t.Setenv(asStile, "1")
	server, err := launch.Serve(os.Args[0], t.TempDir(), t.Output(), append(args, "--listen", "127.0.0.1:0")...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	return server
}

func post(t *testing.T, server *launch.Server, path string, pod []byte) reviews.Response {
	response, err := reviews.Post(server.Client, server.URL+path, reviews.CreatePod("1", "shop", "web", pod))
	require.NoError(t, err)
	return response
}

var privileged = []byte(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web"},
	"spec":{"containers":[{"name":"web","securityContext":{"privileged":true}}]}}`)

func TestPoliciesTakesSeveralPaths(t *testing.T) {
	validate, mutate := examples+"no-privileged-containers.yaml", examples+"default-team-label.yaml"
	for _, args := range [][]string{
		{"--policies", validate, mutate},
		{"--policies", validate, "--policies", mutate},
		{"--policies", examples},
	} {
		server := serve(t, args...)
		assert.False(t, post(t, server, "/validate", privileged).Allowed)
		assert.Contains(t, string(post(t, server, "/mutate", privileged).Patch), `"team":"shop"`)
	}
}

func TestChangedFilesTakeEffect(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(examples)))
	server := serve(t, "--policies", dir)
	require.False(t, post(t, server, "/validate", privileged).Allowed)

	require.NoError(t, os.Remove(filepath.Join(dir, "no-privileged-containers.yaml")))
	require.Eventually(t, func() bool { return post(t, server, "/validate", privileged).Allowed }, time.Minute, 50*time.Millisecond)
}

func TestSIGTERMKeepsServingUntilAnInterrupt(t *testing.T) {
	server := serve(t, "--policies", examples, "--shutdown-delay", "1h")
	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	require.Eventually(t, func() bool {
		response, err := server.Client.Get(server.URL + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusServiceUnavailable
	}, time.Minute, 10*time.Millisecond)
	assert.False(t, post(t, server, "/validate", privileged).Allowed)
	assert.NoError(t, server.Stop())
}

func TestSIGTERMEndsAfterTheDelay(t *testing.T) {
	server := serve(t, "--policies", examples, "--shutdown-delay", "10ms")
	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	assert.NoError(t, server.Wait())
}

func TestEachPodSecurityPolicyTellsGoodFromBad(t *testing.T) {
	server := serve(t, "--policies", testdata+"pss")
	good, err := os.ReadFile(testdata + "workloads/pod.json")
	require.NoError(t, err)
	assert.True(t, post(t, server, "/validate", good).Allowed)

	denial := post(t, server, "/validate", []byte(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web"},"spec":{
		"hostPID":true,"volumes":[{"name":"root","hostPath":{"path":"/"}}],
		"securityContext":{"runAsUser":0,"sysctls":[{"name":"kernel.msgmax","value":"1"}]},
		"containers":[{"name":"web","ports":[{"hostPort":80}],"livenessProbe":{"httpGet":{"host":"example.com"}},
		"securityContext":{"privileged":true,"procMount":"Unmasked","windowsOptions":{"hostProcess":true},
		"capabilities":{"add":["SYS_ADMIN"]},"appArmorProfile":{"type":"Unconfined"},"seLinuxOptions":{"user":"root"},
		"seccompProfile":{"type":"Unconfined"}}}]}}`)).Status.Message
	policies, err := os.ReadDir(testdata + "pss")
	require.NoError(t, err)
	require.Len(t, policies, 18)
	for _, policy := range policies {
		assert.Contains(t, denial, strings.TrimSuffix(policy.Name(), ".yaml")+":")
	}
}

func TestDecisionLogHasDenialsAndTheSample(t *testing.T) {
	for sample, want := range map[string][]string{"0": {"denied"}, "1": {"denied", "mutated"}} {
		path := filepath.Join(t.TempDir(), "decisions.jsonl")
		server := serve(t, "--policies", examples, "--decision-log", path, "--decision-log-sample", sample)
		post(t, server, "/validate", privileged)
		post(t, server, "/mutate", privileged)
		require.NoError(t, server.Stop()) // which drains the buffer

		log, err := os.ReadFile(path)
		require.NoError(t, err)
		var outcomes []string
		for line := range strings.Lines(string(log)) {
			var record decisionlog.Record
			require.NoError(t, json.Unmarshal([]byte(line), &record))
			assert.Contains(t, string(record.Review), `"privileged":true`)
			outcomes = append(outcomes, record.Outcome)
		}
		assert.ElementsMatch(t, want, outcomes, "sample %s", sample)
	}
}

func TestServeRefusesToStart(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel() // so that a server that starts by mistake stops again
	for want, args := range map[string][]string{
		"cannot go with --policies":  {"--policies", examples, "--url", "https://127.0.0.1:1"},
		"--url must be":              {"--url", "http://127.0.0.1:1"},
		"missing.conf":               {"--url", "https://127.0.0.1:1", "--kubeconfig", "missing.conf"},
		"missing.yaml: no such file": {"--policies", examples, "missing.yaml"},
		"there is no policy":         {"--policies", testdata + "examples/pods"},
		"HOST:PORT":                  {"--policies", examples, "--listen", "localhost"},
		"go together":                {"--policies", examples, "--tls-cert", "tls.crt"},
		"reading the TLS cert":       {"--policies", examples, "--tls-cert", "tls.crt", "--tls-key", "tls.key"},
		"cannot go with --tls-cert":  {"--policies", examples, "--tls-cert", "a", "--tls-key", "b", "--write-ca", "c"},
		"--write-ca: ":               {"--policies", examples, "--write-ca", t.TempDir()},
		"--max-body-bytes":           {"--policies", examples, "--max-body-bytes", "0"},
		"--max-in-flight-bytes":      {"--policies", examples, "--max-in-flight-bytes", "-1"},
		"--image-cache-ttl":          {"--policies", examples, "--image-cache-ttl", "0s"},
		"--image-cache-size":         {"--policies", examples, "--image-cache-size", "0"},
		"must be one of default":     {"--policies", examples, "--registry-credential-helper", "aws"},
		"nor NAMESPACE/NAME":         {"--url", "https://127.0.0.1:1", "--image-pull-secret", "a/b/c"},
		"--shutdown-delay":           {"--policies", examples, "--shutdown-delay", "-1s"},
		"--decision-log: ":           {"--policies", examples, "--decision-log", t.TempDir()},
		"must be from 0 to 1":        {"--policies", examples, "--decision-log", "-", "--decision-log-sample", "10"},
		"needs --decision-log":       {"--policies", examples, "--decision-log-sample", "0.5"},
	} {
		var stderr strings.Builder
		status := commands.Run(ended, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...), nil, t.Output(), &stderr)
		assert.Equal(t, 1, status)
		assert.Contains(t, stderr.String(), want)
	}
}
