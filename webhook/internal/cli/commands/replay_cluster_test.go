package commands

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReplaysLookupsShareItsDiscovery(t *testing.T) {
	var reads atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api":
			reads.Add(1)
			fmt.Fprint(w, `{"kind":"APIGroupDiscoveryList","items":[{"versions":[{"version":"v1","resources":[
				{"resource":"configmaps","responseKind":{"kind":"ConfigMap"},"scope":"Namespaced","verbs":["get","list"]}]}]}]}`)
		case "/apis":
			fmt.Fprint(w, `{"kind":"APIGroupDiscoveryList"}`)
		case "/api/v1/namespaces/shop/configmaps/limits":
			fmt.Fprint(w, configMapJSON("limits"))
		default:
			fmt.Fprint(w, `{"items":[`+configMapJSON("limits")+`]}`)
		}
	}))
	defer server.Close()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("kubeconfig", fmt.Appendf(nil, "current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: %q}}]", server.URL), 0o600))
	require.NoError(t, os.WriteFile("new.yaml", []byte(`
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {paramKind: {apiVersion: v1, kind: ConfigMap},
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
  validations: [{expression: "false", messageExpression: "'saw ' + params.metadata.name"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: p}, spec: {policyName: p, validationActions: [Deny],
  paramRef: {name: limits, namespace: shop, parameterNotFoundAction: Deny}}}`), 0o600))

	run := runLine(t, "replay --cluster --kubeconfig kubeconfig --after new.yaml -", configMapJSON("web"))
	assert.Contains(t, run.stdout, "saw limits", run.stderr)
	assert.EqualValues(t, 1, reads.Load())
}
