package measure

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var escaped []byte

func TestAllocationsKeepsTheRegularAndDropsTheStray(t *testing.T) {
	for name, c := range map[string]struct {
		allocates func(call int) bool
		want      Allocated
	}{
		"never":            {func(int) bool { return false }, Allocated{}},
		"always":           {func(int) bool { return true }, Allocated{1, 64}},
		"once each period": {func(call int) bool { return call%8 == 0 }, Allocated{0.125, 8}},
		"strays":           {func(call int) bool { return call == 1 || call == 20 }, Allocated{}},
	} {
		calls := 0
		got, err := Allocations(func() error {
			if calls++; c.allocates(calls) {
				escaped = make([]byte, 64)
			}
			return nil
		}, 8)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, name)
	}
}

func TestAWrongOutcomeIsNotMeasured(t *testing.T) {
	wrong := func() error { return io.EOF }
	_, err := Calibrate(wrong, time.Millisecond)
	assert.ErrorIs(t, err, io.EOF)
	_, err = Allocations(wrong, 1)
	assert.ErrorIs(t, err, io.EOF)
}

func TestInterleaveRotatesTheOrder(t *testing.T) {
	var order string
	contender := func(name string) func() error {
		return func() error { order += name; return nil }
	}
	require.NoError(t, Interleave(3, contender("a"), contender("b"), contender("c")))
	assert.Equal(t, "abc"+"bca"+"cab", order)
}
