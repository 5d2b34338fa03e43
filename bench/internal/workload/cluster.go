package workload

// These are the workloads' parts, for benchmarks that send them to an API server.

// TenantNamespace is the namespace of the i-th tenant.
func TenantNamespace(i int) string { return tenantNamespace(i) }

// TenantID is the user id that the i-th copy of the tenant policy gives a Pod.
func TenantID(i int) int { return firstTenantID + i }

// TenantPolicy returns the i-th copy of the tenant policy, as a Policy in YAML.
func (s *Sources) TenantPolicy(namespace, name string, i int) ([]byte, error) {
	file, err := s.tenantPolicyFile(Namespaced, namespace, name, TenantID(i))
	return file.Content, err
}

// Pod returns the i-th variant of the typical Pod, in JSON.
func (s *Sources) Pod(namespace string, i int) ([]byte, error) {
	pod, _ := s.newPod(TypicalPod, namespace, i)
	return pod.text, pod.err
}

// Deployment returns a Deployment of the i-th Pod, in JSON.
func (s *Sources) Deployment(namespace string, i int) ([]byte, error) {
	c, err := s.controllerChange(deploymentKind, namespace, i)
	return c.object, err
}
