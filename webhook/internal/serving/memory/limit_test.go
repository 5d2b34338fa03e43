package memory

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestContainerLimit(t *testing.T) {
	for _, c := range []struct {
		file, text string
		want       int64
	}{
		{"memory.max", "268435456\n", 256 << 20},
		{"memory.max", "max\n", 0},
		{"memory/memory.limit_in_bytes", "268435456\n", 256 << 20},
		{"memory/memory.limit_in_bytes", "9223372036854771712\n", 0},
		{"other", "1", 0},
	} {
		assert.Equal(t, c.want, containerLimit(fstest.MapFS{c.file: {Data: []byte(c.text)}}), c)
	}
}

func TestGoLimitLeavesRoom(t *testing.T) {
	for container, want := range map[int64]int64{0: 0, 128: 64, 256: 160, 1000: 800} {
		assert.Equal(t, want<<20, goLimit(container<<20), container)
	}
}
