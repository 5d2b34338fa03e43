package rollcall

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLackingNamesAReplicaThatServesWithoutAPolicy(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		assert.ErrorIs(t, p.a.Lacking(policies, 10), ErrNotYetKnown)
		p.a.version = 11
		p.run(period)
		assert.NoError(t, p.a.Lacking(policies, 10))
		assert.EqualError(t, p.a.Lacking(policies, 11), "the replica b does not have it yet")

		p.run(grace)
		assert.NoError(t, p.a.Lacking(policies, 11), "it has left service")
		time.Sleep(searchLasts + time.Millisecond)
		assert.ErrorIs(t, p.a.Lacking(policies, 11), ErrNotYetKnown)
	})
}

func TestANewPathIsRefusedUntilEveryReplicaHasItsKey(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.run(period)
		p.a.passwords = []string{"second", "first"}
		assert.ErrorIs(t, p.a.RefusingNewPath(false), ErrNotYetKnown, "the last roll call was about another key")
		for _, p.b.passwords = range [][]string{{"first"}, nil} {
			p.run(period)
			assert.EqualError(t, p.a.RefusingNewPath(false), "the replica b does not have the newest path's Secret")
		}
		p.b.passwords = p.a.passwords
		p.run(period)
		assert.NoError(t, p.a.RefusingNewPath(false))
	})
}

func TestAnOlderReleaseHoldsBackANewPathUntilItHasDrained(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.handlers["old"] = http.NotFoundHandler()
		p.run(period)
		assert.EqualError(t, p.a.RefusingNewPath(false), "the replica old runs an older release")
		assert.EqualError(t, p.a.Lacking(policies, 10), "the replica old runs an older release")

		delete(p.handlers, "old")
		p.run(drainTime - period)
		assert.ErrorContains(t, p.a.RefusingNewPath(false), "may still be draining")
		p.run(period)
		assert.NoError(t, p.a.RefusingNewPath(false))
	})
}

func TestASilentURLHoldsBackARotationForAWhile(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		clear(p.handlers)
		p.run(period)
		assert.NoError(t, p.a.RefusingNewPath(true), "no path is registered yet")
		assert.EqualError(t, p.a.RefusingNewPath(false), "no replica answers at --url")
		p.run(unreachableTime)
		assert.NoError(t, p.a.RefusingNewPath(false))
	})
}

func TestAReplicaThatCannotBeReachedDoesNotLeaveTheClusterWithoutWebhooks(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.run(period)
		silent := *p.a.census.Load()
		silent.members = []member{{name: "c", err: context.DeadlineExceeded}}
		silent.searched = time.Now()
		p.a.census.Store(&silent)
		assert.NoError(t, p.a.RefusingNewPath(true))
		assert.EqualError(t, p.a.RefusingNewPath(false), "the replica c does not answer")
	})
}
