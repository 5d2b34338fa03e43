package workload

import (
	"os"
	"path/filepath"
	"slices"
)

// These are the workloads' parts, for benchmarks that send them to an API server.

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

// Job returns a Job of the i-th Pod, in JSON.
func (s *Sources) Job(namespace string, i int) ([]byte, error) {
	c, err := s.controllerChange(jobKind, namespace, i)
	return c.object, err
}

// ChurnPolicies are the project's own 25 validate policies. The 20 in Enforce
// allow a [Sources.Job], and some of the 5 in Audit fail it.
func (s *Sources) ChurnPolicies() (Policies, error) {
	standards, err := s.WithoutCorpus().podSecurity()
	if err != nil {
		return Policies{}, err
	}
	more, err := s.OwnPolicies("churn")
	return Policies{"testdata/pss and " + more.Origin, slices.Concat(standards.Files, more.Files)}, err
}

// OwnPolicies reads a directory of testdata/workloads, in which every file is a policy.
func (s *Sources) OwnPolicies(dir string) (Policies, error) {
	policies := Policies{Origin: "testdata/workloads/" + dir}
	dir = filepath.Join(s.Root, policies.Origin)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Policies{}, err
	}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return Policies{}, err
		}
		policies.Files = append(policies.Files, File{entry.Name(), content})
	}
	return policies, nil
}
