package registration

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func served(group, name, kind string, namespaced bool, subresources ...kube.Subresource) kube.Served {
	return kube.Served{
		Resource: kube.Resource{Group: group, Version: "v1", Name: name}, Kind: kind, Namespaced: namespaced,
		Verbs: []string{"create", "update", "delete"}, Subresources: subresources,
	}
}

func newCatalog() *kube.Catalog {
	return &kube.Catalog{Served: []kube.Served{
		served("", "pods", "Pod", true,
			kube.Subresource{Name: "ephemeralcontainers", Kind: "Pod"}, kube.Subresource{Name: "status", Kind: "Pod"}, kube.Subresource{Name: "exec", Kind: "PodExecOptions"}),
		served("", "configmaps", "ConfigMap", true), served("", "secrets", "Secret", true),
		served("", "namespaces", "Namespace", false, kube.Subresource{Name: "status", Kind: "Namespace"}),
		served("", "nodes", "Node", false), served("", "events", "Event", true), served("coordination.k8s.io", "leases", "Lease", true),
		served("apps", "deployments", "Deployment", true, kube.Subresource{Name: "scale", Kind: "Scale", Group: "autoscaling", Version: "v1"}),
		served("batch", "cronjobs", "CronJob", true),
	}}
}

func compile(t *testing.T, text string) *engine.Policy {
	docs, diagnostics := engine.ParseFile("policy.yaml", []byte(strings.ReplaceAll(text, "\t", " ")))
	require.NoError(t, diagnostics.Err(), text)
	policy, diagnostics := engine.CompileStored(docs[0])
	require.NoError(t, diagnostics.Err(), text)
	return policy
}

// planOf shares requirements, as the store does.
func planOf(policies ...*engine.Policy) *plan {
	p := &plan{target: Target{Name: "stile", Namespace: "stile-system", Service: "stile", ServicePort: 443}, finder: newFinder(newCatalog())}
	shared := map[string]*store.Requirement{}
	for _, policy := range policies {
		requirement := store.Requirement{Webhook: policy.Webhook(), Selections: policy.Selections(), Jobs: policy.Background().Jobs, Group: policy.ID().Group}
		if requirement.Webhook.MatchConditions != nil {
			requirement.Only = policy.ID()
		}
		key := fmt.Sprintf("%#v", requirement)
		if shared[key] == nil {
			shared[key] = &requirement
		}
		p.placements = append(p.placements, &store.Placement{Requirement: shared[key], Namespace: policy.ID().Namespace})
	}
	return p
}

// classic is a kyverno.io policy with one rule. id is "name" or "namespace/name".
func classic(t *testing.T, id, spec, rule string) *engine.Policy {
	namespace, name := path.Split(id)
	kind := "ClusterPolicy"
	if namespace != "" {
		kind = "Policy"
	}
	return compile(t, fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: %s, metadata: {name: %s, namespace: %q}, spec: {background: false, %s rules: [{name: r, %s}]}}`,
		kind, name, strings.TrimSuffix(namespace, "/"), spec, rule))
}

func matching(resources string) string { return `match: {any: [{resources: {` + resources + `}}]}, ` }

const (
	enforces = `validate: {failureAction: Enforce, deny: {}}`
	audits   = `validate: {failureAction: Audit, deny: {}}`
	mutates  = `mutate: {patchStrategicMerge: {metadata: {annotations: {seen: "yes"}}}}`
)

// creation is a request to create an object of a kind in [newCatalog].
func creation(kind, namespace string, labels map[string]string) request {
	r := request{operation: "CREATE", namespace: namespace, name: "web", user: "ann"}
	for _, s := range newCatalog().Served {
		if s.Kind == kind {
			r.kind, r.resource = schema.GroupVersionKind{Group: s.Group, Version: "v1", Kind: kind}, schema.GroupVersionResource{Group: s.Group, Version: "v1", Resource: s.Name}
		}
	}
	metadata := map[string]any{"name": r.name}
	if labels != nil {
		metadata["labels"] = labels
	}
	r.object = map[string]any{"apiVersion": r.kind.GroupVersion().String(), "kind": kind, "metadata": metadata}
	return r
}
