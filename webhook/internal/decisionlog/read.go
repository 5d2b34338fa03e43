package decisionlog

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
)

// Read yields what a [Writer] wrote, for tests to check. An error is the last.
// A log that has other lines, prefixes or damage is for the reader in package replay.
func Read(from io.Reader) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for decoder := json.NewDecoder(from); ; {
			var record Record
			if err := decoder.Decode(&record); errors.Is(err, io.EOF) || !yield(record, err) || err != nil {
				return
			}
		}
	}
}
