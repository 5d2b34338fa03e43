package readiness

import (
	"strings"
	"time"

	"github.com/stile-policy/stile/webhook/internal/policycheck"
	"github.com/stile-policy/stile/webhook/internal/registration"
	"github.com/stile-policy/stile/webhook/internal/store"
)

func conditionOf(record *store.Record, covered registration.Covered) store.Condition {
	c := store.Condition{Type: "Ready", Status: "False", ObservedGeneration: record.Generation}
	switch {
	case record.Problem != nil:
		c.Reason, c.Message = record.Problem.Reason, record.Problem.Message
	case covered.Disarmed:
		c.Reason, c.Message = "Disarmed", "Stile has no webhooks until `stile arm`"
	case covered.InvalidConditions != nil:
		c.Reason, c.Message = "Failed", policycheck.Shorten(covered.InvalidConditions.Error())
	case covered.NoKind:
		c.Reason, c.Message = "KindNotFound", policycheck.Shorten("the cluster has no kind "+strings.Join(covered.MissingKinds, ", "))
	case record.Source.Resource.Group == store.CELGroup:
		c.Status, c.Reason, c.Message = "True", "Succeeded", "Webhook configured."
	default:
		c.Status, c.Reason, c.Message = "True", "Succeeded", "Ready"
	}
	return c
}

type stamped struct {
	store.Condition
	Time string `json:"lastTransitionTime"`
}

// statusOf has the shape, and the words, that tools written for Kyverno wait for.
func statusOf(record *store.Record, ready store.Condition) map[string]any {
	condition := stamped{ready, time.Now().UTC().Format(time.RFC3339)}
	if record.Source.Resource.Group != store.CELGroup {
		return map[string]any{"conditions": []stamped{condition}}
	}
	condition.Type = "WebhookConfigured"
	permitted := condition
	if permitted.Type = "RBACPermissionsGranted"; ready.Status == "True" {
		permitted.Message = "Policy is ready for reporting."
		if name := subresourceOf(record); name != "" {
			permitted.Status, permitted.Reason = "False", "Failed"
			permitted.Message = policycheck.Shorten("Policy is not ready for reporting: the subresource " + name + " cannot be listed.")
		}
	}
	return map[string]any{"conditionStatus": map[string]any{"ready": ready.Status == "True", "conditions": []stamped{condition, permitted}}}
}

// subresourceOf names one subresource that the policy matches, if there is any.
func subresourceOf(record *store.Record) string {
	if record.Demand == nil {
		return ""
	}
	for _, trigger := range record.Demand.Webhook.Triggers {
		if trigger.Subresource != "" && trigger.Subresource != "*" {
			return trigger.Resource + "/" + trigger.Subresource
		}
	}
	return ""
}
