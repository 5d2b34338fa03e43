package http1

import "io"

var (
	errChunkSize = malformed("malformed chunk size")
	errChunkEnd  = malformed("a chunk is longer than its size")
)

// body is how far a request's body has been read. The zero body is at its end.
type body struct {
	// left is what remains of the announced length, or of the current chunk.
	left int64
	// hasMoreChunks is set until the last chunk, the empty one, has been read.
	hasMoreChunks bool
	isAfterChunk  bool
	err           error
}

func newBody(length int64) body { return body{left: max(length, 0), hasMoreChunks: length < 0} }

// IsBodyRead reports whether the next byte is that of another request.
func (r *Reader) IsBodyRead() bool { return r.body.left == 0 && !r.body.hasMoreChunks }

// Read reads the body of the last head. It gives [io.EOF] only for a whole body.
func (r *Reader) Read(p []byte) (n int, _ error) {
	b := &r.body
	if b.err == nil && b.left == 0 && b.hasMoreChunks {
		b.err = r.beginChunk()
	}
	if b.err == nil && b.left > 0 && len(p) > 0 {
		n, b.err = r.readData(p[:min(int64(len(p)), b.left)])
		b.left -= int64(n)
	}
	if r.IsBodyRead() {
		return n, io.EOF
	}
	return n, b.err
}

// readData goes past the buffer once that is empty, so that a body is copied only once.
func (r *Reader) readData(p []byte) (int, error) {
	if r.start == r.end {
		n, err := r.source.Read(p)
		return n, midRequest(err)
	}
	n := copy(p, r.buffer[r.start:r.end])
	r.start += n
	return n, nil
}

func (r *Reader) beginChunk() error {
	if r.body.isAfterChunk {
		err := r.readEmptyLine(errChunkEnd)
		if err != nil {
			return err
		}
	}
	line, err := r.readLine(maxDigits+len("\r\n"), errChunkSize)
	if err != nil {
		return err
	}
	size, ok := parseNumber(line, 16)
	if !ok {
		return errChunkSize
	}
	if size > 0 {
		r.body.left, r.body.isAfterChunk = size, true
		return nil
	}
	err = r.readEmptyLine(errTrailer)
	r.body.hasMoreChunks = err != nil
	return err
}

func (r *Reader) readEmptyLine(notEmpty *Error) error {
	_, err := r.readLine(len("\r\n"), notEmpty)
	return err
}
