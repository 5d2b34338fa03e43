package target

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPhrasesAreCountedOnceHoweverTheOutputIsCut(t *testing.T) {
	output := []byte("- status: pass\n- status:\n    fail\n- status: pass\nend")
	for size := 1; size <= len(output); size++ {
		counter := newPhraseCounter(phrases{"status:pass": 2, "status:fail": 1, "end": 1})
		for chunk := range slices.Chunk(output, size) {
			assert.Error(t, counter.check(), "the output is not whole yet")
			_, err := counter.Write(chunk)
			require.NoError(t, err)
		}
		assert.NoError(t, counter.check(), "in writes of %d bytes", size)
	}
}
