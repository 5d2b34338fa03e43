package why

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// keptFrom says why the API server would not call a webhook, or is "" if it would.
func (a *admission) keptFrom(ctx context.Context, hook webhook, review *engine.Request) string {
	scope, namespace := &a.installation.settings.Scope, a.namespace()
	isSelected := func(o []byte) bool { return o != nil && scope.ObjectSelector.Selects(labelsOf(o)) }
	switch {
	case a.resource.ID.Group() == kube.ValidatingWebhooks.Group:
		return "the API server shows no webhook the kinds that configure admission"
	case namespace == a.installation.namespace:
		return "the webhooks leave out Stile's own namespace"
	case slices.Contains(scope.FilteredNamespaces, namespace):
		return "the settings' resourceFilters cover it"
	case namespace != "" && !a.selectsNamespace(ctx, scope.NamespaceSelector):
		return "the webhooks' namespaceSelector leaves out " + namespace
	case !isSelected(a.current) && !isSelected(a.old):
		return "the webhooks' objectSelector leaves it out"
	case hook.route.ClusterConditions || hook.route.NamespaceConditions: // A policy's conditions replace the settings'.
	case !a.meets(ctx, scope.MatchConditions, review):
		return "the settings' matchConditions leave it out"
	}
	return ""
}

func (a *admission) selectsNamespace(ctx context.Context, selector kube.LabelSelector) bool {
	needsMore := func(r kube.Requirement) bool { return r.Key != objects.NameLabel }
	if len(selector.MatchLabels) == 0 && !slices.ContainsFunc(selector.MatchExpressions, needsMore) {
		return selector.Selects(objects.WithNameLabel(a.namespace(), nil))
	}
	if a.resource.ID.IsNamespace() && a.current != nil {
		return selector.Selects(labelsOf(a.current))
	}
	var labels map[string]string
	data, err := a.host.Lookup(ctx, engine.Query{Type: engine.QueryNamespaceLabels, Namespace: a.namespace()})
	if err == nil {
		err = json.Unmarshal(data.JSON(), &labels)
	}
	if err != nil {
		a.note("The labels of %s could not be read, so the webhooks are taken to select it: %v", a.namespace(), err)
	}
	return err != nil || selector.Selects(labels)
}

// meets has the engine evaluate the conditions, as those of a policy that has a result for any request.
func (a *admission) meets(ctx context.Context, conditions []kube.Condition, review *engine.Request) bool {
	if len(conditions) == 0 {
		return true
	}
	policy, problems := compileStored(fmt.Appendf(nil, `{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "settings"},
		"spec": {"background": false, "webhookConfiguration": {"matchConditions": %s}, "rules": [{"name": "any", "validate": {"deny": {}},
		"match": {"any": [{"resources": {"kinds": ["*"], "operations": [%q]}}]}}]}}`, encode(conditions), a.operation))
	if problems.Err() != nil {
		a.note("The settings' matchConditions do not compile, and are left out: %v", problems.Err())
		return true
	}
	var verdict engine.Result
	engine.NewSet(policy).Validate(ctx, review, engine.Options{Host: a.host, Route: engine.Route{ClusterConditions: true}}, &verdict)
	rules := verdict.Rules()
	if len(rules) > 0 && rules[0].Status == engine.StatusError {
		a.unjudged[engine.PolicyID{}] = fmt.Errorf("the settings' matchConditions give an error, for which a webhook that fails closed denies: %s", rules[0].PublicMessage())
	}
	return len(rules) > 0
}

func compileStored(text []byte) (*engine.Policy, engine.Diagnostics) {
	docs, problems := engine.ParseFile("", text)
	if len(docs) == 0 {
		return nil, problems
	}
	return engine.CompileStored(docs[0])
}
