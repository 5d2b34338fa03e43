package decisionlog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
)

// LineError is a line that cannot be used. Reading goes on after it.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// Read yields a log's records. It passes over other programs' lines, and what
// kubectl puts before a line. An error that is not a [*LineError] is the last.
func Read(from io.Reader) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		lines := bufio.NewReaderSize(from, MaxLineBytes)
		for number := 1; ; number++ {
			line, err := lines.ReadSlice('\n')
			record, found, fault := parseLine(line)
			for errors.Is(err, bufio.ErrBufferFull) {
				found, fault = true, fmt.Errorf("longer than %d MiB", MaxLineBytes>>20)
				_, err = lines.ReadSlice('\n')
			}
			if fault != nil {
				record, fault = Record{}, &LineError{number, fault}
			}
			if found && !yield(record, fault) {
				return
			}
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(Record{}, err)
				}
				return
			}
		}
	}
}

func parseLine(line []byte) (record Record, isDecision bool, err error) {
	start := bytes.IndexByte(line, '{')
	if start < 0 {
		return record, false, nil
	}
	line = line[start:]
	err = json.Unmarshal(line, &record)
	switch {
	case record.Version == 0 || record.Phase == "" || record.Outcome == "":
		if err == nil || !bytes.HasPrefix(line, []byte(`{"version":`)) {
			return record, false, nil
		}
	case record.Version != Version:
		return record, true, fmt.Errorf("a decision of version %d, and this Stile reads version %d", record.Version, Version)
	}
	if err != nil {
		err = fmt.Errorf("a damaged decision: %w", err)
	}
	return record, true, err
}
