package bridge

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACallAndItsReplyAreBounded(t *testing.T) {
	for want, input := range map[string][]byte{
		"the call is larger than 16 MiB":       make([]byte, MaxCallBytes+1),
		"iterations must be from 1 to 1000000": mustMarshal(call{Call: "benchmark", Iterations: maxIterations + 1}),
		// The reply spells each of these in six bytes.
		"the reply is larger than 16 MiB": []byte(`{"call":"search","expression":"@","document":"\"` + strings.Repeat("<", maxReplyBytes/6+1) + `\""}`),
	} {
		assert.Equal(t, want, textAt(decode(new(Bridge).Call(t.Context(), input)), "error"))
	}
}

func TestOutcomesAreBounded(t *testing.T) {
	// An outcome has its object twice.
	large := object("Pod", "a", "a: "+strings.Repeat("x", maxOutcomesBytes/5))
	for resources, want := range map[string]int{strings.Repeat(object("Pod", "a", ""), maxOutcomes+5): maxOutcomes, strings.Repeat(large, 3): 2} {
		reply := evaluate(t, call{Resources: resources})
		assert.Len(t, reply.Outcomes, want)
		require.Len(t, reply.Diagnostics, 1)
		assert.Contains(t, reply.Diagnostics[0].Message, "left out")
	}
}

func TestDiagnosticsAndViolationsAreBounded(t *testing.T) {
	reply := evaluate(t, call{
		Policies:  policy("Pod", "    validate: {pattern: {spec: {volumes: [{name: a}]}}}"),
		Resources: object("Pod", "a", "spec:\n  volumes:"+strings.Repeat("\n  - name: b", maxViolations+5)) + strings.Repeat("a: b\n---\n", maxDiagnostics+5),
	})
	assert.Len(t, reply.Outcomes[0].Rules[0].Violations, maxViolations)
	require.Len(t, reply.Diagnostics, maxDiagnostics+1)
	assert.Equal(t, "only the first 200 problems are shown", reply.Diagnostics[maxDiagnostics].Message)
}

func TestWhatIsDeepOrLargeIsNotIndented(t *testing.T) {
	deep := strings.Repeat(`{"a":`, 900) + "1" + strings.Repeat("}", 900)
	assert.Equal(t, 101, strings.Count(jsonToYAML([]byte(deep)), "a:\n"), "the rest stays JSON")
	large := "[" + strings.Repeat("1,", 128<<10) + "1]"
	assert.Equal(t, large, search(t.Context(), "@", large).Result)
}
