package registration

import (
	"cmp"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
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
)

// ration notes which namespaces do not fit. Those with the oldest policies come first.
func (p *plan) ration() {
	p.crowded = map[string]bool{}
	own := slices.DeleteFunc(slices.Clone(p.placements), func(d *store.Placement) bool { return d.Only.Name == "" })
	slices.SortFunc(own, func(a, b *store.Placement) int {
		return cmp.Or(cmp.Compare(a.Created.Second, b.Created.Second), cmp.Compare(a.Only.Namespace, b.Only.Namespace))
	})
	var namespaces []string
	sizes := map[string]int{}
	for _, placement := range own {
		namespace := placement.Only.Namespace
		if sizes[namespace] == 0 && namespace != "" {
			namespaces = append(namespaces, namespace)
		}
		sizes[namespace] += p.sizeOfOwn(placement)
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

func (p *plan) sizeOfOwn(placement *store.Placement) int {
	alone := *p
	alone.placements = []*store.Placement{placement}
	return sizeOf(alone.resourceWebhooks(engine.RuleValidate, nil)) + sizeOf(alone.resourceWebhooks(engine.RuleMutate, nil))
}

// uncrowdedNamespaces are those whose policies have their own webhooks. They are few.
func (p *plan) uncrowdedNamespaces() (namespaces []string) {
	for _, placement := range p.placements {
		if namespace := placement.Only.Namespace; namespace != "" && !p.crowded[namespace] {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}
