package budget_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

func TestStepsRunOutUntilStart(t *testing.T) {
	const stride = 1000
	var m budget.Meter
	spent := 0
	for spent <= budget.MaxRuleSteps && m.Spend(stride) {
		spent += stride
	}
	assert.InEpsilon(t, budget.MaxRuleSteps, spent, 0.001)
	require.ErrorIs(t, m.Err(), budget.ErrExceeded)
	assert.False(t, m.Spend(0) || m.Scan(0) || m.Reserve(0))

	m.Start(t.Context(), new(value.Arena))
	assert.True(t, m.Spend(budget.MaxRuleSteps/2))
	assert.NoError(t, m.Err())
}

func TestHugeChargesAreRefused(t *testing.T) {
	shared := value.True
	for range 64 {
		shared = value.OfItems([]value.Value{shared, shared})
	}
	for name, charge := range map[string]func(*budget.Meter) bool{
		"steps":           func(m *budget.Meter) bool { return m.Spend(math.MaxInt) },
		"text":            func(m *budget.Meter) bool { return m.Scan(math.MaxInt) },
		"bytes":           func(m *budget.Meter) bool { return m.Reserve(budget.MaxRuleBytes + 1) },
		"overflown bytes": func(m *budget.Meter) bool { return m.Reserve(-1) },
		"shared subtrees": func(m *budget.Meter) bool { return m.Traverse(shared) },
	} {
		var m budget.Meter
		m.Start(t.Context(), new(value.Arena))
		assert.False(t, charge(&m), name)
		assert.ErrorIs(t, m.Err(), budget.ErrExceeded, name)
	}
}

func TestMemoryIsBoundedForRuleAndRequest(t *testing.T) {
	block := make([]byte, 1<<20)
	var a value.Arena
	var m budget.Meter
	fill := func() (mebibytes int) {
		for m.Start(t.Context(), &a); m.Reserve(len(block)); mebibytes++ {
			a.Text(block)
		}
		return mebibytes
	}
	for range budget.MaxRequestBytes / budget.MaxRuleBytes {
		assert.Equal(t, budget.MaxRuleBytes>>20, fill())
		assert.ErrorContains(t, m.Err(), "the rule builds more than 32 MiB")
	}
	assert.Zero(t, fill())
	assert.ErrorContains(t, m.Err(), "the request's rules build more than 96 MiB")
}

func TestAnEndedContextStopsTheWork(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var m budget.Meter
	m.Start(ctx, new(value.Arena))
	assert.True(t, m.Spend(10_000))
	cancel()
	assert.False(t, m.Spend(10_000))
	assert.ErrorIs(t, m.Err(), context.Canceled)
	assert.ErrorIs(t, m.Err(), budget.ErrExceeded)
}
