package registration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func TestEveryWebhookHasTheSecret(t *testing.T) {
	p := planFor(t, "p", "CREATE", "Pod")
	p.prefix = "/secret-1"
	all := func() []webhook { return append(p.ownWebhooks(), p.resourceWebhooks(engine.RuleValidate, nil)...) }
	require.Len(t, all(), 3)
	for _, hook := range all() {
		assert.Regexp(t, `^/secret-1/(policyvalidate$|challenge$|validate/)`, hook.ClientConfig.Service.Path)
		assert.NotContains(t, hook.Name, "secret")
	}
	p.target.URL = "https://stile.example:9443/"
	for _, hook := range all() {
		assert.Regexp(t, `^https://stile.example:9443/secret-1/(policyvalidate$|challenge$|validate/)`, hook.ClientConfig.URL)
		assert.Nil(t, hook.ClientConfig.Service)
	}
}

func TestTheChallengeWebhookTakesOnlyStilesOwnLeases(t *testing.T) {
	hook := planFor(t, "p", "CREATE", "Pod").challengeWebhook()
	assert.Equal(t, []rule{{[]string{"CREATE"}, []string{"coordination.k8s.io"}, []string{"v1"}, []string{"leases"}, "Namespaced"}}, hook.Rules)
	assert.Equal(t, map[string]string{"kubernetes.io/metadata.name": "stile-system"}, hook.NamespaceSelector.MatchLabels)
	assert.Equal(t, map[string]string{"stile-policy.io/challenge": "stile"}, hook.ObjectSelector.MatchLabels)
	assert.Equal(t, "Ignore", hook.FailurePolicy)
	assert.Equal(t, "NoneOnDryRun", hook.SideEffects, "a challenge is a dry run")
}

func TestAConfigurationOfAnotherNamespaceIsNotOwned(t *testing.T) {
	target := Target{Namespace: "stile-system"}
	for namespace, want := range map[string]bool{"": true, "stile-system": true, "other": false} {
		assert.Equal(t, want, target.Owns(&kube.Meta{Labels: map[string]string{namespaceLabel: namespace}}), namespace)
	}
}
