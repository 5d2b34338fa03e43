package metrics

import (
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestThePolicyLabelIsBounded(t *testing.T) {
	m, counters := New(), map[prometheus.Counter]bool{}
	first := m.resultCounter(engine.PolicyID{Name: "0"}, engine.StatusFail)
	for i := range 2 * maxPolicyNames {
		counters[m.resultCounter(engine.PolicyID{Name: fmt.Sprint(i)}, engine.StatusFail)] = true
	}
	assert.Len(t, counters, maxPolicyNames+1)
	assert.Same(t, first, m.ruleResults.WithLabelValues("0", "fail"))
	assert.Same(t, m.resultCounter(engine.PolicyID{Name: "0"}, engine.StatusError), m.ruleResults.WithLabelValues("0", "error"))
	assert.True(t, counters[m.ruleResults.WithLabelValues(otherPolicies, "fail")])
}
