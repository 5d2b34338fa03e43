package link

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"os"
	"reflect"
)

const (
	recordHeaderBytes = 5
	// maxRecordBytes is the most plaintext in one TLS record. Encryption may add up to maxExpansion.
	maxRecordBytes = 16 << 10
	maxExpansion   = 2 << 10
)

// recordReader reads from a TLS connection without allocating.
//
// crypto/tls allocates a small reader each time that it goes to the socket, and has no setting against that. It does not
// go there if a whole record is in its buffer, so this puts one there first. The buffer is a private field. Only ciphertext
// is added to it, as crypto/tls itself would add it, and every check of a record is still that package's.
type recordReader struct {
	tls *tls.Conn
	// These are nil in a version of Go that has no such fields. Reads then work, and allocate.
	ciphertext *bytes.Buffer
	plaintext  *bytes.Reader
	// room is the least that is asked of the socket. It grows until one read takes an ordinary request.
	room int
	err  error
}

func newRecordReader(conn *tls.Conn) *recordReader {
	return &recordReader{
		tls: conn, room: bytes.MinRead,
		ciphertext: privateField[bytes.Buffer](conn, "rawInput"), plaintext: privateField[bytes.Reader](conn, "input"),
	}
}

func privateField[T any](conn *tls.Conn, name string) *T {
	field := reflect.ValueOf(conn).Elem().FieldByName(name)
	if !field.IsValid() || field.Type() != reflect.TypeFor[T]() {
		return nil
	}
	return (*T)(field.Addr().UnsafePointer())
}

// Read gives either bytes or an error. Only after a timeout can it go on.
func (r *recordReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	var n int
	err := r.bufferRecord()
	if err == nil {
		n, err = r.tls.Read(p)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		r.err = err
	}
	if n > 0 {
		return n, nil
	}
	return 0, err
}

func (r *recordReader) bufferRecord() error {
	// Plaintext that has not been read lies in the same buffer, and must not be moved.
	if r.ciphertext == nil || r.plaintext == nil || r.plaintext.Len() > 0 {
		return nil
	}
	for {
		missing := missingBytes(r.ciphertext.Bytes())
		if missing <= 0 {
			return nil
		}
		r.ciphertext.Grow(max(missing, r.room))
		free := r.ciphertext.AvailableBuffer()
		free = free[:cap(free)]
		n, err := r.tls.NetConn().Read(free)
		r.ciphertext.Write(free[:n])
		if err != nil {
			return err
		}
		if n == len(free) {
			r.room = min(2*r.room, maxRecordBytes)
		}
	}
}

// missingBytes is what the first record lacks. One that is too long lacks nothing: crypto/tls refuses it by its header.
func missingBytes(ciphertext []byte) int {
	if len(ciphertext) < recordHeaderBytes {
		return recordHeaderBytes - len(ciphertext)
	}
	length := int(binary.BigEndian.Uint16(ciphertext[recordHeaderBytes-2:]))
	if length > maxRecordBytes+maxExpansion {
		return 0
	}
	return recordHeaderBytes + length - len(ciphertext)
}
