package prefetch

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

func TestLinesCoverTheMemoryAndStayInsideIt(t *testing.T) {
	memory := make([]byte, 512)
	for from := range 130 {
		for _, size := range []int{0, 1, 63, 64, 65, 200} {
			var lines Lines
			AddSlice(&lines, memory[from:from+size])
			want, got := map[uintptr]bool{}, map[uintptr]bool{}
			for i := range size {
				want[uintptr(unsafe.Pointer(&memory[from+i]))/lineBytes] = true
			}
			for _, address := range lines {
				assert.Less(t, uintptr(unsafe.Pointer(address))-uintptr(unsafe.Pointer(&memory[from])), uintptr(size))
				got[uintptr(unsafe.Pointer(address))/lineBytes] = true
			}
			assert.Equal(t, want, got)
			assert.Len(t, lines, len(want))
		}
	}
}

func TestJoinKeepsEachLineOnce(t *testing.T) {
	memory := make([]byte, 4*lineBytes) // Its size class aligns it to a line.
	first, second := Lines{&memory[0]}, Lines{&memory[lineBytes-1], &memory[lineBytes], &memory[lineBytes+8]}
	joined := Join(first, second)
	assert.Len(t, joined, 2)
	assert.Same(t, &memory[0], joined[0])
	assert.Same(t, &memory[lineBytes], joined[1])
}
