package policystatus

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
)

const kindNotFound = "KindNotFound"

func conditionOf(record *store.Record, covered registration.Covered, missing *rbac.Missing, failure string) store.Condition {
	c := store.Condition{Type: "Ready", Status: "False", ObservedGeneration: record.Generation}
	switch {
	case record.Problem != nil:
		c.Reason, c.Message = record.Problem.Reason, record.Problem.Message
	case covered.Disarmed:
		c.Reason, c.Message = "Disarmed", "Stile has no webhooks until `stile arm`"
	case covered.InvalidConditions != nil:
		c.Reason, c.Message = "Failed", clip.Message(covered.InvalidConditions.Error())
	case covered.NoKind:
		c.Reason, c.Message = kindNotFound, clip.Message("the cluster has no kind "+strings.Join(covered.MissingKinds, ", "))
	case missing.Kinds != nil:
		c.Reason, c.Message = kindNotFound, clip.Message("the cluster has no kind "+strings.Join(missing.Kinds, ", ")+", which the policy generates")
	case missing.Work != nil:
		c.Reason, c.Message = store.MissingPermissions, clip.Message("Stile lacks permissions: "+missing.Advice())
	case failure != "":
		c.Reason, c.Message = "WorkFailed", clip.Message("The policy runs, but some of its work keeps failing: "+failure)
	case record.Source.Resource.Group == store.CELGroup:
		c.Status, c.Reason, c.Message = "True", "Succeeded", store.WebhookConfigured
	case missing.Reads != nil:
		c.Status, c.Reason, c.Message = "True", "Succeeded", clip.Message("Ready, but Stile cannot follow or report on all its objects: "+missing.Advice())
	default:
		c.Status, c.Reason, c.Message = "True", "Succeeded", "Ready"
	}
	return c
}

// permissionOf gives the second condition of the CEL kinds, and the zero one for the others.
func permissionOf(record *store.Record, ready store.Condition, missing *rbac.Missing) store.Condition {
	if record.Source.Resource.Group != store.CELGroup {
		return store.Condition{}
	}
	const notReady = "Policy is not ready for reporting"
	c := ready
	switch c.Type = "RBACPermissionsGranted"; {
	case ready.Status != "True":
	case missing.Reads != nil:
		c.Status, c.Reason, c.Message = "False", "Failed", clip.Message(notReady+", missing permissions: "+missing.Advice())
	case subresourceOf(record) != "" && record.Requirement.Jobs == nil:
		c.Status, c.Reason, c.Message = "False", "Failed", clip.Message(notReady+": the subresource "+subresourceOf(record)+" cannot be listed.")
	default:
		c.Message = "Policy is ready for reporting."
	}
	return c
}

// missingCache works out the permissions that each requirement is missing, once for a round of writes.
type missingCache struct {
	check *rbac.Check
	known sync.Map
}

func (l *missingCache) of(id engine.PolicyID, requirement *store.Requirement) *rbac.Missing {
	if l.check == nil || requirement == nil {
		return new(rbac.Missing)
	}
	missing, isKnown := l.known.Load(requirement)
	if !isKnown {
		missing = new(l.check.Of(requirement.Jobs, requirement.Scanned))
		l.known.Store(requirement, missing)
	}
	stated, refused := missing.(*rbac.Missing), l.check.Own.Missing(l.check.Refused(id))
	return &rbac.Missing{Work: slices.Concat(stated.Work, refused.Work), Reads: slices.Concat(stated.Reads, refused.Reads), Deletes: stated.Deletes, Kinds: stated.Kinds}
}

type stamped struct {
	store.Condition
	Time string `json:"lastTransitionTime"`
}

// statusOf has the shape, and the words, that tools written for Kyverno wait for.
func statusOf(requirement *store.Requirement, ready, permitted store.Condition) map[string]any {
	now := time.Now().UTC().Format(time.RFC3339)
	if permitted.Type == "" {
		return map[string]any{"conditions": []stamped{{ready, now}}}
	}
	ready.Type = "WebhookConfigured"
	conditions := []stamped{{ready, now}, {permitted, now}}
	if ready.Status == "True" && requirement != nil && requirement.Jobs == nil && requirement.Webhook.Triggers == nil {
		conditions = conditions[1:] // A policy that is only for scans has no webhook.
	}
	return map[string]any{"conditionStatus": map[string]any{"ready": ready.Status == "True", "conditions": conditions}}
}

// subresourceOf names one subresource that the policy matches, if there is any.
func subresourceOf(record *store.Record) string {
	if record.Requirement == nil {
		return ""
	}
	for _, trigger := range record.Requirement.Webhook.Triggers {
		if trigger.Subresource != "" && trigger.Subresource != "*" {
			return trigger.Resource + "/" + trigger.Subresource
		}
	}
	return ""
}
