package policycheck

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWordsThatScriptsMatch(t *testing.T) {
	compile := func(who, key, operator string) Checked {
		return Compile(fmt.Appendf(nil, `{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "p"},
			"spec": {"rules": [{"name": "r", "match": {"any": [{%s "resources": {"kinds": ["Pod"]}}]},
			"validate": {"deny": {"conditions": {"all": [{"key": %q, "operator": %q, "value": ["a"]}]}}}}]}}`, who, key, operator))
	}
	assert.Equal(t, []string{"Operator In has been deprecated and will be removed soon. (write AllIn or AnyIn) at spec.rules[0].validate.deny.conditions.all[0].operator"},
		compile("", "a", "In").Warnings)
	for want, checked := range map[string]Checked{
		"spec.rules[0].match.any[0].clusterRoles: invalid variable used": compile(`"clusterRoles": ["a"],`, "a", "AnyIn"),
		"entered value of `operator` is invalid":                         compile("", "a", "Like"),
		"variable {{request.userInfo.groups}} is not allowed":            compile("", "{{ request.userInfo.groups }}", "AnyIn"),
	} {
		require.Len(t, checked.Reasons(), 1)
		assert.Contains(t, checked.Reasons()[0], want)
	}
}
