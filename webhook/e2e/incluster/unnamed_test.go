//go:build e2e

package incluster

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func mutationOfAnUnnamedObjectIsReported(c cluster, t *testing.T) {
	c.mustApply(namespace("unnamed", "none"))
	c.enforce(policy("stamp", "", `match: {any: [{resources: {kinds: [ConfigMap], namespaces: [unnamed]}}]}, mutate: {patchStrategicMerge: {data: {stamp: here}}}`))
	var created kube.Object
	object := json.RawMessage(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "web-"}}`)
	require.NoError(t, c.client.Send(t.Context(), http.MethodPost, kube.ConfigMaps.Path("unnamed", ""), object, &created))
	c.awaitIn(kube.ConfigMaps.Path("unnamed", created.Meta.Name), `"stamp":"here"`)
	c.awaitIn("/apis/wgpolicyk8s.io/v1alpha2/namespaces/unnamed/policyreports/"+created.Meta.UID, `"policy":"stamp"`)
}
