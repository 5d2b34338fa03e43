package rbac

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func TestWhatIsLackingIsOneRuleForEachResource(t *testing.T) {
	verbs := []string{"list", "watch"}
	granted := &Granted{Rules: []Rule{
		{Groups: []string{"*"}, Resources: []string{"namespaces"}, Verbs: []string{"*"}},
		{Groups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get"}},
		{Groups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"create"}, Names: []string{"one"}},
	}}
	check := Check{Catalog: &kube.Catalog{Served: []kube.Served{{Resource: kube.Namespaces, Kind: "Namespace", Verbs: verbs}, {Resource: kube.Secrets, Kind: "Secret", Verbs: verbs}}}, Own: granted, Cleanup: new(Granted)}
	namespaces := []engine.Trigger{{Operation: engine.Create, Group: "*", Version: "*", Kind: "Namespace"}}
	job := engine.Job{Rule: engine.Rule{Type: engine.RuleGenerate}, Triggers: namespaces, Writes: []engine.Trigger{{Version: "v1", Kind: "Secret"}}, Synchronize: true}
	missing := check.Of([]engine.Job{job}, namespaces)
	assert.Contains(t, missing.Advice(), `the rules [{apiGroups: [""], resources: [secrets], verbs: [create, update, delete, list, watch]}]`)

	missing = check.Of([]engine.Job{{Rule: engine.Rule{Type: engine.RuleCleanup}, Triggers: namespaces}}, nil)
	assert.Contains(t, missing.Advice(), `aggregate-to-stile-cleanup: "true" the rules [{apiGroups: [""], resources: [namespaces], verbs: [list, delete]}]`)
	assert.Zero(t, check.Of(nil, namespaces))
}

func TestAKindThatIsGeneratedAndNotInstalledIsMissing(t *testing.T) {
	check := Check{Catalog: &kube.Catalog{Served: []kube.Served{{Resource: kube.Secrets, Kind: "Secret"}}}, Own: new(Granted)}
	writes := []engine.Trigger{{Version: "v1", Kind: "Secret"}, {Group: "x.io", Version: "v1", Kind: "Widget"}}
	assert.Equal(t, []string{"Widget"}, check.Of([]engine.Job{{Rule: engine.Rule{Type: engine.RuleGenerate}, Writes: writes}}, nil).Kinds)
	assert.Empty(t, check.Of([]engine.Job{{Rule: engine.Rule{Type: engine.RuleMutateExisting}, Writes: writes}}, nil).Kinds)
}
