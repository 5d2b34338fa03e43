package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Demand is what a policy asks of the cluster. Policies that ask for the same
// share one, so 3,500 tenants cost the registration what one does.
type Demand struct {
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

func demandOf(policy *engine.Policy, created kube.Stamp) Demand {
	demand := Demand{Webhook: policy.Webhook(), Queries: policy.Queries(), Namespaced: policy.ID().Namespace != "", Group: policy.ID().Group}
	background := policy.Background()
	demand.Scanned, demand.Jobs = background.Scanned, background.Jobs
	for i := range demand.Jobs {
		demand.Jobs[i].Name = ""
	}
	if demand.Webhook.MatchConditions != nil {
		demand.Only, demand.Created = policy.ID(), kube.Stamp{Second: created.Second}
	}
	demand.key = fmt.Sprintf("%#v", demand)
	return demand
}

type demands map[string]*Demand

func (d demands) add(demand Demand) (shared *Demand, isNew bool) {
	if shared = d[demand.key]; shared == nil {
		shared = &demand
		d[demand.key] = shared
	}
	shared.users++
	return shared, shared.users == 1
}

func (d demands) remove(demand *Demand) (wasLast bool) {
	if demand.users--; demand.users == 0 {
		delete(d, demand.key)
	}
	return demand.users == 0
}

func (d demands) list() []*Demand {
	return slices.SortedFunc(maps.Values(d), byKey)
}

func byKey(a, b *Demand) int { return strings.Compare(a.key, b.key) }
