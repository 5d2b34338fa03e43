package cel_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

// The figures are those of docs/reliability.md. A repeated expression is
// charged each time but compiled once, which keeps the test quick.
func TestTheSizeOfAPolicyIsAboutAsDocumented(t *testing.T) {
	withValues := func(count int) string {
		return `{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "p"}, "spec": {"rules": [{"name": "r",
			"match": {"resources": {"kinds": ["Pod"]}}, "validate": {"deny": {"conditions": [{"key": "a", "operator": "AnyIn",
			"value": [` + strings.Repeat(`"name-12345",`, count) + `"a"]}]}}}]}}`
	}
	withCEL := func(expression string) func(int) string {
		return func(count int) string {
			return policy("ValidatingPolicy", onPods+"validations: ["+strings.Repeat(`{expression: "`+expression+`"}, `, count)+"]")
		}
	}
	kilobyte := strings.Repeat(`object.spec.containers.all(c, c.image.startsWith('r.example/123/')) || `, 14) + "false"
	for name, c := range map[string]struct {
		fits   int
		policy func(count int) string
	}{
		"values":            {200_000, withValues},
		"short expressions": {2000, withCEL("object.spec.priority != 1234")},
		"kilobytes of CEL":  {100, withCEL(kilobyte)},
	} {
		_, diagnostics := engine.Load("policy.yaml", []byte(c.policy(c.fits)))
		assert.NoError(t, diagnostics.Err(), name)
		_, diagnostics = engine.Load("policy.yaml", []byte(c.policy(c.fits*3/2)))
		assert.ErrorContains(t, diagnostics.Err(), "the policy is too large", name)
	}
}
