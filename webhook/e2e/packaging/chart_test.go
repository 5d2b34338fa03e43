//go:build e2e

package packaging

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestManifestsEqualHelmTemplate(t *testing.T) {
	s := newShell(t)
	for _, flags := range []string{
		"",
		"--values testdata/everything.yaml",
		// A client CA cannot go with callers.allow.
		`--values testdata/everything.yaml --set callers.allow=null --set callers.clientCAConfigMap=clients --set 'callers.clientNames={a,system:b}'`,
		"--set callers.clientCAConfigMap=clients --set 'callers.clientNames={a}'",
		`--set certManager.enabled=true --set certManager.issuerRef.name=mine --set 'exceptionNamespaces={a,b}' --set runAsUser=0` +
			` --set 'config.excludeGroups=a\,b' --set 'podLabels.a\.b/c=d' --set config.defaultRegistry=null`,
	} {
		s.run("helm lint --strict webhook/chart/stile " + flags)
		want := objects(t, s.run("helm template gate webhook/chart/stile --namespace guard --set createNamespace=true "+flags))
		require.Contains(t, want, "Deployment gate")
		assert.Equal(t, want, objects(t, s.run("stile manifests --name gate --namespace guard "+flags)), flags)
	}
}

func objects(t *testing.T, stream string) map[string]any {
	found := map[string]any{}
	for document := range strings.SplitSeq("\n"+stream, "\n---\n") {
		var object map[string]any
		require.NoError(t, yaml.UnmarshalStrict([]byte(document), &object), document)
		if metadata, ok := object["metadata"].(map[string]any); ok {
			found[fmt.Sprint(object["kind"], " ", metadata["name"])] = object
		}
	}
	return found
}
