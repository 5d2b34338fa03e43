package printer

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgressShowsOnlyOnALongRunOnATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var short, long, piped strings.Builder
		all := []*Progress{startProgress(&short, "Judging", 3), startProgress(&long, "Judging", 3), StartProgress(&piped, "Judging", 3)}
		all[1].Advance()
		time.Sleep(progressDelay / 2)
		all[0].Stop()
		time.Sleep(progressDelay/2 + progressInterval/2)
		all[1].Stop()
		all[2].Stop()
		assert.Empty(t, short.String())
		assert.Equal(t, clearLine+"Judging: 1 of 3"+clearLine, long.String())
		assert.Empty(t, piped.String())
	})
}
