//go:build e2e

package incluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// backlogHoldsUpOnlyItsOwn goes by the order of the writes, not by their times.
func backlogHoldsUpOnlyItsOwn(c cluster, t *testing.T) {
	const triggers, each = 5, 40
	c.enforce(policy("backlog", "", `match: {any: [{resources: {kinds: [ConfigMap], names: ["backlog-*"]}}]},
		generate: {foreach: [{list: "split(request.object.data.list, ',')", apiVersion: v1, kind: ConfigMap,
			name: "of-{{request.object.metadata.name}}-{{elementIndex}}", namespace: "{{request.namespace}}", data: {data: {a: b}}}]}`))
	trigger := func(namespace string, number, objects int) {
		list := strings.Repeat("x,", objects-1) + "x"
		c.mustApply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: backlog-%d}, data: {list: %q}}`, namespace, number, list))
	}
	made := func(namespace string, number, index int) string {
		return kube.ConfigMaps.Path(namespace, fmt.Sprintf("of-backlog-%d-%d", number, index))
	}
	c.mustApply(namespace("backlog-greedy", "backlog"))
	c.mustApply(namespace("backlog-quiet", "backlog"))
	for number := range triggers {
		trigger("backlog-greedy", number, each)
	}
	trigger("backlog-quiet", 0, 1)

	c.awaitIn(made("backlog-quiet", 0, 0), `"a":"b"`)
	quiet := c.version(made("backlog-quiet", 0, 0))
	for number := range triggers {
		last := made("backlog-greedy", number, each-1)
		c.awaitIn(last, `"a":"b"`)
		assert.Less(t, fmt.Sprintf("%020s", quiet), fmt.Sprintf("%020s", c.version(last)), "the quiet namespace waited for trigger %d to be done", number)
	}
}
