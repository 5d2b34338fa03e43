package consolidate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

func TestWhatWouldNotFitInAnObjectIsLeft(t *testing.T) {
	large := strings.Repeat("x", maxObjectBytes)
	for want, messages := range map[string][]string{
		"the merged policy would be over 192 KiB":    {large, large},
		"the constants do not fit in 256 ConfigMaps": {large[:maxObjectBytes/2], "small"},
	} {
		var policies strings.Builder
		for i, message := range messages {
			fmt.Fprintf(&policies, `---
{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: p, namespace: team-%d}, spec: {rules: [{name: r,
  match: {any: [{resources: {kinds: [Pod]}}]}, validate: {message: %s, deny: {}}}]}}
`, i, message)
		}
		loader := offline.Loader{Source: offline.Disk{Stdin: strings.NewReader(policies.String())}}
		plan, err := Run(t.Context(), Input{Holdings: loader.Holdings("-"), Namespace: "stile"})
		require.NoError(t, err)
		require.Len(t, plan.Kept, 2)
		assert.Equal(t, want, plan.Kept[0].Reason)
	}
}

func TestAMadeUpNameLeavesRoomForItsPrefixes(t *testing.T) {
	long := strings.Repeat("x", 100)
	name := commonName([]*member{{namespace: "a"}, {namespace: "b"}}, func(m *member) string { return long + m.namespace }, "")
	assert.Len(t, "autogen-cronjob-"+name, 63)
}
