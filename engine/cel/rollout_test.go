package cel_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func annotated(key, text, policy string) string {
	return strings.Replace(policy, "metadata: {", "metadata: {annotations: {stile-policy.io/"+key+": "+strconv.Quote(text)+"}, ", 1)
}

const overrides = "validation-action-overrides"

func TestOverridesChooseTheActionByNamespace(t *testing.T) {
	host := answers{"namespaceLabels": `{"stage": "live"}`}
	for _, c := range []struct{ actions, list, want string }{
		{"Audit", `[{"action": "Deny", "namespaces": ["sh*"]}]`, "denied"},
		{"Audit", "- action: Enforce\n  namespaceSelector: {matchLabels: {stage: live}}\n", "denied"},
		{"Audit", `[{action: Deny, namespaces: [shop], namespaceSelector: {matchLabels: {stage: test}}}]`, "audited"},
		{"Deny", `[{action: Audit, namespaces: [shop]}, {action: Deny, namespaces: ["*"]}]`, "audited"},
		{"Deny", `[{action: Warn, namespaces: [shop]}]`, "warned"},
		{"Deny", `[{action: Audit, namespaces: [blog]}]`, "denied"},
		{"Warn", `[{action: Audit, namespaces: [shop]}, {action: Deny, namespaces: [blog]}]`, "audited"},
		{"Warn", `[{action: Deny, namespaces: [blog]}]`, "warned"},
	} {
		written := annotated(overrides, c.list, policy("ValidatingPolicy", onPods+"validationActions: ["+c.actions+"], "+validations("false")))
		result, got := apply(t, written, pod(""), host), "audited"
		if !result.Allowed() {
			got = "denied"
		} else if strings.Contains(string(result.AppendReview(nil)), `"warnings"`) {
			got = "warned"
		}
		assert.Equal(t, c.want, got, c.list)
		compiled, _ := engine.Load("policy.yaml", []byte(written))
		assert.False(t, compiled[0].Webhook().OnlyAudits, c.list)
		assert.Equal(t, strings.Contains(c.list, "Selector"), len(compiled[0].Queries()) == 1, c.list)
	}
}

func TestAnUpdateMayKeepOnlyTheViolationsThatItHad(t *testing.T) {
	const spec = onPods + `matchConditions: [{name: c, expression: "!has(object.spec.free)"}], validations: [
  {expression: "!has(object.spec.hostPID)"}, {expression: "!has(object.spec.hostIPC)"}, {expression: "object.spec.?size == oldObject.spec.?size"}]`
	for _, c := range []struct{ old, updated, want string }{
		{"hostPID: true", "hostPID: true, other: 1", "skip"},
		{"hostPID: true, hostIPC: true", "hostIPC: true", "skip"},
		{"", "hostPID: true", "fail"},
		{"hostPID: true", "hostPID: true, hostIPC: true", "fail"},
		{"hostIPC: true", "hostPID: true", "fail"},
		{"hostPID: true, size: 1", "hostPID: true, size: 2", "fail"},
		{"hostPID: true, free: true", "hostPID: true", "fail"},
	} {
		for _, object := range []func(string) string{pod, deployment} {
			update := engine.Attributes{Operation: engine.Update, OldObject: toJSON(t, object(c.old)), Object: toJSON(t, object(c.updated))}
			for setting, want := range map[string]string{"true": c.want, "false": "fail"} {
				result := applyTo(t, annotated("allow-existing-violations", setting, policy("NamespacedValidatingPolicy", spec)), update, engine.Options{})
				require.Len(t, result.Rules(), 1)
				assert.Equal(t, engine.Status(want), result.Rules()[0].Status, fmt.Sprint(c, setting))
			}
		}
	}
}

func TestAValidationAboutTheRequestHasNoExistingViolation(t *testing.T) {
	update := engine.Attributes{Operation: engine.Update, OldObject: toJSON(t, pod("size: 5")), Object: toJSON(t, pod("size: 1"))}
	for _, expression := range []string{"object.spec.size > oldObject.spec.size", "request.operation != 'UPDATE'", "variables.isFree"} {
		spec := onPods + `variables: [{name: isFree, expression: "!has(oldObject.spec.size)"}], ` + validations(expression)
		assert.False(t, applyTo(t, annotated("allow-existing-violations", "true", policy("ValidatingPolicy", spec)), update, engine.Options{}).Allowed(), expression)
	}
}

func TestAStoredPolicyWithBadOverridesKeepsItsOwnAction(t *testing.T) {
	for actions, override := range map[string]string{"Deny": "Audit", "Audit": "Deny"} {
		written := policy("ValidatingPolicy", onPods+"validationActions: ["+actions+"], "+validations("true"))
		set := storedSet(t, annotated(overrides, "[{action: "+override+", namespace: [blog]}]", written))
		assert.Equal(t, actions == "Audit", admitsStored(t, set, pod("")), actions)
	}
}

func TestABadAnnotationIsRefused(t *testing.T) {
	for written, want := range map[string]string{
		annotated(overrides, "[{action: Block, namespaces: [a]}]", validating("true")):   `"Block" is not a value`,
		annotated(overrides, "[{action: Deny}]", validating("true")):                     "needs namespaces",
		annotated(overrides, "action: Deny", validating("true")):                         "must be a list",
		annotated(overrides, "[{", validating("true")):                                   "not YAML or JSON",
		annotated(overrides, "[]", policy("NamespacedValidatingPolicy", onPods)):         "of the whole cluster",
		annotated("allow-existing-violations", "yes", validating("true")):                `"yes" is not a value`,
		annotated("allow-existing-violation", "true", validating("true")):                "did you mean",
		annotated("allow-existing-violations", "true", policy("MutatingPolicy", onPods)): "only for a ValidatingPolicy",
	} {
		_, diagnostics := engine.Load("policy.yaml", []byte(written))
		assert.ErrorContains(t, diagnostics.Err(), want, written)
	}
}
