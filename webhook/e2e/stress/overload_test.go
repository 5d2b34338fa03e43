//go:build e2e && linux

package stress

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/testenv/controlplane"
	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

// An API server cannot outrun Stile on ordinary policies, so this one takes tens of milliseconds.
const costlyPolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: costly}
spec:
  validationFailureAction: Enforce
  rules:
  - name: count
    match: {any: [{resources: {kinds: [ConfigMap]}}]}
    validate:
      cel:
        expressions:
        - expression: lists.range(500).all(a, lists.range(500).all(b, a + b >= 0))
        - {expression: "!object.metadata.name.startsWith('bad')", message: a bad name}
`

const registration = `{"metadata":{"name":"stile"},"webhooks":[{"name":"fail.stile.example","failurePolicy":"Fail","timeoutSeconds":4,
	"clientConfig":{"url":"%s/validate/fail","caBundle":"%s"},"admissionReviewVersions":["v1"],"sideEffects":"None",
	"objectSelector":{"matchLabels":{"judged":"true"}},
	"rules":[{"operations":["CREATE"],"apiGroups":[""],"apiVersions":["v1"],"resources":["configmaps"]}]}]}`

func TestOverloadFollowsTheFailurePolicyAndPasses(t *testing.T) {
	plane, err := controlplane.Start(root, t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, plane.Stop()) })
	file := filepath.Join(t.TempDir(), "costly.yaml")
	write(t, file, []byte(costlyPolicy))
	t.Setenv("GOMAXPROCS", "1") // So that one client measures its capacity.
	s, client := serve(t, file, tenantPolicies(t)), reviews.NewClient(plane.CA)
	client.Transport.(*http.Transport).ForceAttemptHTTP2 = true

	post := func(path, object string) (status int, answer string) {
		request, err := http.NewRequest(http.MethodPost, plane.URL+path, strings.NewReader(object))
		if !assert.NoError(t, err) {
			return 0, ""
		}
		request.Header.Set("Authorization", "Bearer "+plane.Token)
		reply, err := client.Do(request)
		if err != nil {
			return 0, err.Error()
		}
		defer func() { _ = reply.Body.Close() }()
		body, _ := io.ReadAll(reply.Body) // A part of it fails the checks.
		return reply.StatusCode, string(body)
	}
	create := func(name string) (int, string) {
		return post("/api/v1/namespaces/default/configmaps?dryRun=All", fmt.Sprintf(`{"metadata":{"name":%q,"labels":{"judged":"true"}}}`, name))
	}
	decidesRightly := func() bool {
		status, _ := create("good")
		_, denial := create("bad")
		return status == http.StatusCreated && strings.Contains(denial, "a bad name")
	}
	status, answer := post("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
		fmt.Sprintf(registration, s.URL, base64.StdEncoding.EncodeToString(s.CA)))
	require.Equal(t, http.StatusCreated, status, answer)
	require.Eventually(t, decidesRightly, time.Minute, 100*time.Millisecond)

	cost, calm := time.Hour, s.goroutines()
	for range 10 {
		start := time.Now()
		got, err := reviews.Post(s.Client, s.URL+"/validate", configMap("default", "good", `"data":{}`))
		require.True(t, err == nil && got.Allowed, "%v %v", err, got)
		cost = min(cost, time.Since(start))
	}

	const overload = 6 * time.Second
	var callers sync.WaitGroup
	var decided, failed atomic.Int64
	for i, start := 0, time.Now(); time.Duration(i)*cost/10 < overload; i++ {
		time.Sleep(time.Until(start.Add(time.Duration(i) * cost / 10)))
		callers.Go(func() {
			name := []string{"good", "bad"}[i%2]
			switch status, answer := create(name); {
			case status == http.StatusCreated || strings.Contains(answer, "a bad name"):
				decided.Add(1)
				assert.Equal(t, name == "good", status == http.StatusCreated, answer)
			default:
				failed.Add(1)
				assert.Regexp(t, "failed calling webhook|evaluation stopped", answer)
			}
		})
	}
	callers.Wait()
	t.Logf("at ten times a capacity of %.0f a second, %d were decided and %d followed the failure policy", 1/cost.Seconds(), decided.Load(), failed.Load())
	assert.Positive(t, failed.Load(), "it was not overloaded")
	assert.Positive(t, decided.Load())

	require.Eventually(t, decidesRightly, time.Minute, 100*time.Millisecond)
	const idleConnections = 25 // The API server keeps so many.
	assert.Eventually(t, func() bool { return s.goroutines() <= calm+idleConnections+5 }, time.Minute, 100*time.Millisecond)
	s.requireInsideTheChartsLimit()
}
