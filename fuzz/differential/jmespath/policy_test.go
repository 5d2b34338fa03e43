//go:build e2e

package jmespath

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/fuzz/differential/kyverno"
)

type object = map[string]any

// checkInPolicy has both engines repeat, in rules, the calls that gave a value.
// `kyverno jp` reads its input itself, so it could differ from a policy.
func checkInPolicy(t *testing.T, values []pair) {
	const callsPerPolicy = 50 // Stile limits a policy's size.
	values = slices.DeleteFunc(slices.Clone(values), func(p pair) bool { return !p.fitsPolicy() })
	groups := slices.Collect(slices.Chunk(values, callsPerPolicy))
	var policies []byte
	var calls []*call
	for i, group := range groups {
		policies = append(policies, policyFor(i, group)+"\n---\n"...)
	}
	for _, p := range values {
		calls = append(calls, p.call)
	}
	subject := []byte(resource(calls))
	output, log := kyverno.Run(t, t.TempDir(), map[string][]byte{"policies.yaml": policies, "resource.yaml": subject},
		"apply", "policies.yaml", "--resource", "resource.yaml", "--policy-report", "--output-format", "json")

	for side, messages := range map[string]string{"Kyverno": string(output) + string(log), "Stile": applyInStile(t, policies, subject)} {
		found := resultsInMessage.FindAllStringSubmatch(messages, -1)
		require.Equal(t, len(groups), len(found), "%s: %.3000s", side, resultsInMessage.ReplaceAllString(messages, ""))
		for _, message := range found {
			group, err := strconv.Atoi(message[1])
			require.NoError(t, err)
			text, err := base64.StdEncoding.DecodeString(message[2])
			require.NoError(t, err)
			for i, got := range decode(t, string(text)).([]any) {
				p := groups[group][i]
				assert.Equal(t, p.stile.value, got, "%s in %s", p.call, side)
			}
		}
	}
	t.Logf("compared %d calls in policies", len(calls))
}

// fitsPolicy leaves out a call whose value varies, or that would not reach the function as it is written.
func (c *call) fitsPolicy() bool {
	varies := c.readsClock() || slices.Contains([]string{"", "random", "keys", "values"}, c.function)
	isRewritten := strings.Contains(c.text, "{{") || strings.Contains(c.text, "$(")
	losesSign := strings.Contains(c.data, "-0.0,") || strings.Contains(c.data, "-0.0]") // The command reads it from a resource as the integer 0.
	return !varies && !isRewritten && !losesSign
}

var resultsInMessage = regexp.MustCompile(`results (\d+): ([\w+/=]+)`)

// policyFor returns a policy that denies with the results of calls, in Base64 so that nothing reads them again.
func policyFor(number int, pairs []pair) string {
	var calls []string
	for _, p := range pairs {
		calls = append(calls, p.text)
	}
	results := "base64_encode(to_string([" + strings.Join(calls, ", ") + "]))"
	rule := object{
		"name":     "report",
		"match":    object{"any": []object{{"resources": object{"kinds": []string{"Calls"}}}}},
		"context":  []object{{"name": "results", "variable": object{"jmesPath": results}}},
		"validate": object{"failureAction": "Enforce", "message": fmt.Sprintf("results %d: {{ results }}", number), "deny": object{}},
	}
	return encode(object{
		"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": object{"name": fmt.Sprintf("calls-%d", number)},
		"spec": object{"background": false, "rules": []object{rule}},
	})
}

// applyInStile returns the messages of all rules.
func applyInStile(t *testing.T, text, subject []byte) string {
	policies, found := engine.Load("policies.yaml", text)
	require.NoError(t, found.Err())
	request, err := engine.NewRequest(engine.Attributes{Operation: engine.Create, Object: subject})
	require.NoError(t, err)
	var result engine.Result
	engine.NewSet(policies...).Apply(t.Context(), request, engine.Options{}, &result)
	var messages []string
	for _, rule := range result.Rules() {
		messages = append(messages, rule.Message)
	}
	return strings.Join(messages, "\n")
}
