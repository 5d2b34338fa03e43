package migrate

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func TestLookups(t *testing.T) {
	for spec, want := range map[string]string{
		`{"apiCall": {"urlPath": "/api/v1/namespaces/{{ a.\"b/c\" }}/secrets/{{ n }}"}}`:     "[{ secrets [get]}] false",
		`{"apiCall": {"urlPath": "/api/v1/namespaces/shop"}}`:                                "[{ namespaces [get]}] false",
		`{"apiCall": {"urlPath": "/apis/apps/v1/deployments?limit=1"}}`:                      "[{apps deployments [list]}] false",
		`{"apiCall": {"urlPath": "/apis/apps/v1/namespaces/a/deployments/b/scale"}}`:         "[{apps deployments/scale [get]}] false",
		`{"apiCall": {"urlPath": "/apis/a.io/v1/reviews", "method": "POST"}}`:                "[{a.io reviews [create]}] false",
		`{"apiCall": {"urlPath": "/version"}}`:                                               "[] false",
		`{"apiCall": {"urlPath": "/apis/{{ version }}/{{ kind }}"}}`:                         "[] true",
		`{"apiCall": {"urlPath": "/api/v1/{{ kind }}"}}`:                                     "[] true",
		`{"kubernetesResource": {"group": "a.io", "resource": "kilns"}}`:                     "[{a.io kilns [list watch]}] false",
		`{"variables": [{"expression": "resource.List('apps/v1', \"deployments\", 'a')"}]}`:  "[{apps deployments [list]}] false",
		`{"variables": [{"expression": "resource.Get('v1', 'config' + 'maps', 'a', 'b')"}]}`: "[] true",
	} {
		found := lookupsOf([]byte(`{"spec": `+spec+`}`), new(kube.Catalog))
		assert.Equal(t, want, fmt.Sprint(found.needs, found.isOpen), spec)
	}
}
