package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func TestAMoveLastsWhileAReplicaIsBehind(t *testing.T) {
	writeEdit := func(s *Store, version int, reason string) {
		s.upsert(&ClusterPolicies, &kube.Meta{Name: "p", UID: "u", Generation: 2, ResourceVersion: fmt.Sprint(version)},
			fmt.Appendf(nil, `{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "p"}, "spec": {"failurePolicy": "Ignore",
				"rules": [{"name": "check", "match": {"any": [{"resources": {"kinds": ["ConfigMap"]}}]}, "validate": {"deny": {}}}]},
				"status": {"conditions": [{"type": "Ready", "observedGeneration": 2, "reason": %q}]}}`, reason))
	}
	s := newStore(nil)
	write(s, 1, 1, "Fail")
	// The first write brings the edit with its status, as a relist does. The others change only the status.
	for i, step := range []struct {
		reason   string
		webhooks int
	}{{ReplicaBehind, 2}, {ReplicaBehind, 2}, {"Succeeded", 1}} {
		writeEdit(s, 20+i, step.reason)
		requirements, _ := s.Registration()
		assert.Len(t, requirements, step.webhooks, "step %d", i)
		record, _ := s.Record(ClusterPolicies.id(kube.Key{Name: "p"}))
		assert.EqualValues(t, 20, record.SeenAt, "a status must not raise what the other replicas have to reach")
	}
}
