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
	// leastWebhookBytes is charged even to a policy that comes to no webhook.
	leastWebhookBytes = 256
)

// ration notes which namespaces do not fit. Those with the oldest policies come first.
func (p *plan) ration() {
	p.crowded = map[string]bool{}
	own := slices.DeleteFunc(slices.Clone(p.placements), func(d *store.Placement) bool { return d.Only.Name == "" })
	slices.SortFunc(own, func(a, b *store.Placement) int {
		return cmp.Or(cmp.Compare(a.Created.Second, b.Created.Second), cmp.Compare(a.Only.Namespace, b.Only.Namespace))
	})
	var namespaces []string
	byNamespace := map[string][]*store.Placement{}
	for _, placement := range own {
		namespace := placement.Only.Namespace
		if byNamespace[namespace] == nil && namespace != "" {
			namespaces = append(namespaces, namespace)
		}
		byNamespace[namespace] = append(byNamespace[namespace], placement)
	}
	if p.sizeUpTo(clusterWebhooksBytes, byNamespace[""]) > clusterWebhooksBytes {
		p.crowded[""] = true
	}
	total := 0
	for _, namespace := range namespaces {
		size := 0
		if total <= tenantWebhooksBytes {
			size = p.sizeUpTo(namespaceWebhooksBytes, byNamespace[namespace])
		}
		if size <= namespaceWebhooksBytes {
			total += size
		}
		if size > namespaceWebhooksBytes || total > tenantWebhooksBytes {
			p.crowded[namespace] = true
		}
	}
}

// sizeUpTo stops once it is past a limit. Each size takes planning, and everyone waits for the plan.
func (p *plan) sizeUpTo(limit int, placements []*store.Placement) (size int) {
	for i := 0; i < len(placements) && size <= limit; i++ {
		size += max(p.sizeOfOwn(placements[i]), leastWebhookBytes)
	}
	return size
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
