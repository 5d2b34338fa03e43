package lint_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/lint"
)

func TestAdviceHasTheFindingsOfACheckForLessWork(t *testing.T) {
	content, err := os.ReadFile("../../testdata/workloads/tenant-policy.yaml")
	require.NoError(t, err)
	files := []lint.File{{Name: "policy.yaml", Content: content}}
	var checked, advised lint.Report
	checking := testing.AllocsPerRun(1, func() { checked, _ = lint.Check(t.Context(), files, nil) })
	advising := testing.AllocsPerRun(1, func() { advised, _ = lint.Advise(t.Context(), files, nil) })
	said := func(report lint.Report) (lines []string) {
		for _, f := range report.Findings {
			lines = append(lines, f.ID+f.Pointer+f.Message)
		}
		return lines
	}
	require.NotEmpty(t, checked.Findings)
	assert.Equal(t, said(checked), said(advised))
	assert.Less(t, advising, checking/3)
}
