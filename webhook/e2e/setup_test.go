//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/testenv/controlplane"
	"github.com/stile-policy/stile/webhook/internal/testenv/launch"
	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

const (
	root      = "../.."
	workloads = root + "/testdata/workloads/"
	// tenant has the tenant policy, and plain has only the cluster's.
	tenant = "tenant-0"
	plain  = "plain"
)

// startCluster returns an API server with Stile registered and enforcing.
func startCluster(t *testing.T) cluster {
	dir := t.TempDir()
	binary, err := launch.Build(dir)
	require.NoError(t, err)
	stile, err := launch.Serve(binary, dir, t.Output(), "--listen", "127.0.0.1:0",
		"--policies", podSecurityPolicies(t), workloads+"tenant-policy.yaml", "testdata/shapes.yaml")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, stile.Stop()) })

	plane, err := controlplane.Start(root, t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, plane.Stop()) })

	c := cluster{t, plane, reviews.NewClient(plane.CA)}
	for _, name := range []string{tenant, plain} {
		c.create("/api/v1/namespaces", object{"metadata": object{"name": name}}).stored()
	}
	c.register(stile, "mutating", "/mutate")
	c.register(stile, "validating", "/validate")
	c.awaitWebhooks()
	return c
}

// podSecurityPolicies returns a folder of Pod Security policies in Enforce: the
// public ones if the corpus is present, or else the project's own.
func podSecurityPolicies(t *testing.T) string {
	const corpus = root + "/../shared/corpus/library/pod-security"
	if _, err := os.Stat(corpus); err != nil {
		t.Log("../shared/corpus is absent: using testdata/pss in place of the public Pod Security policies")
		return root + "/testdata/pss"
	}
	dir, count := t.TempDir(), 0
	for _, level := range []string{"baseline", "restricted"} {
		entries, err := os.ReadDir(filepath.Join(corpus, level))
		require.NoError(t, err)
		for _, entry := range entries {
			if !entry.IsDir() {
				continue
			}
			name := entry.Name() + ".yaml"
			text, err := os.ReadFile(filepath.Join(corpus, level, entry.Name(), name))
			require.NoError(t, err)
			text = bytes.ReplaceAll(text, []byte("ailureAction: Audit"), []byte("ailureAction: Enforce"))
			require.Contains(t, string(text), "ailureAction: Enforce", name)
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
			count++
		}
	}
	require.Equal(t, 18, count)
	return dir
}

func (c cluster) register(stile *launch.Server, kind, path string) {
	var webhooks []object
	for _, failurePolicy := range []string{"Fail", "Ignore"} {
		suffix := strings.ToLower(failurePolicy)
		webhooks = append(webhooks, object{
			"name":                    fmt.Sprintf("%s.%s.stile.example", suffix, kind),
			"clientConfig":            object{"url": stile.URL + path + "/" + suffix, "caBundle": stile.CA},
			"failurePolicy":           failurePolicy,
			"admissionReviewVersions": []string{"v1"},
			"sideEffects":             "NoneOnDryRun",
			"namespaceSelector": object{"matchExpressions": []object{
				{"key": "kubernetes.io/metadata.name", "operator": "In", "values": []string{tenant, plain}},
			}},
			"rules": []object{{
				"operations": []string{"*"}, "apiGroups": []string{"", "apps", "batch"}, "apiVersions": []string{"v1"},
				"resources": []string{"*/*"}, "scope": "Namespaced",
			}},
		})
	}
	c.create("/apis/admissionregistration.k8s.io/v1/"+kind+"webhookconfigurations",
		object{"metadata": object{"name": "stile"}, "webhooks": webhooks}).stored()
}

// awaitWebhooks waits for the API server, which learns of each configuration through a watch.
func (c cluster) awaitWebhooks() {
	var mutated, denied reply
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		mutated = c.create(pods(tenant)+dryRun, c.goodPod("probe"))
		denied = c.create(pods(plain)+dryRun, privileged(c.goodPod("probe")))
		if bytes.Contains(mutated.body, []byte("fsGroup")) && denied.code != http.StatusCreated {
			return
		}
	}
	c.t.Fatalf("Stile is not mutating and denying.\nA tenant's Pod: %s\nA privileged Pod: %s", mutated.body, denied.body)
}
