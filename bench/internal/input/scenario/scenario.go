// Package scenario names the workloads that the Go benchmarks and the gate run,
// so that what is added here is measured by both.
package scenario

import (
	"fmt"

	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// Scenario is a workload that is built only if it is run. It is the same with
// and without the corpus, or else fails with [workload.ErrNoCorpus].
type Scenario struct {
	// Name is made of key=value parts, by which benchstat can group.
	Name  string
	Build func(*workload.Sources) (workload.Workload, error)
}

// Reviews are the policies and objects of everyday use.
func Reviews() []Scenario {
	var all []Scenario
	for _, size := range []workload.PodSize{workload.SmallPod, workload.TypicalPod, workload.LargePod} {
		for _, want := range []workload.Decision{workload.Allowed, workload.Denied} {
			all = append(all, corpusPSS(size, want), OwnPSS(size, want))
		}
		all = append(all, Scenario{
			fmt.Sprintf("policies=tenant/object=pod-%s/decision=mutated", size),
			func(s *workload.Sources) (workload.Workload, error) { return s.Pods(size, workload.Mutated) },
		})
	}
	return append(all,
		Scenario{"policies=pss-cel/object=pod-typical/decision=allowed", func(s *workload.Sources) (workload.Workload, error) { return s.PSSInCEL(workload.Allowed) }},
		Scenario{"policies=tenant-cel/object=pod-typical/decision=allowed", func(s *workload.Sources) (workload.Workload, error) { return s.TenantsInCEL(1) }},
		Scenario{"policies=job-churn/object=job/decision=allowed", (*workload.Sources).JobChurn},
		Scenario{"policies=library/object=pod-typical/decision=allowed", (*workload.Sources).Library},
		Scenario{"policies=library-cel/object=pod-typical/decision=allowed", (*workload.Sources).LibraryInCEL},
		Scenario{"policies=image/object=pod-typical/decision=allowed", func(s *workload.Sources) (workload.Workload, error) { return s.CachedImage(workload.VerifyImages) }},
		Scenario{"policies=image-cel/object=pod-typical/decision=allowed", func(s *workload.Sources) (workload.Workload, error) {
			return s.CachedImage(workload.ImageValidatingPolicy)
		}},
		Scenario{"policies=label/object=configmap-1MiB/decision=allowed", func(*workload.Sources) (workload.Workload, error) {
			return workload.ConfigMapUpdate(1 << 20)
		}})
}

func corpusPSS(size workload.PodSize, want workload.Decision) Scenario {
	return Scenario{
		fmt.Sprintf("policies=pss/object=pod-%s/decision=%s", size, want),
		func(s *workload.Sources) (workload.Workload, error) {
			if !s.HasCorpus() {
				return workload.Workload{}, workload.ErrNoCorpus
			}
			return s.PSS(size, want)
		},
	}
}

// OwnPSS is the repository's own Pod Security policies.
func OwnPSS(size workload.PodSize, want workload.Decision) Scenario {
	return Scenario{
		fmt.Sprintf("policies=own-pss/object=pod-%s/decision=%s", size, want),
		func(s *workload.Sources) (workload.Workload, error) { return s.WithoutCorpus().PSS(size, want) },
	}
}

// Tenant is one tenant's review among that many rules.
func Tenant(rules int, scope workload.Scope, phase workload.Phase) Scenario {
	return Scenario{
		fmt.Sprintf("scope=%s/phase=%s/rules=%d", scope, phase[1:], rules),
		func(s *workload.Sources) (workload.Workload, error) {
			return s.Tenants(rules/workload.RulesPerTenant, scope, phase, workload.TypicalPod)
		},
	}
}

// Tenants is [Tenant] in each scope and phase.
func Tenants(ruleCounts ...int) []Scenario {
	var all []Scenario
	for _, scope := range []workload.Scope{workload.Namespaced, workload.ClusterWide} {
		for _, phase := range []workload.Phase{workload.Mutate, workload.Validate} {
			for _, rules := range ruleCounts {
				all = append(all, Tenant(rules, scope, phase))
			}
		}
	}
	return all
}

// CrowdSizes are the numbers of policies at which the crowd is measured.
var CrowdSizes = []int{120, 1_200, 4_000}

// Crowds are Deployments that each of so many policies mutates.
func Crowds(sizes ...int) []Scenario {
	var all []Scenario
	for _, size := range sizes {
		all = append(all, Scenario{
			fmt.Sprintf("policies=%d", size),
			func(s *workload.Sources) (workload.Workload, error) { return s.Crowd(size) },
		})
	}
	return all
}

// Selectors are one team's review, for each kind of selector, among so many policies or exceptions.
func Selectors(counts ...int) []Scenario {
	var all []Scenario
	for _, by := range workload.AllSelectors {
		for _, count := range counts {
			all = append(all, Scenario{
				fmt.Sprintf("by=%s/count=%d", by, count),
				func(s *workload.Sources) (workload.Workload, error) { return s.Selectors(by, count) },
			})
		}
	}
	return all
}
