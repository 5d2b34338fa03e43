package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Requirement is what a policy asks of the cluster. Policies that ask for the same
// share one, so 3,500 tenants cost the registration what one does.
type Requirement struct {
	Webhook engine.Webhook
	Queries []engine.Query
	// Scanned are the kinds that a scan judges by it.
	Scanned []engine.Trigger
	// Jobs have no names, so that more policies share them.
	Jobs []engine.Job
	// Only is set for a policy with match conditions, which asks for a webhook of its own.
	Only engine.PolicyID
	// Created is set with Only. The oldest policies have the first claim.
	Created    kube.Stamp
	Namespaced bool
	// Group is the policy's API group.
	Group string

	key   string
	users int
}

func requirementOf(policy *engine.Policy, created kube.Stamp) Requirement {
	requirement := Requirement{Webhook: policy.Webhook(), Queries: policy.Queries(), Namespaced: policy.ID().Namespace != "", Group: policy.ID().Group}
	background := policy.Background()
	requirement.Scanned, requirement.Jobs = background.Scanned, background.Jobs
	for i := range requirement.Jobs {
		requirement.Jobs[i].Name = ""
	}
	if requirement.Webhook.MatchConditions != nil {
		requirement.Only, requirement.Created = policy.ID(), kube.Stamp{Second: created.Second}
	}
	requirement.key = fmt.Sprintf("%#v", requirement)
	return requirement
}

// requirements has each distinct one, by its key.
type requirements map[string]*Requirement

func (r requirements) add(requirement Requirement) (shared *Requirement, isNew bool) {
	shared = cmp.Or(r[requirement.key], &requirement)
	r[requirement.key] = shared
	shared.users++
	return shared, shared.users == 1
}

func (r requirements) remove(requirement *Requirement) (wasLast bool) {
	requirement.users--
	if requirement.users == 0 {
		delete(r, requirement.key)
	}
	return requirement.users == 0
}

func (r requirements) list() []*Requirement {
	return slices.SortedFunc(maps.Values(r), byKey)
}

func byKey(a, b *Requirement) int { return strings.Compare(a.key, b.key) }
