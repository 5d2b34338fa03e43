package bridge

import (
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
)

// webhookOf names the webhook that runs a rule in a cluster.
func webhookOf(policy *engine.Policy, ruleType engine.RuleType) string {
	prefix := "validate"
	switch kind := policy.ID().Kind; {
	case strings.HasSuffix(kind, "ValidatingPolicy"):
		prefix = "vpol.validate"
	case strings.HasSuffix(kind, "MutatingPolicy"):
		prefix = "mpol.validate"
	case ruleType == engine.RuleMutate:
		prefix = "mutate"
	}
	return prefix + ".stile.svc-fail"
}

// kubectlOutput returns what kubectl prints when the webhook gives this review.
// It takes the file to be resource.yaml, and the webhooks to be those of the failure policy Fail.
func kubectlOutput(o *outcome, review []byte, webhook string) string {
	response := member(decode(review), "response")
	var out strings.Builder
	warnings, _ := member(response, "warnings").([]any)
	for _, warning := range warnings {
		out.WriteString("Warning: " + textAt(warning) + "\n")
	}
	doing, done := "creating", "/"+o.Name+" created"
	switch o.Operation {
	case engine.Update:
		doing, done = "patching", "/"+o.Name+" configured"
	case engine.Delete:
		doing, done = "deleting", " "+quote(o.Name)+" deleted"
	case engine.Connect:
		doing, done = "", ""
	}
	if o.Allowed {
		if done != "" {
			out.WriteString(strings.TrimSuffix(strings.ToLower(o.Kind)+"."+objects.ID{APIVersion: o.APIVersion}.Group(), ".") + done + "\n")
		}
		return out.String()
	}
	out.WriteString("Error from server")
	if doing != "" {
		out.WriteString(": error when " + doing + ` "resource.yaml"`)
	}
	out.WriteString(": admission webhook " + quote(webhook) + " denied the request: " + strings.TrimSuffix(textAt(response, "status", "message"), "\n") + "\n")
	return out.String()
}
