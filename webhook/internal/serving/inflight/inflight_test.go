package inflight

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const mib = 1 << 20

func TestReadUpToTheLimit(t *testing.T) {
	const limit = 5 * firstStep
	for _, size := range []int64{0, 1, firstStep, firstStep + 1, firstStep + 2, limit, limit + 1, 3 * limit} {
		for _, length := range []int64{size, -1} {
			text := bytes.Repeat([]byte("0123456789"), limit)[:size]
			gate, reservation := NewGate(mib), new(Reservation)
			got, err := gate.Read(t.Context(), reservation, []byte("stale"), Body{iotest.HalfReader(bytes.NewReader(text)), length, limit})
			if size > limit {
				require.ErrorIs(t, err, ErrTooLarge)
			} else {
				require.NoError(t, err)
				require.Equal(t, text, got)
				require.GreaterOrEqual(t, reservation.bytes, size)
			}
			gate.Release(reservation)
			require.Zero(t, gate.small+gate.large)
		}
	}
}

func TestAnAnnouncedLengthReservationsLittle(t *testing.T) {
	reservation := new(Reservation)
	stalled := Body{iotest.ErrReader(io.ErrUnexpectedEOF), 30 * mib, 32 * mib}
	buf, err := NewGate(32*mib).Read(t.Context(), reservation, nil, stalled)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.EqualValues(t, firstStep+1, reservation.bytes)
	assert.Equal(t, firstStep+1, cap(buf))
}

func TestAFullGateQueuesUntilTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := NewGate(100)
		read := func(reservation *Reservation) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := gate.Read(ctx, reservation, nil, Body{strings.NewReader(strings.Repeat("x", 90)), 90, 100})
			return err
		}
		var first, overdrawn, late, queued Reservation
		require.NoError(t, read(&first))
		require.NoError(t, read(&overdrawn))
		require.ErrorIs(t, read(&late), ErrBusy)
		require.Empty(t, gate.queue)

		time.AfterFunc(time.Second/2, func() { gate.Release(&first) })
		require.NoError(t, read(&queued))
	})
}

// slowReader lets the other requests run between its reads.
type slowReader struct{ io.Reader }

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(time.Millisecond)
	return r.Reader.Read(p)
}

func TestHalfReadRequestsAllFinishWithinTheBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = mib / 2
		gate, text := NewGate(mib), make([]byte, size)
		var mu sync.Mutex
		var held, peak int
		hold := func(n int) {
			mu.Lock()
			defer mu.Unlock()
			held += n
			peak = max(peak, held)
		}
		var wg sync.WaitGroup
		for range 50 {
			wg.Go(func() {
				var reservation Reservation
				defer gate.Release(&reservation)
				got, err := gate.Read(t.Context(), &reservation, nil, Body{slowReader{bytes.NewReader(text)}, size, size})
				assert.NoError(t, err)
				hold(len(got))
				time.Sleep(time.Second)
				hold(-len(got))
			})
		}
		wg.Wait()
		assert.GreaterOrEqual(t, peak, size)
		assert.LessOrEqual(t, peak, mib+size)
		assert.Equal(t, &Gate{size: mib, queue: []*waiter{}}, gate)
	})
}

func TestLargeRequestsDelayOnlyEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, start := NewGate(8*mib), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for range 6 + 1 { // The last overdraws.
			require.NoError(t, gate.Grow(ctx, new(Reservation), mib))
		}
		// Each of these looks small at first, and then waits with what it has.
		turnLarge := func() error {
			reservation := new(Reservation)
			defer gate.Release(reservation)
			assert.NoError(t, gate.Grow(ctx, reservation, smallReservation))
			return gate.Grow(ctx, reservation, mib)
		}
		var waiting sync.WaitGroup
		for range 4 * mib / smallReservation {
			waiting.Go(func() { assert.ErrorIs(t, turnLarge(), ErrBusy) })
			synctest.Wait()
		}
		require.Len(t, gate.queue, 16)
		require.ErrorIs(t, turnLarge(), ErrBusy, "the waiting hold all that they may")
		for range 2 * mib / smallReservation {
			require.NoError(t, gate.Grow(ctx, new(Reservation), smallReservation))
		}
		require.Zero(t, time.Since(start))
		require.ErrorIs(t, gate.Grow(ctx, new(Reservation), 1), ErrBusy)
		waiting.Wait()
	})
}
