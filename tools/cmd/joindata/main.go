// Command joindata makes a WASM file compress better, without changing what it computes.
//
// Go's linker leaves out each run of zeros in the data by starting a new segment.
// The tens of thousands of offsets cost far more under gzip than the zeros do.
// The line numbers of stack traces go too, and the names of the libraries' functions.
package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
)

const (
	header           = "\x00asm\x01\x00\x00\x00"
	dataSection      = 11
	dataCountSection = 12
	i32Const, end    = 0x41, 0x0b
	longestGap       = 4096
)

var errLayout = errors.New("the file is not laid out as Go's linker lays it out")

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "joindata:", err)
		os.Exit(1)
	}
}

func run(arguments []string) error {
	if len(arguments) != 2 {
		return errors.New("usage: joindata INPUT OUTPUT")
	}
	module, err := os.ReadFile(arguments[0])
	if err != nil {
		return err
	}
	module, err = join(module)
	if err == nil {
		err = cmp.Or(dropLines(module), dropNames(module))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", arguments[0], err)
	}
	return os.WriteFile(arguments[1], module, 0o644)
}

// reader yields zeros once it has failed.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		*r = reader{failed: true}
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) bytes(n uint64) (taken []byte) {
	if n > uint64(len(r.rest)) {
		*r = reader{failed: true}
		return nil
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *reader) expect(want ...byte) {
	if !slices.Equal(r.bytes(uint64(len(want))), want) {
		*r = reader{failed: true}
	}
}

func appendSized(dst, content []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(content))), content...)
}

func join(module []byte) ([]byte, error) {
	r, out := reader{rest: module}, []byte(header)
	r.expect(out...)
	for len(r.rest) > 0 {
		id := r.number()
		content := r.bytes(r.number())
		switch id {
		case dataCountSection: // The code may then refer to segments by number.
			return nil, errLayout
		case dataSection:
			var err error
			if content, err = joinSegments(content); err != nil {
				return nil, err
			}
		}
		out = appendSized(append(out, byte(id)), content)
	}
	if r.failed {
		return nil, errLayout
	}
	return out, nil
}

type segment struct {
	// start is the instruction that gives offset.
	start  []byte
	offset uint64
	data   []byte
}

func readSegments(section []byte) (segments []segment, err error) {
	r := reader{rest: section}
	for count := r.number(); count > 0 && !r.failed; count-- {
		before := r.rest
		r.expect(0, i32Const)
		offset := r.number()
		r.expect(end)
		start := before[:len(before)-len(r.rest)]
		segments = append(segments, segment{start, offset, r.bytes(r.number())})
	}
	if r.failed || len(r.rest) > 0 {
		return nil, errLayout
	}
	return segments, nil
}

func joinSegments(section []byte) ([]byte, error) {
	segments, err := readSegments(section)
	if err != nil {
		return nil, err
	}
	// Their order does not matter, since none may overlap another.
	slices.SortStableFunc(segments, func(a, b segment) int { return cmp.Compare(a.offset, b.offset) })
	var joined []segment
	var filled uint64
	for _, s := range segments {
		if s.offset < filled {
			return nil, errLayout
		}
		if len(joined) == 0 || s.offset-filled > longestGap {
			joined, filled = append(joined, segment{start: s.start, offset: s.offset}), s.offset
		}
		last := &joined[len(joined)-1]
		last.data = append(append(last.data, make([]byte, s.offset-filled)...), s.data...)
		filled = s.offset + uint64(len(s.data))
	}
	out := binary.AppendUvarint(nil, uint64(len(joined)))
	for _, s := range joined {
		out = appendSized(append(out, s.start...), s.data)
	}
	return out, nil
}
