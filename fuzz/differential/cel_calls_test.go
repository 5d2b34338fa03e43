//go:build e2e

package differential

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/fuzz/differential/kyverno"
)

const (
	callsPerForm = 30
	leastCalls   = 5000 // that give equal values
)

// TestCELCallsAgreeWithKyverno has a MutatingPolicy write each call's value and type into the object that holds its arguments.
func TestCELCallsAgreeWithKyverno(t *testing.T) {
	total := &tally{counts: map[string]int{}}
	t.Run("forms", func(t *testing.T) {
		for line := range strings.Lines(string(readFile(t, "testdata/calls.txt"))) {
			form := strings.TrimSpace(line)
			if form == "" || strings.HasPrefix(form, "#") {
				continue
			}
			t.Run(form, func(t *testing.T) {
				t.Parallel()
				own := &tally{counts: map[string]int{}}
				compareBatch(t, subjectOfCall(t, form), callsOf(t, form), own)
				assert.NotZero(t, own.counts["equal: pass"]+own.deliberate(), "no call gave a value")
				total.merge(own)
			})
		}
	})
	total.print()
	equal := total.counts["equal: patched object"]
	if kyverno.Release(t) == kyverno.Old {
		equal += total.counts["equal: error"] // Its MutatingPolicy lacks a fifth of the functions.
	}
	assert.GreaterOrEqual(t, equal, leastCalls)
}

// placeholder names a pool of arguments. $text and $text2 are two draws from one.
var placeholder = regexp.MustCompile(`\$([a-z]+)\d?`)

func subjectOfCall(t *testing.T, form string) *subject {
	call := placeholder.ReplaceAllStringFunc(form, func(name string) string { return "object.spec." + name[1:] })
	patch := fmt.Sprintf(`[JSONPatch{op: 'add', path: '/value', value: dyn(%s)}, JSONPatch{op: 'add', path: '/type', value: '%%s'.format([type(%[1]s)])}]`, call)
	rule := object{"apiGroups": []string{""}, "apiVersions": []string{"v1"}, "resources": []string{"configmaps"}, "operations": []string{"CREATE"}}
	text := encode(object{"apiVersion": "policies.kyverno.io/v1beta1", "kind": "MutatingPolicy", "metadata": object{"name": "call"}, "spec": object{
		"matchConstraints": object{"resourceRules": []object{rule}},
		"mutations": []object{
			// The command may read numbers as doubles. After any patch the whole ones are ints, as in its webhook.
			{"patchType": "JSONPatch", "jsonPatch": object{"expression": "[JSONPatch{op: 'test', path: '/kind', value: 'ConfigMap'}]"}},
			{"patchType": "JSONPatch", "jsonPatch": object{"expression": patch}},
		},
	}})
	policies, found := engine.Load("policy.yaml", text)
	require.NoError(t, found.Err())
	return &subject{name: form, text: text, policies: policies, operation: engine.Create}
}

// callsOf draws distinct calls. The first have ordinary, empty and odd arguments, and the last one of any type.
func callsOf(t *testing.T, form string) (batch []*sample) {
	name := fnv.New64()
	name.Write([]byte(form))
	random := rand.New(rand.NewPCG(*seed, name.Sum64()))
	placeholders := placeholder.FindAllStringSubmatch(form, -1)
	var drawn []string
	for try := 0; try < 20*callsPerForm && len(batch) < callsPerForm+callsPerForm/5; try++ {
		arguments := object{}
		for _, found := range placeholders {
			require.Contains(t, pools, found[1])
			arguments[found[0][1:]] = pick(random, pools[found[1]])
		}
		if len(placeholders) > 0 && (len(batch) >= callsPerForm || try > 15*callsPerForm) {
			arguments[pick(random, placeholders)[0][1:]] = pick(random, pools["any"])
		}
		if text := string(encode(arguments)); !slices.Contains(drawn, text) {
			drawn = append(drawn, text)
			next := &sample{name: fmt.Sprint("call-", len(batch)), operation: engine.Create, variables: object{}}
			// The command keeps a field that the kind lacks, and 1.17 mutates no custom resource without a cluster.
			next.object = object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": next.name, "namespace": "default"}, "spec": decode([]byte(text))}
			batch = append(batch, next)
		}
	}
	return batch
}

func (c *tally) merge(other *tally) {
	for what, count := range other.counts {
		for range count {
			c.add(what)
		}
	}
}

func (c *tally) deliberate() (count int) {
	for what, some := range c.counts {
		if strings.HasPrefix(what, "deliberate: ") {
			count += some
		}
	}
	return count
}
