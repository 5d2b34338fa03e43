package cluster

import (
	"fmt"

	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/bench/internal/workload"
)

const (
	policiesPath        = "/apis/kyverno.io/v1/policies"
	clusterPoliciesPath = "/apis/kyverno.io/v1/clusterpolicies"
)

func tenantNamespace(i int) Object {
	name := workload.TenantNamespace(i)
	return Object{"/api/v1/namespaces", name, fmt.Appendf(nil,
		`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q,"labels":{"name":%[1]q,"tenancy":"tool"}}}`, name)}
}

// tenantPolicies returns count copies of the tenant policy. place gives the
// namespace and the name of each.
func (s *Suite) tenantPolicies(count int, place func(i int) (namespace, name string)) ([]Object, error) {
	policies := make([]Object, count)
	for i := range policies {
		namespace, name := place(i)
		text, err := s.Sources.TenantPolicy(namespace, name, i)
		if err != nil {
			return nil, err
		}
		if text, err = yaml.YAMLToJSON(text); err != nil {
			return nil, err
		}
		policies[i] = Object{"/apis/kyverno.io/v1/namespaces/" + namespace + "/policies", name, text}
	}
	return policies, nil
}

// podSpec is the part of a Pod's spec that shows whose policy mutated it.
type podSpec struct {
	SecurityContext struct{ RunAsUser, RunAsGroup, FSGroup int }
}

func (p podSpec) check(id int) error {
	if got := p.SecurityContext; got.RunAsUser != id || got.RunAsGroup != id || got.FSGroup != id {
		return fmt.Errorf("%w: it has %+v, and each should be %d", errWrong, got, id)
	}
	return nil
}
