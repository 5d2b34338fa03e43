package install

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

type definition struct {
	Metadata struct {
		Name        string
		Annotations map[string]string
	}
	Spec map[string]any
}

func definitions(t *testing.T, stream []byte) map[string]definition {
	found := map[string]definition{}
	for document := range strings.SplitSeq(string(stream), "\n---\n") {
		var crd definition
		require.NoError(t, yaml.Unmarshal([]byte(document), &crd))
		found[crd.Metadata.Name] = crd
	}
	return found
}

// Clusters store objects under these. A new kind needs no change here; a changed one needs a new version.
func TestCRDsKeepFormatOne(t *testing.T) {
	fixture, err := os.ReadFile("testdata/crds-v1.yaml")
	require.NoError(t, err)
	stream, err := CRDs()
	require.NoError(t, err)
	current := definitions(t, stream)
	for name, want := range definitions(t, fixture) {
		assert.Equal(t, want, current[name], name)
	}
	for name, crd := range current {
		assert.NotEmpty(t, crd.Metadata.Annotations["stile-policy.io/crd-version"], name)
		assert.Equal(t, "keep", crd.Metadata.Annotations["helm.sh/resource-policy"], name)
	}
}
