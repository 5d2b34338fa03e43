package workload

import (
	"fmt"
	"slices"
)

// Phase is the admission phase that a workload runs. Its value is the path of
// the webhook that serves it.
type Phase string

// The phases.
const (
	Validate Phase = "/validate"
	Mutate   Phase = "/mutate"
)

// At returns the phase's URL at a server. An API server sends its timeout, and Stile pays to honour it.
func (p Phase) At(server string) string { return server + string(p) + "?timeout=10s" }

// Workload is a set of policies and the reviews to rotate through.
type Workload struct {
	Policies Policies
	Reviews  []Review
	Phase    Phase
	// Want is the decision that every review must get.
	Want Decision
	// MinPasses is the least number of rules that must pass on each review. It
	// tells a request that was judged and allowed from one that nothing matched.
	MinPasses int
	// NamespaceLabels has a JSON object for each namespace whose labels a policy may look up.
	NamespaceLabels map[string]string
	// SignedImage is the image, by digest, whose signature a policy may ask about in process.
	SignedImage string
}

// rotation is the number of different reviews in a workload.
const rotation = 64

func reviews(count int, nth func(i int) (change, error)) ([]Review, error) {
	all := make([]Review, count)
	for i := range all {
		c, err := nth(i)
		if err != nil {
			return nil, err
		}
		all[i] = c.review()
	}
	return all, nil
}

func (s *Sources) podReviews(size PodSize, edit podEdit) ([]Review, error) {
	return reviews(rotation, func(i int) (change, error) { return s.podChange(size, TenantNamespace(i), i, edit) })
}

// PSS is the Pod Security policies, set to Enforce, on Pods that they allow or
// on Pods that they deny.
func (s *Sources) PSS(size PodSize, want Decision) (Workload, error) {
	policies, err := s.podSecurity()
	if err != nil {
		return Workload{}, err
	}
	w := Workload{Policies: policies, Phase: Validate, Want: want}
	switch want {
	case Allowed:
		w.MinPasses = len(policies.Files)
		w.Reviews, err = s.podReviews(size, unchanged)
	case Denied:
		w.MinPasses = len(policies.Files) / 2
		w.Reviews, err = s.podReviews(size, breakPodSecurity)
	default:
		err = fmt.Errorf("the Pod Security policies leave no Pod %s", want)
	}
	return w, err
}

// Pods is [Sources.PSS] on Pods that it allows or denies. PSS mutates nothing,
// so a mutated Pod is a tenant's.
func (s *Sources) Pods(size PodSize, want Decision) (Workload, error) {
	if want == Mutated {
		return s.Tenants(1, Namespaced, Mutate, size)
	}
	return s.PSS(size, want)
}

// Tenants is one policy for each of count namespaces, on Pods from namespaces
// spread evenly from the last to the first. In the mutate phase each Pod is
// mutated; in the validate phase it already has its tenant's ids.
func (s *Sources) Tenants(count int, scope Scope, phase Phase, size PodSize) (Workload, error) {
	policies, err := s.tenantPolicies(scope, count, func(i int) (namespace, name string) {
		if scope == ClusterWide {
			return TenantNamespace(i), fmt.Sprintf("%s-%d", tenantPolicyName, i)
		}
		return TenantNamespace(i), tenantPolicyName
	})
	if err != nil {
		return Workload{}, err
	}
	w := Workload{Policies: policies, Phase: phase, Want: Mutated, MinPasses: 1}
	if phase == Validate {
		w.Want = Allowed
	}
	tenantOf := func(i int) int { return (count - 1) * (rotation - 1 - i) / (rotation - 1) }
	w.Reviews, err = reviews(rotation, func(i int) (change, error) {
		tenant := tenantOf(i)
		return s.podChange(size, TenantNamespace(tenant), i, func(pod *draft, _ int) {
			if phase == Validate {
				runAsTenant(pod, tenant)
			}
		})
	})
	for i := 0; phase == Mutate && i < len(w.Reviews); i++ {
		w.Reviews[i].InPatch = fmt.Sprint(firstTenantID + tenantOf(i))
	}
	return w, err
}

// Crowd is count tenant policies in one namespace, each of which changes the
// Deployment that the one before it left.
func (s *Sources) Crowd(count int) (Workload, error) {
	namespace := TenantNamespace(0)
	policies, err := s.tenantPolicies(Namespaced, count, func(i int) (string, string) {
		return namespace, fmt.Sprintf("%s-%05d", tenantPolicyName, i)
	})
	if err != nil {
		return Workload{}, err
	}
	all, err := reviews(8, func(i int) (change, error) { return s.controllerChange(deploymentKind, namespace, i) })
	return Workload{Policies: policies, Reviews: all, Phase: Mutate, Want: Mutated, MinPasses: count}, err
}

// JobChurn is 25 validate policies, 20 in Enforce and 5 in Audit, on Jobs that
// the enforced ones allow. It needs the corpus.
func (s *Sources) JobChurn() (Workload, error) {
	enforced, err := s.fromLibrary(enforce, "best-practices/disallow-helm-tiller", "best-practices/disallow-latest-tag")
	if err != nil {
		return Workload{}, err
	}
	audited, err := s.fromLibrary(audit, "best-practices/require-drop-cap-net-raw", "best-practices/require-labels",
		"best-practices/require-pod-requests-limits", "best-practices/require-probes", "best-practices/require-ro-rootfs")
	if err != nil {
		return Workload{}, err
	}
	policies, err := s.podSecurity()
	if err != nil {
		return Workload{}, err
	}
	passes := len(policies.Files) + len(enforced)
	policies = Policies{"../shared/corpus/library", slices.Concat(policies.Files, enforced, audited)}
	all, err := reviews(rotation, func(i int) (change, error) { return s.controllerChange(jobKind, "ci", i) })
	return Workload{Policies: policies, Reviews: all, Phase: Validate, Want: Allowed, MinPasses: passes}, err
}

const configMapPolicy = `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: label-config-maps
spec:
  rules:
  - name: has-app-name
    match:
      any:
      - resources:
          kinds: [ConfigMap]
    validate:
      failureAction: Enforce
      message: A ConfigMap names its application.
      pattern:
        metadata:
          labels:
            app.kubernetes.io/name: "?*"
`

// ConfigMapUpdate is an update to a ConfigMap with size bytes of data, under a
// policy that reads only its labels. A review holds the data twice.
func ConfigMapUpdate(size int) (Workload, error) {
	policies := Policies{"a label policy", []File{{"label-config-maps.yaml", []byte(configMapPolicy)}}}
	all, err := reviews(4, func(i int) (change, error) { return configMapChange(TenantNamespace(i), size, i) })
	return Workload{Policies: policies, Reviews: all, Phase: Validate, Want: Allowed, MinPasses: 1}, err
}
