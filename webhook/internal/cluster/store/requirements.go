package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Requirement is what a policy asks of the cluster. Policies that ask for the same
// share one, so 3,500 tenants cost the registration what one does.
type Requirement struct {
	Webhook    engine.Webhook
	Selections []engine.Selection
	Queries    []engine.Query
	// Scanned are the kinds that a scan judges by it.
	Scanned []engine.Trigger
	// Jobs have no names, so that more policies share them.
	Jobs []engine.Job
	// Only is set for a policy with match conditions, which asks for a webhook of its own.
	Only engine.PolicyID
	// Created is set with Only. The oldest policies have the first claim.
	Created kube.Stamp
	// Group is the policy's API group.
	Group string

	key string
	// bytes is about what it keeps.
	bytes int
	// placements has one for each namespace in which a policy has it, and one under "" for cluster policies.
	placements map[string]*Placement
}

// Placement is a requirement in one namespace, or in all. It lasts as long as some policy there has the requirement.
type Placement struct {
	*Requirement
	Namespace string

	users int
}

func requirementOf(policy *engine.Policy, created kube.Stamp) Requirement {
	requirement := Requirement{Webhook: policy.Webhook(), Selections: policy.Selections(), Queries: policy.Queries(), Group: policy.ID().Group}
	background := policy.Background()
	requirement.Scanned, requirement.Jobs = background.Scanned, background.Jobs
	for i := range requirement.Jobs {
		requirement.Jobs[i].Name = ""
	}
	if requirement.Webhook.MatchConditions != nil {
		requirement.Only, requirement.Created = policy.ID(), kube.Stamp{Second: created.Second}
	}
	text, _ := json.Marshal(requirement) // These types always encode.
	digest := sha256.Sum256(text)
	requirement.key, requirement.bytes = string(digest[:]), len(text)*3/2 // Its lists have room to spare.
	return requirement
}

// requirements has each distinct one, by its key.
type requirements map[string]*Requirement

// add gives a record its requirement, and reports whether its namespace had none like it.
func (r requirements) add(record *Record, requirement Requirement) (isNew bool) {
	requirement.placements = map[string]*Placement{}
	shared := cmp.Or(r[requirement.key], &requirement)
	r[requirement.key] = shared
	namespace := record.Key.Namespace
	placement := cmp.Or(shared.placements[namespace], &Placement{Requirement: shared, Namespace: namespace})
	shared.placements[namespace] = placement
	placement.users++
	record.Requirement, record.Placement = shared, placement
	return placement.users == 1
}

func (r requirements) remove(placement *Placement) (wasLast bool) {
	placement.users--
	if placement.users == 0 {
		delete(placement.placements, placement.Namespace)
	}
	if len(placement.placements) == 0 {
		delete(r, placement.key)
	}
	return placement.users == 0
}

func (r requirements) list() []*Requirement {
	return slices.SortedFunc(maps.Values(r), byKey)
}

func byKey(a, b *Requirement) int { return strings.Compare(a.key, b.key) }
