package work

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnUpdateWasStoredIfItsChangesAreThere(t *testing.T) {
	parse := func(text string) (value any) {
		require.NoError(t, json.Unmarshal([]byte(text), &value))
		return value
	}
	before, after := parse(`{"a": 1, "gone": {"x": 1}, "same": [1]}`), parse(`{"a": 2, "new": {"y": 1}, "same": [1]}`)
	for stored, want := range map[string]bool{
		`{"a": 2, "new": {"y": 1}, "same": [1]}`:                   true,
		`{"a": 2, "new": {"y": 1, "later": 1}, "same": [2]}`:       true,
		`{"a": 1, "gone": {"x": 1}, "same": [1], "other": 1}`:      false,
		`{"a": 2, "new": {"y": 1}, "gone": {"x": 1}, "same": [1]}`: false,
	} {
		assert.Equal(t, want, hasChanges(parse(stored), before, after), stored)
	}
}
