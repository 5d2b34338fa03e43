package settings

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func isExempt(t *testing.T, s *Settings, kind, namespace, name string, user engine.UserInfo) bool {
	request, err := engine.NewRequest(engine.Attributes{
		Object: fmt.Appendf(nil, `{"apiVersion": "v1", "kind": %q, "metadata": {"namespace": %q, "name": %q}}`, kind, namespace, name), User: user,
	})
	require.NoError(t, err)
	var result engine.Result
	engine.NewSet().Validate(t.Context(), request, engine.Options{Exemptions: s.Exemptions}, &result)
	return result.Exempt()
}

var someone = engine.UserInfo{Username: "someone"}

func TestFilters(t *testing.T) {
	s, _, problems := parse(map[string]string{"resourceFilters": "[Node,*,*]\n[*/*, kube-*, *] [Pod,shop,web-*][Secret]"}, defaults)
	require.Empty(t, problems)
	for object, want := range map[[3]string]bool{
		{"Node", "", "n"}: true, {"Pod", "kube-public", "p"}: true, {"Namespace", "", "kube-public"}: true, {"Pod", "shop", "web-1"}: true,
		{"Pod", "shop", "db"}: false, {"Pod", "bank", "web-1"}: false, {"Deployment", "shop", "web-1"}: false, {"Secret", "shop", "s"}: false,
	} {
		assert.Equal(t, want, isExempt(t, s, object[0], object[1], object[2], someone), object)
	}
	assert.Equal(t, []string{"Node"}, s.Scope.FilteredKinds)
}

func TestUsers(t *testing.T) {
	s, _, problems := parse(map[string]string{"excludeUsernames": "robot-*, !robot-2, !node-2"}, defaults)
	require.Empty(t, problems)
	for name, want := range map[string]bool{"robot-1": true, "robot-2": false, "someone": false} {
		assert.Equal(t, want, isExempt(t, s, "Pod", "shop", "p", engine.UserInfo{Username: name}), name)
	}
	for name, want := range map[string]bool{"node-1": true, "node-2": false} {
		assert.Equal(t, want, isExempt(t, s, "Pod", "shop", "p", engine.UserInfo{Username: name, Groups: []string{"system:nodes"}}), name)
	}
}

func TestABrokenKeyKeepsItsLastGoodText(t *testing.T) {
	_, good, problems := parse(map[string]string{"defaultRegistry": "registry.example", "webhooks": `[{"objectSelector": {"matchLabels": {"a": "b"}}}]`}, defaults)
	require.Empty(t, problems)
	broken := map[string]string{
		"defaultRegistry": "a b", "enableDefaultRegistryMutation": "perhaps", "resourceFilters": "Pod,*,*", "matchConditions": "{", "colour": "red",
		"webhookLabels": `{"a": "b c"}`, "webhookAnnotations": `{"a b": "c"}`,
		"webhooks": `{"objectSelector": {"matchExpressions": [{"key": "a", "operator": "Near"}]}}`,
	}
	s, used, problems := parse(broken, good)
	assert.Len(t, problems, len(broken))
	assert.Equal(t, good["resourceFilters"], used["resourceFilters"])
	assert.Equal(t, engine.Options{DefaultRegistry: "registry.example"}, s.Options)
	assert.Equal(t, map[string]string{"a": "b"}, s.Scope.ObjectSelector.MatchLabels)
}
