package cel_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecretThatAnExpressionLooksUpIsNotPublic(t *testing.T) {
	const read = `"resource.Get('v1', 'secrets', 'bank', 'key').data.a"`
	text := policy("ValidatingPolicy", onPods+`validations: [{expression: "false", messageExpression: `+read+`}], auditAnnotations: [{key: seen, valueExpression: `+read+`}]`)
	result := apply(t, text, pod(""), answers{"/api/v1/namespaces/bank/secrets/key": `{"kind": "Secret", "data": {"a": "hunter2"}}`})
	require.Contains(t, result.Message(), "hunter2")
	rule := result.Rules()[0]
	assert.NotContains(t, fmt.Sprint(rule.PublicMessage(), rule.Properties), "hunter2")
}
