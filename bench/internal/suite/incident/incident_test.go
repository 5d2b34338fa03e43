package incident

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/bench/internal/suite/cluster"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

func TestAMissOrAFailureShowsAndStopsNothing(t *testing.T) {
	limit, failure := 2.0, errors.New("no control plane")
	var measured []string
	outcomes := Replay(t.Context(), incidents, func(_ context.Context, group cluster.Group) (target.Table, error) {
		measured = append(measured, group.Name)
		row := target.Row{Name: "a|b", Value: 1.5, Unit: "x", Limit: &limit}
		switch group.Name {
		case "crowd":
			row.Value = 3
		case "pileup":
			return target.Table{}, failure
		}
		return target.Table{Title: group.Name, Rows: []target.Row{row}}, nil
	})
	assert.Equal(t, []string{"tenants", "crowd", "pileup", "churn", "namespaces", "reviews"}, measured)
	assert.Equal(t, []string{"rules"}, outcomes.Missed())
	assert.ErrorIs(t, outcomes.Err(), failure)
	assert.Contains(t, outcomes.Markdown(), `| **crowd**<br>a\|b: 3x, over the target of 2x | MISSED |`)
	assert.Equal(t, 4, strings.Count(outcomes.Markdown(), `a\|b: 1.50x | met |`))
	assert.Contains(t, outcomes.Text(), "NOT MEASURED\n  Reported  With 4,000")
}

func TestOnlyTheBlockIsRewritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	require.NoError(t, os.WriteFile(path, []byte("a\n"+beginMarker+"old"+endMarker+"\nb\n"), 0o600))
	require.NoError(t, WritePage(path, "new\n"))
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "a\n"+beginMarker+"\n\nnew\n\n"+endMarker+"\nb\n", string(page))

	for _, text := range []string{"", beginMarker, endMarker + beginMarker, beginMarker + "<!-- begin other -->" + endMarker} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		assert.Error(t, CheckPage(path), text)
	}
}
