package imagemocks

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/playground/internal/bridge"
)

func TestABadImageIsPlacedAndExplained(t *testing.T) {
	for item, want := range map[string]string{
		"image: web\n  digets: a":                 `"line":3.*has an unknown field \\"digets`,
		"image: web\n  signatures: yes":           `"line":3.*the field signatures of this image has a value of the wrong type`,
		"image: web\n  signatures: [{kms: a}]":    `"line":4.*needs a digest`,
		"image: example.com/db\n  config: {a: 1}": `"line":4.*an earlier mock`,
	} {
		call, err := json.Marshal(map[string]string{"call": "evaluate", "lookups": "- {type: image, image: example.com/db}\n\n- type: image\n  " + item})
		require.NoError(t, err)
		assert.Regexp(t, want, string(new(bridge.Bridge).Call(t.Context(), call)))
	}
}
