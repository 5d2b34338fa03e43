// Package http1 reads HTTP/1 requests without allocating.
//
// It accepts only what net/http accepts, and reads it the same way. Where two readers might
// disagree on where a request ends, it refuses: TestWhatOnlyNetHTTPAccepts has the list.
package http1

import (
	"bytes"
	"errors"
	"io"
	"net/http"
)

// A buffer grows to hold the longest line, and an idle connection keeps it only if it is small.
const firstBufferBytes, keptBufferBytes = 1 << 10, 4 << 10

// Error is a fault in a request. Nothing more can be read after it.
type Error struct {
	Status int
	Reason string
}

func (e *Error) Error() string { return e.Reason }

func malformed(reason string) *Error { return &Error{http.StatusBadRequest, reason} }

var errLineEnd = malformed("a line does not end in CRLF")

// Reader reads one connection's requests: a head, then all of its body, then the next head.
type Reader struct {
	source io.Reader
	// buffer[start:end] has arrived, and has not been read.
	buffer     []byte
	start, end int

	body    body
	targets targets
}

// NewReader returns a reader of source, which must give either bytes or an error, and not both.
func NewReader(source io.Reader) *Reader { return &Reader{source: source} }

// Wait returns once there is a byte to read.
func (r *Reader) Wait() error {
	if r.start < r.end {
		return nil
	}
	if len(r.buffer) > keptBufferBytes {
		r.buffer, r.start, r.end = nil, 0, 0
	}
	return r.fill()
}

// fill reads from the source once.
func (r *Reader) fill() error {
	unread := r.buffer[r.start:r.end]
	if len(unread) == len(r.buffer) {
		r.buffer = make([]byte, max(2*len(r.buffer), firstBufferBytes))
	}
	r.start = 0
	r.end = copy(r.buffer, unread)
	n, err := r.source.Read(r.buffer[r.end:])
	r.end += n
	return err
}

// readLine returns a line without its CRLF, which is valid until the next read. The limit counts the CRLF.
func (r *Reader) readLine(limit int, tooLong *Error) ([]byte, error) {
	for searched := 0; ; {
		unread := r.buffer[r.start:min(r.end, r.start+limit)]
		if i := bytes.IndexByte(unread[searched:], '\n'); i >= 0 {
			line := unread[:searched+i]
			if len(line) == 0 || line[len(line)-1] != '\r' {
				return nil, errLineEnd
			}
			r.start += len(line) + 1
			return line[:len(line)-1], nil
		}
		if len(unread) == limit {
			return nil, tooLong
		}
		searched = len(unread)
		err := r.fill()
		if err != nil {
			return nil, midRequest(err)
		}
	}
}

// midRequest keeps the end of the connection from passing for the end of a body.
func midRequest(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
