package main

import (
	"bytes"
	"regexp"
)

// pcHeader has the offsets of the functions' names, and of what follows them.
const namesAt, unitsAt = 32, 40

// keptNames are Stile's own, and those that Go's runtime tells some of its functions by.
var keptNames = regexp.MustCompile(`^(github\.com/stile-policy/|main\.|runtime|reflect\.|internal/runtime/)`)

// dropNames clears the names of the libraries' functions. A stack trace then has an empty line for each of their frames.
func dropNames(module []byte) error {
	start := bytes.Index(module, []byte(tableMagic))
	if start < 0 || len(module) < start+tableEnd {
		return errLayout
	}
	table := module[start:]
	first, end := order.Uint32(table[namesAt:]), order.Uint32(table[unitsAt:])
	if first > end || int(end) > len(table) {
		return errLayout
	}
	for name := range bytes.SplitSeq(table[first:end], []byte{0}) {
		if !keptNames.Match(name) {
			clear(name)
		}
	}
	return nil
}
