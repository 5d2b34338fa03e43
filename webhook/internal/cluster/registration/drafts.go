package registration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration/narrow"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
)

// A configuration is one object in etcd, and the API server goes through all its webhooks for
// every request. So past these, the webhooks that policies share are made wider and fewer.
const (
	sharedWebhooksBytes = 512 << 10
	maxSharedWebhooks   = 64
)

// resourceWebhooks makes the webhooks of each slot in use, as narrow as fits.
func (p *plan) resourceWebhooks(ruleType engine.RuleType, live []webhook) (webhooks []webhook) {
	var shared []*draft
	for _, d := range p.drafts(ruleType, live) {
		if d.only.Name != "" {
			webhooks = append(webhooks, p.webhooksOf(d, narrow.Details[0])...)
		} else {
			shared = append(shared, d)
		}
	}
	var sharedWebhooks []webhook
	for _, detail := range narrow.Details {
		sharedWebhooks = nil
		for _, d := range shared {
			sharedWebhooks = append(sharedWebhooks, p.webhooksOf(d, detail)...)
		}
		if fits(sharedWebhooks, detail) {
			break
		}
	}
	webhooks = append(webhooks, sharedWebhooks...)
	// A mutation that asks to see later changes must come before them.
	slices.SortFunc(webhooks, func(a, b webhook) int { return strings.Compare(sortKey(a), sortKey(b)) })
	return webhooks
}

// fits does not count the tenants' webhooks once those are down to a few for each timeout.
// Making them fewer still would take one tenant's timeout and failure policy to every namespace.
func fits(shared []webhook, detail narrow.Detail) bool {
	count := 0
	for _, hook := range shared {
		if isTenants := hook.Rules[0].Scope == onlyNamespaced; !isTenants || detail.Zones > 0 {
			count++
		}
	}
	return count <= maxSharedWebhooks && sizeOf(shared) <= sharedWebhooksBytes
}

func sizeOf(webhooks []webhook) int {
	text, _ := json.Marshal(webhooks) // These types always encode.
	return len(text)
}

func sortKey(hook webhook) string {
	prefix, rest, _ := strings.Cut(hook.Name, ".")
	return prefix + " " + hook.ReinvocationPolicy + " " + rest
}

// draft is a slot, and what its policies ask for.
type draft struct {
	slot
	first *store.Requirement
	input narrow.Input
	// unread are the endpoints that it keeps of groups whose API is down.
	unread []narrow.Endpoint
}

func (p *plan) drafts(ruleType engine.RuleType, live []webhook) (drafts []*draft) {
	bySlot := map[slot][]*store.Placement{}
	for _, placement := range p.placements {
		if p.invalid[placement.Requirement] == nil || !placement.Webhook.OnlyAudits {
			s := p.slotOf(ruleType, placement.Requirement)
			bySlot[s] = append(bySlot[s], placement)
		}
	}
	if marked := p.markedPlacements(); ruleType == engine.RuleMutate && marked != nil {
		bySlot[slot{ruleType: marking, ignores: true, reinvocation: "never"}] = marked
	}
	for s, placements := range bySlot {
		name := p.nameOf(s)
		own := slices.DeleteFunc(slices.Clone(live), func(hook webhook) bool { return hook.Name != name && !strings.HasPrefix(hook.Name, name+".") })
		d := &draft{slot: s, first: placements[0].Requirement, unread: unreadEndpoints(own, p.finder.catalog)}
		d.input = narrow.Input{
			Endpoints: func(trigger engine.Trigger) []narrow.Endpoint { return p.endpointsOf(trigger, d.unread) },
			Excluded:  p.finder.excluded, FilteredIn: p.scope.FilteredObjectsIn,
			IsMutation: ruleType == engine.RuleMutate, FailsOpen: s.ignores || p.failsOpen,
			HasObjectSelector: !p.scope.ObjectSelector.IsEmpty(),
		}
		d.input.Cluster, d.input.Tenants = claimsOf(placements, s.ruleType)
		drafts = append(drafts, d)
	}
	return drafts
}

// endpointsOf leaves out the kinds that the settings filter as a whole.
func (p *plan) endpointsOf(trigger engine.Trigger, unread []narrow.Endpoint) []narrow.Endpoint {
	result := p.finder.find(trigger)
	endpoints := slices.DeleteFunc(slices.Clone(result.endpoints), func(e narrow.Endpoint) bool {
		return slices.Contains(p.scope.FilteredKinds, result.kinds[e])
	})
	for _, e := range unread {
		if e.Operation == string(trigger.Operation) && kindmatch.Glob(trigger.Group, e.Group) {
			endpoints = append(endpoints, e)
		}
	}
	return endpoints
}

// claimsOf gives the cluster policies' claims, and those of each group of namespaces that have the same requirements.
func claimsOf(placements []*store.Placement, ruleType engine.RuleType) (cluster []narrow.Claim, tenants []narrow.Tenants) {
	byNamespace := map[string][]narrow.Claim{}
	for _, placement := range placements {
		for i := range placement.Selections {
			selection := &placement.Selections[i]
			// The rules that write objects hear of a request once it is past mutation.
			if (selection.Triggers[0].Type == engine.RuleMutate) == (ruleType == engine.RuleMutate) {
				claim := narrow.Claim{Selection: selection, TimeoutSeconds: cmp.Or(placement.Webhook.TimeoutSeconds, defaultTimeoutSeconds)}
				byNamespace[placement.Namespace] = append(byNamespace[placement.Namespace], claim)
			}
		}
	}
	cluster = byNamespace[""]
	delete(byNamespace, "")
	index := map[string]int{}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		var key []byte
		for _, claim := range byNamespace[namespace] {
			key = fmt.Appendf(key, "%p", claim.Selection)
		}
		i, isKnown := index[string(key)]
		if !isKnown {
			i = len(tenants)
			index[string(key)] = i
			tenants = append(tenants, narrow.Tenants{Claims: byNamespace[namespace]})
		}
		tenants[i].Namespaces = append(tenants[i].Namespaces, namespace)
	}
	return cluster, tenants
}
