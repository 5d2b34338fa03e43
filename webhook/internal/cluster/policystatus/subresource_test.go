package policystatus

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
)

func TestAPolicyOnASubresourceIsReadyButNotForReporting(t *testing.T) {
	for subresource, want := range map[string]string{"": "True", "exec": "False"} {
		record := store.Record{Source: new(store.Source), Requirement: new(store.Requirement)}
		record.Source.Resource.Group = store.CELGroup
		record.Requirement.Webhook.Triggers = []engine.Trigger{{Resource: "pods", Subresource: subresource}}
		ready := store.Condition{Status: "True"}
		status := statusOf(nil, ready, permissionOf(&record, ready, new(rbac.Missing)))["conditionStatus"].(map[string]any)
		assert.Equal(t, true, status["ready"])
		assert.Equal(t, want, status["conditions"].([]stamped)[1].Status)
	}
}
