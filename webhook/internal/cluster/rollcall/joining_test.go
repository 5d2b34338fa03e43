package rollcall

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReplicaDoesNotReturnWithoutAPolicyThatBecameReadyMeanwhile(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.a.version = 11
		p.run(period + grace)
		require.True(t, p.b.IsBehind())

		p.a.version = 12
		assert.ErrorIs(t, p.a.Lacking(policies, 12), ErrNotYetKnown, "b would return with 11")
		p.run(period)
		assert.NoError(t, p.a.Lacking(policies, 12))
		p.b.version = 11
		p.b.checkCaughtUp()
		assert.True(t, p.b.IsBehind())
	})
}

func TestAReplicaThatHasJustJoinedCounts(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		delete(p.handlers, "b")
		p.run(period)
		require.NoError(t, p.a.Lacking(policies, 10))

		p.handlers["b"] = p.b
		p.a.version = 11
		assert.ErrorIs(t, p.a.Lacking(policies, 11), ErrNotYetKnown)
		p.run(period)
		assert.EqualError(t, p.a.Lacking(policies, 11), "the replica b does not have it yet")
	})
}
