package printer

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/cli/replay"
)

func TestATableShowsFifteenGroups(t *testing.T) {
	var out strings.Builder
	text := NewText(&out, Options{})
	text.groups("USER", slices.Repeat([]replay.Group{{Name: "someone"}}, 17), replay.Counts{replay.Denied: 1})
	require.NoError(t, text.Flush())
	assert.Equal(t, 15, strings.Count(out.String(), "someone"))
	assert.Contains(t, out.String(), "and 2 more")
}
