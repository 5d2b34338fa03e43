package main

import (
	"bytes"
	"encoding/binary"
)

// These describe pcHeader and _func of Go's runtime. Its magic number changes with their layout.
const (
	tableMagic                 = "\xf1\xff\xff\xff\x00\x00\x01\x08"
	countAt, indexAt, tableEnd = 8, 64, 72
	// A record has pcfile and pcln at linesAt, and cuOffset and startLine at unitAt.
	linesAt, unitAt, recordSize = 20, 32, 44
)

// dropLines clears each function's references to its file and lines, which hardly
// compress. A stack trace then names the function, and has "?" for the place.
func dropLines(module []byte) error {
	start := bytes.Index(module, []byte(tableMagic))
	if start < 0 || len(module) < start+tableEnd {
		return errLayout
	}
	table, order := module[start:], binary.LittleEndian
	count, index := int(order.Uint32(table[countAt:])), from(table, order.Uint32(table[indexAt:]))
	if len(index) < 8*count {
		return errLayout
	}
	for i := range count {
		// An entry is the function's address and its record's offset. The record repeats the address.
		entry := index[8*i:]
		record := from(index, order.Uint32(entry[4:]))
		if len(record) < recordSize || !bytes.Equal(record[:4], entry[:4]) {
			return errLayout
		}
		clear(record[linesAt : linesAt+8])
		clear(record[unitAt : unitAt+8])
	}
	return nil
}

func from(data []byte, offset uint32) []byte { return data[min(int(offset), len(data)):] }
