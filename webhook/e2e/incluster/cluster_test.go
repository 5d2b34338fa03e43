//go:build e2e

package incluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/testenv/controlplane"
	"github.com/stile-policy/stile/webhook/internal/testenv/launch"
)

const (
	root     = "../../.."
	patience = time.Minute
	glance   = 25 * time.Millisecond
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "stile-e2e-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if binary, err = launch.Build(dir); err != nil {
		panic(err)
	}
	m.Run()
}

// cluster is a control plane with Stile's manifests, and an administrator's client.
type cluster struct {
	t         *testing.T
	dir       string
	plane     *controlplane.ControlPlane
	client    *kube.Client
	discovery *kube.Discovery
	// program is the build of Stile that new replicas run.
	program string
}

func newCluster(t *testing.T, env ...string) cluster { return newClusterWith(t, binary, env...) }

func newClusterWith(t *testing.T, program string, env ...string) cluster {
	c := cluster{t: t, dir: t.TempDir(), program: program}
	var err error
	c.plane, err = controlplane.Start(root, c.dir, env...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.plane.Stop()) })
	c.install()
	client, err := kube.Connect(c.kubeconfig(), "")
	require.NoError(t, err)
	c.client = client.WithRate(1000, 1000)
	c.discovery = kube.NewDiscovery(c.client)
	c.mustApply(`{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`)
	return c
}

// install applies the program's CRDs and manifests.
func (c cluster) install() {
	output, err := exec.Command(root+"/tools/scripts/install", c.dir, c.program).CombinedOutput()
	require.NoError(c.t, err, string(output))
}

func (c cluster) kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }

func (c cluster) run(name string, test func(c cluster, t *testing.T)) {
	c.t.Run(name, func(t *testing.T) {
		c.t = t
		test(c, t)
	})
}

// send applies one YAML document, and returns its path and what was stored.
func (c cluster) send(text, query string) (path string, stored []byte, err error) {
	docs, diagnostics := engine.ParseFile("test.yaml", []byte(strings.ReplaceAll(text, "\t", " ")))
	if err := diagnostics.Err(); err != nil {
		return "", nil, err
	}
	kinds, err := c.discovery.Find(c.t.Context(), docs[0].APIVersion(), docs[0].Kind())
	if err != nil {
		return "", nil, err
	}
	path = kinds[0].Path(docs[0].Namespace(), docs[0].Name())
	stored, err = c.client.Do(c.t.Context(), kube.Call{
		Method: http.MethodPatch, Path: path + "?fieldManager=test&force=true" + query, Body: docs[0].JSON(), ContentType: "application/apply-patch+yaml",
	})
	return path, stored, err
}

func (c cluster) mustApply(text string) (path string) {
	c.t.Helper()
	path, _, err := c.send(text, "")
	require.NoError(c.t, err)
	return path
}

// lend applies an object until the end of the test.
func (c cluster) lend(text string) (path string) {
	c.t.Helper()
	path = c.mustApply(text)
	c.t.Cleanup(func() { c.delete(path) })
	return path
}

func (c cluster) delete(path string) { assert.NoError(c.t, c.client.Delete(background, path)) }

// try is a dry run. It returns the refusal, or "".
func (c cluster) try(text string) string {
	if _, _, err := c.send(text, "&dryRun=All"); err != nil {
		return err.Error()
	}
	return ""
}

// read returns an object as compact JSON, or the error's text.
func (c cluster) read(path string) string {
	answer, err := c.client.Do(c.t.Context(), kube.Call{Path: path})
	if err != nil {
		return err.Error()
	}
	return string(answer)
}

func (c cluster) version(path string) string {
	var object kube.Object
	require.NoError(c.t, json.Unmarshal([]byte(c.read(path)), &object))
	return object.Meta.ResourceVersion
}

// await waits until got has want in it or, if want is "", is empty.
func (c cluster) await(want string, got func() string) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(glance) {
		text := got()
		if text == want || want != "" && strings.Contains(text, want) {
			return
		}
		require.False(c.t, time.Now().After(deadline), "want %q, got %.2000s", want, text)
	}
}

func (c cluster) awaitIn(path, want string) {
	c.t.Helper()
	c.await(want, func() string { return c.read(path) })
}

func (c cluster) awaitAnswer(object, want string) {
	c.t.Helper()
	c.await(want, func() string { return c.try(object) })
}

// enforce lends a policy, and waits until it is Ready.
func (c cluster) enforce(text string) (path string) {
	c.t.Helper()
	path = c.lend(text)
	c.awaitIn(path, `"reason":"Succeeded"`)
	return path
}

// stile runs a command as the administrator, and returns its output and exit status.
func (c cluster) stile(args ...string) (string, int) {
	command := exec.Command(binary, append(args, "--kubeconfig", c.kubeconfig())...)
	output, _ := command.CombinedOutput()
	return string(output), command.ProcessState.ExitCode()
}

// policy has one Enforce rule. spec has any more of its fields, each with a comma after it.
func policy(name, spec, rule string) string {
	return fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s},
		spec: {validationFailureAction: Enforce, background: false, %s rules: [{name: r, %s}]}}`, name, spec, rule)
}

func forKind(kind string) string { return `match: {any: [{resources: {kinds: ["` + kind + `"]}}]}, ` }

const noBadNames = `validate: {message: bad name, pattern: {metadata: {name: "!bad*"}}}`

func configMap(namespace, name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}}`, namespace, name)
}

var good, bad = configMap("shop", "good"), configMap("shop", "bad")

var (
	validating = kube.ValidatingWebhooks.Path("", "stile-resource-validating-webhook-cfg")
	mutating   = kube.MutatingWebhooks.Path("", "stile-resource-mutating-webhook-cfg")
	ofPolicies = kube.ValidatingWebhooks.Path("", "stile-policy-validating-webhook-cfg")
)
