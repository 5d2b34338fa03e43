package value

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzStops holds the vector code against the portable code, and both against the definition.
func FuzzStops(f *testing.F) {
	var every []byte
	for c := range 256 {
		every = append(every, byte(c))
	}
	f.Add(every)
	f.Add(append(bytes.Repeat([]byte("plain"), 50), '"'))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, text []byte) {
		whole := text[:len(text)/chunkBytes*chunkBytes]
		vector, portable := make([]byte, len(whole)/8), make([]byte, len(whole)/8)
		markChunks(vector, whole)
		markChunksPortably(portable, whole)
		require.Equal(t, portable, vector)

		marks, want := markStops(bytes.Repeat([]byte{0xaa}, 40), text), len(text)
		for i := len(text); i >= 0; i-- {
			if i < len(text) && (text[i] == '"' || text[i] == '\\' || text[i] < ' ' || text[i] > 0x7f) {
				want = i
			}
			if got := marks.next(i); got != want {
				t.Fatalf("from %d the next stop is %d, not %d", i, want, got)
			}
		}
	})
}
