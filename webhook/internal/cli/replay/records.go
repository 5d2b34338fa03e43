package replay

import (
	"bytes"
	"io"
)

// Records streams the JSON objects of a log, in any form that a replay reads, less the lines of Stile's own log.
// visit must copy what it keeps. bad hears of what cannot be a record.
func Records(from io.Reader, visit func(object []byte, line int) error, bad func(line int, cause string)) error {
	return split(from, sink{bad: bad, add: func(next record) error {
		text := bytes.TrimSpace(next.text)
		switch {
		case isFiller(text):
		case next.isYAML:
			bad(next.line, "it is not JSON")
		case withoutPrefix(text) != nil:
			return visit(withoutPrefix(text), next.line)
		}
		return nil
	}})
}
