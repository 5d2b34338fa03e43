package policycheck

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func TestAMessageIsCutBetweenCharacters(t *testing.T) {
	assert.Equal(t, "a"+strings.Repeat("é", 511)+"…", clip.Message("a"+strings.Repeat("é", 512)))
}

func TestAdmissionLintsForFifteenFindingsAndHalfASecond(t *testing.T) {
	var fields strings.Builder
	for i := range 17 {
		fmt.Fprintf(&fields, `"f%d": 1, `, i)
	}
	a := Admitter{Catalog: func() *kube.Catalog { return nil }}
	policy := []byte(`{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "p"}, "spec": {"rules": [{"name": "r",
		"match": {"any": [{"resources": {"kinds": ["ConfigMap"]}}]}, "validate": {"pattern": {` + fields.String() + `"kind": "a"}}}]}}`)
	synctest.Test(t, func(t *testing.T) { // Its clock stands still, however slow the machine.
		warnings := a.lint(t.Context(), policy, new(Checked))
		require.Len(t, warnings, 16)
		assert.Regexp(t, `^stile lint shows \d+ more$`, warnings[15])

		a.Catalog = func() *kube.Catalog { time.Sleep(lintTimeout + time.Millisecond); return nil }
		assert.Equal(t, []string{"there was no time to lint all of this policy; run stile lint"}, a.lint(t.Context(), policy, new(Checked)))
	})
}
