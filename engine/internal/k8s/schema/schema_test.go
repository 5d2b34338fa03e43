package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

func TestOnlyBuiltInKindsAreKnown(t *testing.T) {
	for _, c := range []struct {
		apiVersion, kind string
		want             Type
	}{
		{"v1", "Pod", "core.v1.Pod"},
		{"apps/v1", "Deployment", "apps.v1.Deployment"},
		{"rbac.authorization.k8s.io/v1", "Role", "rbac.v1.Role"},
		{"apps/v9", "Deployment", Unknown},
		{"apps.example.com/v1", "Deployment", Unknown},
		{"apps.notk8s.io/v1", "Deployment", Unknown},
	} {
		assert.Equal(t, c.want, Of(admission.KindOf(c.apiVersion, c.kind)), c.apiVersion)
	}
}

func TestEveryListedKindIsFoundByItsName(t *testing.T) {
	require.Contains(t, Kinds(), admission.KindOf("networking.k8s.io/v1", "Ingress"))
	for _, kind := range Kinds() {
		assert.Contains(t, Named(kind.Kind), Of(kind))
		assert.Equal(t, kind.Kind, Of(kind).Name())
		assert.Contains(t, Of(kind).Fields(), "metadata")
	}
	assert.Empty(t, Named("PodSpec"))
}

func TestFieldsOfAPodSpec(t *testing.T) {
	const spec Type = "core.v1.PodSpec"
	for _, c := range []struct {
		field  string
		kind   value.Kind
		atomic bool
		keys   []string
	}{
		{field: "hostname", kind: value.String},
		{field: "priority", kind: value.Number},
		{field: "hostPID", kind: value.Bool},
		{field: "securityContext", kind: value.Object},
		{field: "nodeSelector", kind: value.Object, atomic: true},
		{field: "tolerations", kind: value.Array, atomic: true},
		{field: "containers", kind: value.Array, keys: []string{"name"}},
	} {
		field, ok := spec.Field(c.field)
		require.True(t, ok, c.field)
		_, keys := field.Items()
		assert.Equal(t, c.kind, field.Kind(), c.field)
		assert.Equal(t, c.atomic, field.IsAtomic(), c.field)
		assert.ElementsMatch(t, c.keys, keys, c.field)
	}
}

func TestOnlyAStructRefusesAField(t *testing.T) {
	for parent, want := range map[Type]bool{Metadata: false, "{}s": true, Unknown: true} {
		_, ok := parent.Field("colour")
		assert.Equal(t, want, ok, parent)
	}
}
