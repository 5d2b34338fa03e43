package value

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// stops has a bit for each byte of a text at which the plain part of a JSON string would end: a quote, a backslash,
// a control byte or one outside ASCII. One pass with vector instructions marks them all, and the parser
// then finds the end of a string without reading it. The bits past the text are set.
type stops []byte

// chunkBytes is how much text is marked at a time.
const chunkBytes = 16

// markStops reuses the memory of room.
func markStops(room stops, text []byte) stops {
	const padding = 2 + 8 // The last part of a chunk, and a word to read past it.
	whole := len(text) / chunkBytes * chunkBytes
	marks := slices.Grow(room[:0], whole/8+padding)[:whole/8+padding]
	markChunks(marks, text[:whole])
	var last [chunkBytes]byte // Zeros are control bytes.
	copy(last[:], text[whole:])
	markChunks(marks[whole/8:], last[:])
	binary.LittleEndian.PutUint64(marks[whole/8+2:], ^uint64(0))
	return marks
}

// reach is how far one look at the marks sees.
const reach = 56

// near returns the offset of the first stop from i on, or i+reach if that comes first. i is at most the length of the text.
func (s stops) near(i int) int {
	word := binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(s)), i>>3))[:])
	return i + bits.TrailingZeros64(word>>(i&7)|1<<reach)
}

// next is near without a limit.
func (s stops) next(i int) int {
	end := s.near(i)
	for end == i+reach {
		i, end = end, s.near(end)
	}
	return end
}

// markChunksPortably sets a bit of marks for each byte of text, which is of whole chunks. It tests eight bytes at a time.
func markChunksPortably(marks, text []byte) {
	const ones, lows, highs = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
	const gather = 0x0002040810204081 // Multiplying by it moves the high bit of each byte into the top byte.
	for i := 0; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		// Without their high bits, no byte carries into the next. Each sum sets a byte's high bit if it is not that kind of stop.
		ascii := word & lows
		plain := ((ascii ^ ones*'"') + lows) & ((ascii ^ ones*'\\') + lows) & (ascii + ones*(0x80-' '))
		marks[i/8] = byte((^plain | word) & highs * gather >> 56)
	}
}
