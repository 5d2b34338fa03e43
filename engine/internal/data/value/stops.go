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

// next returns the offset of the first stop from i on. i is at most the length of the text.
func (s stops) next(i int) int {
	marks := unsafe.Pointer(unsafe.SliceData(s))
	return stopsFrom(marks, i).refilled(marks).offset()
}

// stopCursor goes through the stops in order. Finding the next does not wait for the text to be read, as a search would.
type stopCursor struct {
	// word has the stops that are left among the 64 bytes from base on.
	word uint64
	base int
}

func stopsFrom(marks unsafe.Pointer, i int) stopCursor {
	base := i &^ 63
	return stopCursor{marksAt(marks, base) >> (i & 63) << (i & 63), base}
}

func marksAt(marks unsafe.Pointer, base int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(marks, base>>3))[:])
}

// refilled moves on to a word that has a stop, which there must be.
func (c stopCursor) refilled(marks unsafe.Pointer) stopCursor {
	for c.word == 0 {
		c.base += 64
		c.word = marksAt(marks, c.base)
	}
	return c
}

// offset is that of the first stop of a refilled cursor, and passed is the cursor without that stop.
func (c stopCursor) offset() int        { return c.base + bits.TrailingZeros64(c.word) }
func (c stopCursor) passed() stopCursor { return stopCursor{c.word & (c.word - 1), c.base} }

func (s stops) set(i int) { s[i>>3] |= 1 << (i & 7) }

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
