package metrics

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThePolicyLabelIsBounded(t *testing.T) {
	m, labels := New(), map[string]bool{}
	for i := range 2 * maxPolicyNames {
		labels[m.policyLabel(fmt.Sprint(i))] = true
	}
	assert.Len(t, labels, maxPolicyNames+1)
	assert.Equal(t, "0", m.policyLabel("0"))
}
