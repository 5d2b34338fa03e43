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

func TestTakeTurnsRotatesTheOrder(t *testing.T) {
	var order string
	samples, err := TakeTurns(3, []string{"a", "b", "c"}, func(name string) (int, error) {
		order += name
		return len(order), nil
	})
	require.NoError(t, err)
	assert.Equal(t, "abc"+"bca"+"cab", order)
	assert.Equal(t, [][]int{{1, 6, 8}, {2, 4, 9}, {3, 5, 7}}, samples)
}
