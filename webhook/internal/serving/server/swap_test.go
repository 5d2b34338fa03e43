package server

import (
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
)

// Each edition shares its expressions and patterns with the others, as tenants' policies do.
const editionTemplate = `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: edition, namespace: %[1]s}
spec:
  validationFailureAction: Enforce
  rules:
  - name: classic
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      message: "%[1]s %[2]d {{ regex_replace_all('^bad-', request.object.metadata.name, '') }};"
      pattern: {metadata: {name: "!bad-*"}}
  - name: cel
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      cel:
        expressions:
        - expression: "!object.metadata.name.matches('^bad-')"
          messageExpression: "'%[1]s %[2]d ' + object.metadata.name.substring(4) + ';'"
`

// `make race` runs this under the race detector.
func TestPoliciesAreSwappedUnderLoad(t *testing.T) {
	tenants := []string{"shop", "bank", "farm"}
	var current atomic.Pointer[engine.Set]
	var published atomic.Int64
	current.Store(engine.NewSet())
	publish := func(edition int64) {
		for _, tenant := range tenants {
			policies, diagnostics := engine.Load("policy.yaml", fmt.Appendf(nil, editionTemplate, tenant, edition))
			require.NoError(t, diagnostics.Err())
			current.Store(current.Load().Without(policies[0].ID()).With(policies[0]))
		}
		published.Store(edition)
	}
	publish(0)
	f := start(t, func(c *Config) { c.Rulebook = func() Rulebook { return Rulebook{Policies: current.Load()} } })

	var clients sync.WaitGroup
	var done atomic.Bool
	var denials atomic.Int64
	signature := regexp.MustCompile(`(\w+) (\d+) ([\w-]+);`)
	for client := range 6 {
		clients.Go(func() {
			for i := 0; !done.Load() && !t.Failed(); i++ {
				tenant, name, oldest := tenants[i%len(tenants)], fmt.Sprintf("%d-%d", client, i), published.Load()
				good, err := f.post("/validate", podReview(tenant, name, i%7*10_000))
				assert.True(t, err == nil && good.Allowed, "%v %v", err, good)
				bad, err := f.post("/validate", podReview(tenant, "bad-"+name, 0))
				said := signature.FindAllStringSubmatch(bad.Status.Message, -1)
				if assert.NoError(t, err) && assert.False(t, bad.Allowed) && assert.Len(t, said, 2, bad.Status.Message) {
					edition, _ := strconv.ParseInt(said[0][2], 10, 64) // It is digits.
					assert.GreaterOrEqual(t, edition, oldest)
					assert.Equal(t, []string{tenant, name}, []string{said[0][1], said[0][3]})
					assert.Equal(t, said[0], said[1], "one request sees one edition")
					denials.Add(1)
				}
			}
		})
	}
	defer clients.Wait()
	defer done.Store(true)
	for edition := int64(1); (edition < 100 || denials.Load() < 500) && !t.Failed(); edition++ {
		publish(edition)
	}
}
