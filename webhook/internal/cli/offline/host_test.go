package offline_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// A test of the playground's bridge holds the page to the same files.
func TestLookUpsAgreeWithThePlayground(t *testing.T) {
	const folder = "../../../../testdata/lookups/"
	loader := offline.Loader{Source: offline.Disk{}}
	config := offline.Config{Policies: loader.Policies(folder + "policies.yaml")}
	set := loader.NewResourceSet()
	defer set.Close()
	set.AddFiles(offline.Disk{}.Open, folder+"resources.yaml")
	set.Complete(&config.Cluster)
	loader.FillGlobalEntries(t.Context(), &config.Cluster, set.Held())
	var resources []*offline.Resource
	require.NoError(t, set.Batches(t.Context(), func(batch []*offline.Resource) error {
		resources = append(resources, batch...)
		return nil
	}))
	require.NoError(t, loader.Diagnostics.Err())
	got := map[string]string{}
	for _, r := range offline.NewEvaluator(config).Evaluate(t.Context(), resources[0], "").Results {
		got[r.Policy.ID.String()+"/"+r.Rule] = fmt.Sprintf("%s %s%s%s", r.Status, r.Message, r.PatchedTarget, bytes.Join(r.Generated, nil))
	}
	text, err := os.ReadFile(folder + "results.json")
	require.NoError(t, err)
	var want map[string]string
	require.NoError(t, json.Unmarshal(text, &want))
	assert.Len(t, got, len(want))
	for rule, pattern := range want {
		assert.Regexp(t, pattern, got[rule], rule)
	}
}
