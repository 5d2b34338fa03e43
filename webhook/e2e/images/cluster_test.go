//go:build e2e && linux

package images

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/testenv/controlplane"
)

// cluster is a control plane in which Stile has the chart's rights, and an administrator's client.
type cluster struct {
	*testing.T
	client     *kube.Client
	discovery  *kube.Discovery
	stile      *os.Process
	kubeconfig string
}

func newCluster(t *testing.T) cluster {
	const root = "../../.."
	dir := t.TempDir()
	plane, err := controlplane.Start(root, dir, "CONTROLLERS=clusterrole-aggregation") // A scan needs the role `view`.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, plane.Stop()) })
	output, err := exec.Command(root+"/tools/scripts/install", dir, stileProgram()).CombinedOutput()
	require.NoError(t, err, "%s", output)
	kubeconfig := filepath.Join(dir, "kubeconfig")
	client, err := kube.Connect(kubeconfig, "")
	require.NoError(t, err)
	client = client.WithRate(1000, 1000)
	c := cluster{t, client, kube.NewDiscovery(client), startStile(t, dir), kubeconfig}
	c.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`)
	c.awaitIn(kube.ValidatingWebhooks.Path("", "stile-policy-validating-webhook-cfg"), "/policyvalidate")
	return c
}

func startStile(t *testing.T, dir string) *os.Process {
	// The network namespace is the test's own, and the kernel gives out no port this low.
	address := "127.0.0.1:9443"
	command := offlineCommand(t, stileProgram(), "serve", "--kubeconfig", filepath.Join(dir, "stile.kubeconfig"),
		"--url", "https://"+address, "--listen", address, "--metrics-listen", "127.0.0.1:0", "--exception-namespace", "shop",
		"--report-min-age", "0s", "--read-secrets-as", "system:serviceaccount:stile-system:stile-image-verifier")
	var log strings.Builder
	command.Stderr, command.SysProcAttr = &log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		assert.NoError(t, command.Process.Signal(os.Interrupt))
		assert.NoError(t, command.Wait())
		if t.Failed() {
			t.Log(log.String())
		}
	})
	return command.Process
}

func (c cluster) run(name string, test func(cluster)) {
	c.Run(name, func(t *testing.T) {
		c.T = t
		test(c)
	})
}

// verifiers gives the process IDs of Stile's children.
func (c cluster) verifiers() (ids []string) {
	all, err := filepath.Glob("/proc/[0-9]*/status")
	require.NoError(c, err)
	for _, file := range all {
		status, _ := os.ReadFile(file) // The process may have ended.
		if strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(c.stile.Pid)+"\n") {
			ids = append(ids, filepath.Base(filepath.Dir(file)))
		}
	}
	return ids
}

// patch applies one YAML document. It gives the object's path, and the object or else the refusal.
func (c cluster) patch(text, suffix string) (path, answer string, err error) {
	docs, diagnostics := engine.ParseFile("test.yaml", withoutTabs(text))
	if err := diagnostics.Err(); err != nil {
		return "", err.Error(), err
	}
	kinds, err := c.discovery.Find(c.Context(), docs[0].APIVersion(), docs[0].Kind())
	if err != nil {
		return "", err.Error(), err
	}
	path = kinds[0].Path(docs[0].Namespace(), docs[0].Name())
	stored, err := c.client.Do(c.Context(), kube.Call{
		Method: http.MethodPatch, Path: path + suffix, Body: docs[0].JSON(), ContentType: "application/apply-patch+yaml",
	})
	if err != nil {
		return path, refused + err.Error(), err
	}
	return path, admitted + string(stored), nil
}

const admitted, refused, asTest = "admitted: ", "refused: ", "?fieldManager=test&force=true"

// apply stores an object until the end of the test.
func (c cluster) apply(text string) (path string) {
	c.Helper()
	path, _, err := c.patch(text, asTest)
	require.NoError(c, err)
	c.Cleanup(func() { assert.NoError(c, c.client.Delete(context.Background(), path)) })
	return path
}

// edit changes an object that has been applied.
func (c cluster) edit(text string) {
	c.Helper()
	_, _, err := c.patch(text, asTest)
	require.NoError(c, err)
}

// try is a dry run.
func (c cluster) try(text string) string {
	_, answer, _ := c.patch(text, asTest+"&dryRun=All")
	return answer
}

func (c cluster) read(path string) string {
	answer, err := c.client.Do(c.Context(), kube.Call{Path: path})
	if err != nil {
		return err.Error()
	}
	return string(answer)
}

func (c cluster) await(want string, got func() string) {
	c.Helper()
	deadline := time.Now().Add(time.Minute)
	for text := got(); !strings.Contains(text, want); text = got() {
		require.True(c, time.Now().Before(deadline), "want %q, got %.2000s", want, text)
		time.Sleep(25 * time.Millisecond)
	}
}

func (c cluster) awaitIn(path, want string) {
	c.Helper()
	c.await(want, func() string { return c.read(path) })
}

func (c cluster) awaitAnswer(object, want string) {
	c.Helper()
	c.await(want, func() string { return c.try(object) })
}

// enforce applies a policy, and waits until it is Ready.
func (c cluster) enforce(policy string) {
	c.Helper()
	c.awaitIn(c.apply(policy), `"reason":"Succeeded"`)
}

// admits checks that an object is admitted, with each of the images as given.
func (c cluster) admits(object string, images ...string) {
	c.Helper()
	answer := c.try(object)
	assert.True(c, strings.HasPrefix(answer, admitted), answer)
	for _, image := range images {
		assert.Contains(c, answer, `"image":"`+image+`"`)
	}
}

// refuses checks that Stile refuses an object, and that the API server does not for want of an answer.
func (c cluster) refuses(object, why string) {
	c.Helper()
	answer := c.try(object)
	assert.Contains(c, answer, "denied the request")
	assert.Contains(c, answer, why)
}
