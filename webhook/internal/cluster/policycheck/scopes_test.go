package policycheck

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func TestAKindThatWasJustInstalledHasItsScopeChecked(t *testing.T) {
	reads := 0
	a := Admitter{RefreshCatalog: func(context.Context) (*kube.Catalog, error) {
		reads++
		return &kube.Catalog{Served: []kube.Served{{Resource: kube.Resource{Group: "x.io", Version: "v1"}, Kind: "Widget", Namespaced: true}}}, nil
	}}
	spec := `{"rules": [{"name": "checks"},
		{"name": "absent", "generate": {"apiVersion": "x.io/v1", "kind": "Gadget"}},
		{"name": "absent too", "generate": {"apiVersion": "x.io/v1", "kind": "Gizmo"}},
		{"name": "new", "generate": {"apiVersion": "x.io/v1", "kind": "Widget"}}]}`
	err := checkScopes([]byte(spec), false, a.freshFinder(t.Context(), new(kube.Catalog)))
	assert.EqualError(t, err, `rule "new": Widget is namespaced, so namespace is required`)
	assert.Equal(t, 1, reads)

	assert.NoError(t, checkScopes([]byte(`{"rules": [{"name": "checks"}]}`), false, a.freshFinder(t.Context(), new(kube.Catalog))))
	assert.Equal(t, 1, reads, "a policy that generates nothing reads nothing")
}
