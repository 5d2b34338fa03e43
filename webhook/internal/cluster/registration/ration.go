package registration

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// A policy with match conditions gets a webhook of its own, so that they hold
// even while Stile is down. But a configuration is one object in etcd, and must
// stay small enough to write. Policies that do not fit share a webhook, and Stile
// evaluates their conditions.
//
// A namespace goes there as a whole. The webhooks' selectors then settle where a
// policy runs, and no replica has to know what did not fit.
const (
	clusterWebhooksBytes   = 384 << 10
	namespaceWebhooksBytes = 64 << 10
	// tenantWebhooksBytes is for all namespaces together.
	tenantWebhooksBytes = 384 << 10
	maxCrowdedNames     = 200
)

// ration notes which namespaces do not fit. Those with the oldest policies come first.
func (p *plan) ration() {
	p.crowded = map[string]bool{}
	own := slices.DeleteFunc(slices.Clone(p.requirements), func(d *store.Requirement) bool { return d.Only.Name == "" })
	slices.SortFunc(own, func(a, b *store.Requirement) int {
		return cmp.Or(cmp.Compare(a.Created.Second, b.Created.Second), cmp.Compare(a.Only.Namespace, b.Only.Namespace))
	})
	var namespaces []string
	sizes := map[string]int{}
	for _, requirement := range own {
		namespace := requirement.Only.Namespace
		if sizes[namespace] == 0 && namespace != "" {
			namespaces = append(namespaces, namespace)
		}
		sizes[namespace] += p.sizeOfOwn(requirement)
	}
	if sizes[""] > clusterWebhooksBytes {
		p.crowded[""] = true
	}
	total := 0
	for _, namespace := range namespaces {
		if size := sizes[namespace]; size > namespaceWebhooksBytes || total+size > tenantWebhooksBytes {
			p.crowded[namespace] = true
		} else {
			total += size
		}
	}
}

func (p *plan) sizeOfOwn(requirement *store.Requirement) int {
	alone := *p
	alone.requirements = []*store.Requirement{requirement}
	text, _ := json.Marshal([][]webhook{alone.resourceWebhooks(engine.RuleValidate, nil), alone.resourceWebhooks(engine.RuleMutate, nil)}) // These types always encode.
	return len(text)
}

// crowdedNamespaces selects them by name. If they are too many, it selects all
// but the namespaces whose policies have their own webhooks, which are few.
func (p *plan) crowdedNamespaces() []kube.Requirement {
	crowded := slices.DeleteFunc(slices.Sorted(maps.Keys(p.crowded)), func(namespace string) bool { return namespace == "" })
	if len(crowded) <= maxCrowdedNames {
		return []kube.Requirement{{Key: namespaceNameLabel, Operator: "In", Values: crowded}}
	}
	served := map[string]bool{}
	for _, requirement := range p.requirements {
		if namespace := requirement.Only.Namespace; namespace != "" && !p.crowded[namespace] {
			served[namespace] = true
		}
	}
	if len(served) == 0 {
		return nil
	}
	return []kube.Requirement{{Key: namespaceNameLabel, Operator: "NotIn", Values: slices.Sorted(maps.Keys(served))}}
}
