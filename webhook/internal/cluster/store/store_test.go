package store

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func newStore(client *kube.Client) *Store {
	return New(Config{
		Client: client, RequirementsChanged: func() {}, RecordChanged: func(engine.PolicyID) {},
		Replaced: func(engine.PolicyID, *engine.Policy, *engine.Policy) {}, Log: slog.New(slog.DiscardHandler),
	})
}

// write stores a generation of a policy that mutates and validates. Its resourceVersion is ten times that.
func write(s *Store, generation, observed int64, failurePolicy string) {
	const match = `"match": {"any": [{"resources": {"kinds": ["ConfigMap"]}}]}`
	s.upsert(&ClusterPolicies, &kube.Meta{Name: "p", UID: "u", Generation: generation, ResourceVersion: fmt.Sprint(10 * generation)},
		fmt.Appendf(nil, `{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "p"}, "spec": {"failurePolicy": %q, "rules": [
			{"name": "generation-%d", %s, "mutate": {"patchStrategicMerge": {"data": {"a": "b"}}}}, {"name": "check", %[3]s, "validate": {"deny": {}}}]},
			"status": {"conditions": [{"type": "Ready", "observedGeneration": %d}]}}`, failurePolicy, generation, match, observed))
}

func generationOn(s *Store, failurePolicy engine.FailurePolicy, seenMoves string) (name string) {
	for policy := range s.Current().OnRoute(engine.Options{FailurePolicy: failurePolicy}, seenMoves).All() {
		name = policy.Rules()[0].Name
	}
	return strings.TrimPrefix(name, "generation-")
}

func TestAMovingPolicyRunsAsItsWebhookWasRegistered(t *testing.T) {
	s := newStore(nil)
	clear(s.unsynced)
	write(s, 1, 1, "Fail")
	_, beforeAny := s.Registration()
	write(s, 2, 1, "Ignore")
	requirements, afterFirst := s.Registration()
	assert.Len(t, requirements, 2, "the webhook that it leaves stays registered")
	assert.Equal(t, "1", generationOn(s, engine.FailurePolicyFail, ""))
	assert.Equal(t, "2", generationOn(s, engine.FailurePolicyIgnore, ""))

	write(s, 3, 1, "Fail")
	_, afterSecond := s.Registration()
	for seenMoves, want := range map[string]string{beforeAny: "1", afterFirst: "2", afterSecond: "3"} {
		assert.Equal(t, want, generationOn(s, engine.FailurePolicyFail, seenMoves))
		assert.Equal(t, want, generationOn(s, engine.FailurePolicyIgnore, seenMoves))
	}

	write(s, 3, 3, "Fail")
	requirements, settled := s.Registration()
	assert.Nil(t, s.Current().OnRoute)
	assert.Len(t, requirements, 1)
	assert.Equal(t, afterSecond, settled, "a replica that has not seen the status must keep to the new version")
}

func TestEarlierVersionsHaveABound(t *testing.T) {
	s := newStore(nil)
	for generation := range int64(20) {
		write(s, generation+1, 1, []string{"Fail", "Ignore"}[generation%2])
	}
	requirements, _ := s.Registration()
	assert.Len(t, requirements, maxOldVersions+1)

	s.replace(ClusterPolicies.id(kube.Key{Name: "p"}), nil, nil)
	requirements, _ = s.Registration()
	assert.Empty(t, requirements)
}

func TestAForbiddenKindIsEmptyOnlyIfItIsNotInstalled(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/policies.kyverno.io") {
			fmt.Fprint(w, `{}`)
			return
		}
		http.Error(w, `{"kind": "Status", "code": 404}`, http.StatusNotFound)
	}))
	defer server.Close()

	s := newStore(clientOf(t, server))
	forbidden := &kube.StatusError{Code: http.StatusForbidden, Message: `policies is forbidden: User "stile" cannot list`}
	s.failed(t.Context(), &ClusterPolicies, forbidden)
	s.failed(t.Context(), &Policies, forbidden)
	assert.False(t, s.unsynced[&ClusterPolicies])
	assert.True(t, s.unsynced[&Policies])
	assert.Equal(t, 1, s.StaleKinds())
}

func clientOf(t *testing.T, server *httptest.Server) *kube.Client {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": "c",
		"clusters": [{"name": "c", "cluster": {"server": %q}}], "contexts": [{"name": "c", "context": {"cluster": "c"}}]}`, server.URL), 0o600))
	client, err := kube.Connect(kubeconfig, "")
	require.NoError(t, err)
	return client
}
