package cluster

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/bench/internal/figures/page"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

func TestEveryGroupHasItsBlock(t *testing.T) {
	for _, group := range Groups {
		assert.NoError(t, page.Check("../../../..", group.Page, group.Name))
	}
}

// The root has no docs, so a run fails if it tries to write to them.
func TestOnlyARunAtFullScaleIsWritten(t *testing.T) {
	group := Group{Name: "a", Page: page.Reliability, Measure: func(*Suite, context.Context) (target.Table, error) { return target.Table{}, nil }}
	suite := Suite{Sources: &workload.Sources{Root: t.TempDir()}, Scale: 1}
	assert.ErrorIs(t, suite.Run(t.Context(), group, true), os.ErrNotExist)
	assert.NoError(t, suite.Run(t.Context(), group, false))
	suite.Scale = 0.03
	assert.NoError(t, suite.Run(t.Context(), group, true))
}
