package mergekeys_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine/internal/k8s/mergekeys"
)

func TestSchemas(t *testing.T) {
	for _, c := range []struct {
		apiVersion, kind, path string
		merges                 bool
		keys                   []string
	}{
		{"v1", "Pod", "spec.containers", true, []string{"name"}},
		{"v1", "Pod", "spec.volumes", true, []string{"name"}},
		{"v1", "Pod", "spec.containers.ports", true, []string{"containerPort", "protocol"}},
		{"v1", "Pod", "spec.ephemeralContainers.volumeMounts", true, []string{"mountPath"}},
		{"v1", "Pod", "spec.topologySpreadConstraints", true, []string{"topologyKey", "whenUnsatisfiable"}},
		{"v1", "Service", "spec.ports", true, []string{"port", "protocol"}},
		{"v1", "ConfigMap", "metadata.finalizers", true, nil},
		{"batch/v1", "CronJob", "spec.jobTemplate.spec.template.spec.initContainers.env", true, []string{"name"}},
		{"v1", "Pod", "spec", false, nil},
		{"v1", "Pod", "spec.tolerations", false, nil},
		{"v1", "Pod", "spec.containers.args", false, nil},
		{"example.com/v1", "Pod", "spec.containers", false, nil},
	} {
		s := mergekeys.For(c.apiVersion, c.kind)
		for name := range strings.SplitSeq(c.path, ".") {
			s = s.Field(name)
		}
		assert.Equal(t, c.merges, s.Merges(), "%s %s", c.kind, c.path)
		assert.Equal(t, c.keys, s.Keys(), "%s %s", c.kind, c.path)
	}
}

func TestLookupsDoNotAllocate(t *testing.T) {
	var keys []string
	assert.Zero(t, testing.AllocsPerRun(10, func() { keys = mergekeys.For("v1", "Pod").Field("spec").Field("containers").Keys() }))
	assert.NotEmpty(t, keys)
}
