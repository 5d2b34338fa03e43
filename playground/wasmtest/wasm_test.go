package wasmtest

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/playground/internal/bridge"
)

const policy = `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: team}
spec:
  rules:
  - name: team
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {failureAction: Enforce, pattern: {metadata: {labels: {team: "?*"}}}}
`

func TestArtifact(t *testing.T) {
	binary := Build(t, "..", "")

	t.Run("size", func(t *testing.T) {
		assert.LessOrEqual(t, GzippedSize(t, binary), 2_500_000)
	})

	t.Run("replies", func(t *testing.T) {
		wasm := Start(t, binary)
		assert.Contains(t, wasm.Call(t, make([]byte, bridge.MaxCallBytes+1)), "the call is larger than")
		assert.Contains(t, wasm.Call(t, nil), "the call is malformed")
		for want, call := range map[string]map[string]any{
			`"allowed":false`: {"call": "evaluate", "explain": true, "policies": policy, "resources": "{apiVersion: v1, kind: Pod, metadata: {name: a}}"},
			`"result":"3"`:    {"call": "search", "expression": "sum(a)", "document": "a: [1, 2]"},
			`"name":"sha256"`: {"call": "describe"},
		} {
			input, err := json.Marshal(call)
			require.NoError(t, err)
			reply := wasm.Call(t, input)
			assert.Contains(t, reply, want)
			assert.Equal(t, string(new(bridge.Bridge).Call(t.Context(), input)), reply)
		}
	})
}
