package commands

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMigrateRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("values.yaml", []byte("a: b\nc: [\n"), 0o600))
	for line, want := range map[string]string{
		"migrate": "run 'stile migrate check'",
		"migrate --resource policies.kyverno.io --kubeconfig k":         `"migrate" of kyverno is not supported`,
		"migrate check --resource policies.kyverno.io":                  "unknown flag: --resource",
		"migrate check --decision-log a":                                "go together",
		"migrate check --decision-log - --audit-log -":                  errOneStdin.Error(),
		"migrate check --decision-log absent --audit-log b":             "absent",
		"migrate check --policy-groups other.io":                        "--policy-groups takes",
		"migrate check --output-format yaml":                            "--output-format must be",
		"migrate check --values values.yaml":                            "values.yaml: ",
		"migrate check --values values.yaml --write-values values.yaml": "not an input",
	} {
		run := runLine(t, line, "")
		assert.Equal(t, 1, run.status, line)
		assert.Contains(t, run.stderr, want, line)
	}
}
