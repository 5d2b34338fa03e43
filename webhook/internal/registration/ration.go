package registration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/store"
)

// A configuration is one object in etcd. If policies' own webhooks made it too
// large to write, no new policy of anyone's could be enforced.
const (
	ownWebhooksBytes          = 768 << 10
	ownWebhooksNamespaceBytes = 64 << 10
)

// ration takes out of the plan the policies whose own webhooks do not fit, and
// says why. Cluster policies come first.
func (p *plan) ration() (leftOut map[*store.Demand]error) {
	own := slices.DeleteFunc(slices.Clone(p.demands), func(d *store.Demand) bool { return d.Only.Name == "" })
	slices.SortFunc(own, func(a, b *store.Demand) int {
		return cmp.Or(cmp.Compare(a.Only.Namespace, b.Only.Namespace), cmp.Compare(a.Only.Name, b.Only.Name))
	})
	leftOut, total, byNamespace := map[*store.Demand]error{}, 0, map[string]int{}
	for _, demand := range own {
		alone, namespace := *p, demand.Only.Namespace
		alone.demands = []*store.Demand{demand}
		text, _ := json.Marshal([][]webhook{alone.resourceWebhooks(engine.RuleValidate, nil), alone.resourceWebhooks(engine.RuleMutate, nil)}) // These types always encode.
		switch {
		case namespace != "" && byNamespace[namespace]+len(text) > ownWebhooksNamespaceBytes:
			leftOut[demand] = fmt.Errorf("it is not enforced: the webhooks for this namespace's matchConditions would be over %d KiB", ownWebhooksNamespaceBytes>>10)
		case total+len(text) > ownWebhooksBytes:
			leftOut[demand] = fmt.Errorf("it is not enforced: the webhooks for all policies' matchConditions would be over %d KiB", ownWebhooksBytes>>10)
		default:
			total, byNamespace[namespace] = total+len(text), byNamespace[namespace]+len(text)
		}
	}
	p.demands = slices.DeleteFunc(slices.Clone(p.demands), func(d *store.Demand) bool { return leftOut[d] != nil })
	return leftOut
}
