package main

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// These describe pcHeader and _func of Go's runtime. Its magic number changes with their layout.
const (
	tableMagic = "\xf1\xff\xff\xff\x00\x00\x01\x08"
	// The header has the number of functions, and the offsets of the files' names, the value tables and the index.
	countAt, filesAt, valuesAt, indexAt, tableEnd = 8, 40, 56, 64, 72
	// A record has pcsp at stackAt, pcfile and pcln at linesAt, npcdata at moreAt, and cuOffset and startLine at unitAt.
	// That many more references to value tables follow it.
	stackAt, linesAt, moreAt, unitAt, recordSize = 16, 20, 28, 32, 44
)

var order = binary.LittleEndian

// dropLines clears the files and lines of each function, which hardly compress.
// A stack trace then names the function, and has "?" for the place.
func dropLines(module []byte) error {
	start := bytes.Index(module, []byte(tableMagic))
	if start < 0 || len(module) < start+tableEnd {
		return errLayout
	}
	table := module[start:]
	count := int(order.Uint32(table[countAt:]))
	filesStart, valuesStart, indexStart := order.Uint32(table[filesAt:]), order.Uint32(table[valuesAt:]), order.Uint32(table[indexAt:])
	index := from(table, indexStart)
	if filesStart > valuesStart || valuesStart > indexStart || int(indexStart) > len(table) || len(index) < 8*count {
		return errLayout
	}
	var inUse []uint32
	for i := range count {
		// An entry is the function's address and its record's offset. The record repeats the address.
		entry := index[8*i:]
		record := from(index, order.Uint32(entry[4:]))
		if len(record) < recordSize || !bytes.Equal(record[:4], entry[:4]) {
			return errLayout
		}
		more := int(order.Uint32(record[moreAt:]))
		if len(record) < recordSize+4*more {
			return errLayout
		}
		inUse = append(inUse, order.Uint32(record[stackAt:]))
		for reference := range slices.Chunk(record[recordSize:recordSize+4*more], 4) {
			inUse = append(inUse, order.Uint32(reference))
		}
		clear(record[linesAt : linesAt+8])
		clear(record[unitAt : unitAt+8])
	}
	clear(table[filesStart:valuesStart])
	return keepOnly(table[valuesStart:indexStart], inUse)
}

// keepOnly clears the value tables but those at the given offsets, which the runtime needs to walk a stack.
func keepOnly(values []byte, offsets []uint32) error {
	kept := make([]byte, len(values))
	for _, offset := range offsets {
		if offset == 0 {
			continue // The function has no such table.
		}
		table := from(values, offset)
		r := reader{rest: table}
		// A table has pairs of steps, in value and in address. After the first pair, a step of 0 in value ends it.
		for isFirst := true; r.number() != 0 || isFirst; isFirst = false {
			r.number()
		}
		if r.failed {
			return errLayout
		}
		copy(kept[offset:], table[:len(table)-len(r.rest)])
	}
	copy(values, kept)
	return nil
}

func from(data []byte, offset uint32) []byte { return data[min(int(offset), len(data)):] }
