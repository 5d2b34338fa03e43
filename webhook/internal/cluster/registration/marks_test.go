package registration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestOnlyTheUpdatesThatARuleNeedsAreMarkedAndBeforeAnyMutation(t *testing.T) {
	generating := func(id, kind, value string) *engine.Policy {
		return classic(t, id, "", matching("kinds: ["+kind+"]")+`generate: {apiVersion: v1, kind: Secret, namespace: shop, name: a, data: {type: "`+value+`"}}`)
	}
	p := planOf(
		generating("shop/by-user", "ConfigMap", "{{request.userInfo.username}}"), generating("watched", "Node", "plain"),
		classic(t, "shop/labels", "", matching("kinds: [ConfigMap]")+mutates),
	)
	updateOf := func(kind, namespace string) request {
		r := creation(kind, namespace, nil)
		r.operation, r.oldObject = "UPDATE", r.object
		return r
	}
	calls := outcomes(t, p)
	assert.Equal(t, "Ignore 2, Fail 10, Fail 10", calls(updateOf("ConfigMap", "shop")))
	assert.Equal(t, "Fail 10, Fail 10", calls(creation("ConfigMap", "shop", nil)))
	assert.Empty(t, calls(updateOf("ConfigMap", "lab")))
	assert.Empty(t, calls(updateOf("Node", "")))
}
