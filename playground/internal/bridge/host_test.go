package bridge

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A test of the command line holds `stile apply` to the same files.
func TestLookUpsAgreeWithTheCommandLine(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile("../../../testdata/lookups/" + name)
		require.NoError(t, err)
		return string(text)
	}
	reply := evaluate(t, call{Policies: read("policies.yaml"), Resources: read("resources.yaml")})
	warningsOf(t, reply)
	got := map[string]string{}
	for _, r := range reply.Outcomes[0].Rules {
		got[r.Policy+"/"+r.Rule] = fmt.Sprint(r.Status, " ", r.Message, r.PatchedTarget)
		for _, object := range r.Generated {
			got[r.Policy+"/"+r.Rule] += object
		}
	}
	var want map[string]string
	require.NoError(t, json.Unmarshal([]byte(read("results.json")), &want))
	assert.Len(t, got, len(want))
	for rule, pattern := range want {
		assert.Regexp(t, pattern, got[rule], rule)
	}
}

func TestAnImageLookUpAsksForTheLargerBuild(t *testing.T) {
	reply := evaluate(t, call{Lookups: "- {type: image, image: web}"})
	require.Len(t, reply.Diagnostics, 1)
	assert.Equal(t, "imageRegistry", reply.Diagnostics[0].Feature)
}
