package intern_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

func TestAWeakTableSharesOnlyWhatIsInUse(t *testing.T) {
	var table intern.WeakTable[[100]byte]
	built := 0
	get := func() *[100]byte {
		return table.Get(value.OfString("a"), func() (*[100]byte, bool) { built++; return new([100]byte), true })
	}
	for round := 1; round <= 3; round++ {
		inUse := get()
		for range 100 { // It becomes popular too.
			assert.True(t, inUse == get())
		}
		runtime.GC()
		assert.True(t, inUse == get())
		assert.Equal(t, round, built)
		runtime.GC()
	}
}
