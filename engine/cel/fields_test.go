package cel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestRuleWarnsOfFieldsThatItsKindsLack(t *testing.T) {
	for _, c := range []struct{ kinds, expression, unknown string }{
		{"Pod", "!has(object.spec.hostNetwrok.deeper)", "hostNetwrok"},
		{"Service, Job", "oldObject.paused", "paused"},
		{"Service, Job", "object.spec.parallelism > 1 && object.metadata.labels.team == 'a'", ""},
		{"Pod, Widget", "object.colour == 'red'", ""},
		{"example.com/v1/Service", "object.colour == 'red'", ""},
		{"Pod/exec", "object.container == 'a'", ""},
	} {
		docs, _ := engine.ParseFile("p.yaml", fmt.Appendf(nil, `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p},
  spec: {background: false, rules: [{name: r, match: {resources: {kinds: [%s]}}, validate: {cel: {expressions: [{expression: %q}]}}}]}}`, c.kinds, c.expression))
		compiled, diagnostics := engine.Compile(docs[0])
		require.NotNil(t, compiled, diagnostics)
		var fields []string
		for _, d := range diagnostics {
			fields = append(fields, strings.Split(d.Message+"'", "'")[1])
		}
		assert.Equal(t, c.unknown, strings.Join(fields, " "), "%s: %v", c.expression, diagnostics)
	}
}
