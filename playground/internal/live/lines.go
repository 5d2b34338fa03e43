package live

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"strconv"
)

// maxLineBytes is the limit of the decision log's format.
const maxLineBytes = 4 << 20

// lineSplitter is a writer that picks the decisions out of a log.
type lineSplitter struct {
	found func(decision string)
	log   *slog.Logger

	line            []byte
	tooLong         bool
	warnedOfVersion bool
}

func (s *lineSplitter) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		if s.tooLong = s.tooLong || len(s.line)+len(part) > maxLineBytes; !s.tooLong {
			s.line = append(s.line, part...)
		}
		if part[len(part)-1] == '\n' {
			s.endLine()
		}
	}
	return len(data), nil
}

func (s *lineSplitter) endLine() {
	if s.tooLong {
		s.log.Warn("skipped a line that is too long", "limit", maxLineBytes)
	} else if start := bytes.IndexByte(s.line, '{'); start >= 0 { // kubectl may put a Pod and a time first.
		s.offer(bytes.TrimSpace(s.line[start:]))
	}
	s.line, s.tooLong = s.line[:0], false
}

func (s *lineSplitter) offer(line []byte) {
	// A struct would also take the keys in another case, which the page does not.
	var members map[string]json.RawMessage
	if json.Unmarshal(line, &members) != nil || !isText(members["phase"]) || !isText(members["outcome"]) {
		return
	}
	switch version, err := strconv.Atoi(string(members["version"])); {
	case err != nil:
	case version == 1:
		s.found(string(line))
	case !s.warnedOfVersion:
		s.warnedOfVersion = true
		s.log.Warn("skipping decisions of another version: upgrade stile-playground", "version", version)
	}
}

// isText reports whether a JSON value is a string that is not empty.
func isText(value []byte) bool { return len(value) > len(`""`) && value[0] == '"' }
