package migrate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

func TestResultsOfOneObject(t *testing.T) {
	const pod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","namespace":"shop","labels":{"x-a":"good","x-b":"bad"}},"spec":{"containers":[{"name":"c","image":"i"}]}}`
	const wildcard, plain = `"validate":{"pattern":{"metadata":{"labels":{"x-*":"good"}}}}`, `"validate":{"pattern":{"metadata":{"labels":{"x-b":"good"}}}}`
	for name, test := range map[string]struct {
		match, body string
		theirs      engine.Status
		message     string
		time        int64
		counts      ResultCounts
		named       string
	}{
		"same":            {"", plain, "fail", "", 10, ResultCounts{Same: 1}, ""},
		"no known cause":  {"", plain, "pass", "", 10, ResultCounts{Different: 1}, ""},
		"stale":           {"", plain, "pass", "", 9, ResultCounts{Stale: 1}, ""},
		"a wildcard":      {"", wildcard, "pass", "", 10, ResultCounts{Different: 1}, "wildcard-keys (docs/compatibility.md)"},
		"only on updates": {`,"operations":["UPDATE"]`, plain, "fail", "", 10, ResultCounts{AdmissionOnly: 1}, ""},
		"not matched":     {`,"names":["b"]`, plain, "pass", "", 10, ResultCounts{Different: 1}, ""},
		"privileged": {
			"", `"validate":{"podSecurity":{"level":"privileged","version":"latest"}}`, "fail", `It violates PodSecurity "privileged:latest"`, 10,
			ResultCounts{Different: 1}, "the level privileged allows everything (docs/compatibility.md)",
		},
	} {
		c := newCheck()
		c.addStored(kube.Served{Resource: kube.Resource{Group: policygroup.Classic}}, []byte(`{"apiVersion":"kyverno.io/v1","kind":"ClusterPolicy","metadata":{"name":"p"},`+
			`"spec":{"rules":[{"name":"r","match":{"any":[{"resources":{"kinds":["Pod"]`+test.match+`}}]},`+test.body+`}]}}`))
		require.Len(t, c.stored.policies, 1, name)
		p := c.stored.policies[0]
		r := &comparison{check: c, byName: map[policyKey]*policy{p.key(): p}, byPolicy: map[*offline.Policy]*policy{p.Policy: p}, evidence: map[string]*evidence{}}
		r.config = offline.Config{Policies: []*offline.Policy{p.Policy}, Scan: true}
		require.NoError(t, r.addReport(reportOf(t, test.theirs, test.message, test.time)))
		r.judge(t.Context(), offline.NewEvaluator(r.config), object{Resource: new(offline.Loader).StoredResource([]byte(pod))[0], changed: 10}, r.evidence["uid"])
		test.counts.Objects, test.counts.Reports = 1, 1
		assert.Equal(t, test.counts, c.Results, name)
		for _, f := range c.Findings {
			assert.Equal(t, test.named, f.Named, name)
			assert.NotEmpty(t, f.Explanation, name)
		}
	}
}
