package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/bench/internal/input/workload"
)

const (
	policiesPath        = "/apis/kyverno.io/v1/policies"
	clusterPoliciesPath = "/apis/kyverno.io/v1/clusterpolicies"
)

func policiesIn(namespace string) string {
	return "/apis/kyverno.io/v1/namespaces/" + namespace + "/policies"
}

func configMapsIn(namespace string) string { return "/api/v1/namespaces/" + namespace + "/configmaps" }

// configMap has a label, role, by which a rule matches it, and one key, text.
func configMap(namespace, name, role, text string) Object {
	return Object{configMapsIn(namespace), name, fmt.Appendf(nil, `{"metadata":{"name":%q,"labels":{"role":%q}},"data":{"text":%q}}`, name, role, text)}
}

func tenantNamespace(i int) Object { return namespaceNamed(workload.TenantNamespace(i)) }

func namespaceNamed(name string) Object {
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
		policies[i] = Object{policiesIn(namespace), name, text}
	}
	return policies, nil
}

// policyForEach gives each of count tenants a copy of the tenant policy.
func (s *Suite) policyForEach(count int, name string) ([]Object, error) {
	return s.tenantPolicies(count, func(i int) (string, string) { return workload.TenantNamespace(i), name })
}

// crowdPolicies are count copies of the tenant policy in the first tenant's namespace.
// Each overwrites the ids of the one before.
func (s *Suite) crowdPolicies(count int) ([]Object, error) {
	return s.tenantPolicies(count, func(i int) (string, string) {
		return workload.TenantNamespace(0), fmt.Sprintf("tenant-pod-policy-%05d", i)
	})
}

// createClusterPolicies returns once all are Ready.
func (c *Client) createClusterPolicies(ctx context.Context, from workload.Policies) error {
	return c.createFromFiles(ctx, clusterPoliciesPath, from)
}

// createFromFiles creates policies in a collection, and returns once all are Ready.
func (c *Client) createFromFiles(ctx context.Context, collection string, from workload.Policies) error {
	var policies []Object
	for _, file := range from.Files {
		text, err := yaml.YAMLToJSON(file.Content)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		policies = append(policies, Object{Collection: collection, JSON: text})
	}
	_, err := c.UntilReady(ctx, collection, len(policies), func(ctx context.Context) error { return c.CreateAll(ctx, policies) })
	return err
}

func (s *Suite) job(namespace string, i int) (Object, error) {
	text, err := s.Sources.Job(namespace, i)
	var job map[string]json.RawMessage
	if err == nil {
		err = json.Unmarshal(text, &job)
	}
	if err != nil {
		return Object{}, err
	}
	name := fmt.Sprintf("build-%d", i)
	job["metadata"] = fmt.Appendf(nil, `{"name":%q}`, name)
	text, err = json.Marshal(job)
	return Object{"/apis/batch/v1/namespaces/" + namespace + "/jobs", name, text}, err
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

// createMutated creates a controller of Pods, and checks that its template was given an id.
func (c *Client) createMutated(ctx context.Context, controller Object, id int) error {
	var created struct {
		Spec struct{ Template struct{ Spec podSpec } }
	}
	if err := c.Do(ctx, http.MethodPost, controller.Collection, controller.JSON, &created); err != nil {
		return err
	}
	if err := created.Spec.Template.Spec.check(id); err != nil {
		return fmt.Errorf("an object of %s was %w", controller.Collection, err)
	}
	return nil
}
