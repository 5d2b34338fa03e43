package replay

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

var tooLong = fmt.Sprintf("longer than the limit of %d MiB", maxRecordBytes>>20)

// sink hears of an input's records. add must copy what it keeps.
type sink struct {
	add func(record) error
	bad func(line int, cause string)
}

var (
	startsYAML = regexp.MustCompile(`^(\s*#.*\n)*\s*(---|%YAML|["']?[A-Za-z]+["']?:\s|\{\s*[A-Za-z])`)
	// startsJSON is JSON that is not one value to a line: an array, an object on several lines, or a List.
	startsJSON = regexp.MustCompile(`^\s*(\[\s*[{\]]|\{[ \t\r]*\n|\{(\s*"(kind|apiVersion|metadata)":\s*("[^"]*"|\{[^{}]*\}),)*\s*"items":|\{.*\n[ \t]+")`)
)

// split tells an input's format by its start, and cuts it into records.
func split(from io.Reader, to sink) error {
	in, err := asText(from)
	if err != nil {
		return err
	}
	switch head, _ := in.Peek(headBytes); { // The splitter meets any error again.
	case isMostlyLines(head):
	case startsYAML.Match(head):
		return splitYAML(in, to)
	case startsJSON.Match(head) || isWrapped(head):
		return splitJSON(in, to)
	}
	return eachLine(in, to, func(line []byte, number int) error { return to.add(record{text: line, line: number}) })
}

// isMostlyLines keeps a damaged first line from deciding how a whole log is read.
func isMostlyLines(head []byte) bool {
	balance := 0
	for line := range bytes.Lines(head) {
		if trimmed := bytes.TrimSpace(line); isLogLine(line) {
			balance++
		} else if !isFiller(trimmed) && bytes.HasSuffix(line, []byte("\n")) {
			balance--
		}
	}
	return balance > 0
}

// kubectlPrefix is what kubectl logs --prefix --timestamps puts before a line.
var kubectlPrefix = regexp.MustCompile(`^(\[pod/\S+\] )?(\d{4}-\d\d-\d\dT\S+ )?`)

func isLogLine(line []byte) bool {
	line = line[len(kubectlPrefix.Find(line)):]
	return isObject(line) && json.Valid(line)
}

// isFiller tells a trimmed line that holds no record.
func isFiller(line []byte) bool { return len(line) == 0 || line[0] == '#' || string(line) == "---" }

// isWrapped reports whether the first value is sound, and goes on past its line.
func isWrapped(head []byte) bool {
	first := bytes.TrimSpace(head)
	first = first[:endOfValue(first, 0)]
	return isObject(first) && bytes.Contains(first, []byte("\n")) && json.Valid(first)
}

// eachLine passes over a line that is too long, as a bad one.
func eachLine(in *bufio.Reader, to sink, visit func(line []byte, number int) error) error {
	var long []byte
	for number := 1; ; number++ {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			for long = append(long[:0], line...); errors.Is(err, bufio.ErrBufferFull); {
				if line, err = in.ReadSlice('\n'); len(long) <= maxRecordBytes {
					long = append(long, line...)
				}
			}
			line = long
		}
		if len(line) > maxRecordBytes {
			to.bad(number, tooLong)
		} else if err := visit(bytes.TrimPrefix(line, byteOrderMark), number); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
}
