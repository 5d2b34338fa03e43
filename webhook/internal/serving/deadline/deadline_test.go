package deadline

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestPollingMakesNoTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := New(t.Context(), time.Now().Add(time.Second))
		require.NoError(t, ctx.Err())
		require.Nil(t, ctx.timed)

		time.Sleep(time.Second)
		require.ErrorIs(t, ctx.Err(), context.DeadlineExceeded)
	})
}

func TestADerivedContextEndsAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		child, cancel := context.WithCancel(New(t.Context(), start.Add(time.Second)))
		defer cancel()

		<-child.Done()
		require.Equal(t, time.Second, time.Since(start))
		require.ErrorIs(t, child.Err(), context.DeadlineExceeded)
	})
}

func TestEndsWithItsParent(t *testing.T) {
	parent, cancel := context.WithTimeout(t.Context(), time.Minute)
	ctx := New(parent, time.Now().Add(time.Hour))
	want, _ := parent.Deadline()
	got, _ := ctx.Deadline()
	require.Equal(t, want, got)

	cancel()
	require.ErrorIs(t, ctx.Err(), context.Canceled)
}
