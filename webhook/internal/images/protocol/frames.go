package protocol

import (
	"encoding/binary"
	"fmt"
	"io"
)

// MaxMessageBytes bounds a question and an answer.
const MaxMessageBytes = 12 << 20

// frame is a message in JSON, after its id and its length. The first, with id 0, has the [Settings].
// An empty one takes back the question with its id.
type frame struct {
	id   uint64
	body []byte
}

const headerBytes = 8 + 4

func writeFrame(out io.Writer, f frame) error {
	header := binary.BigEndian.AppendUint64(make([]byte, 0, headerBytes), f.id)
	header = binary.BigEndian.AppendUint32(header, uint32(len(f.body)))
	if _, err := out.Write(header); err != nil || len(f.body) == 0 {
		return err
	}
	_, err := out.Write(f.body)
	return err
}

func readFrame(in io.Reader) (frame, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return frame{}, err
	}
	length := binary.BigEndian.Uint32(header[8:])
	if length > MaxMessageBytes {
		return frame{}, fmt.Errorf("a message of %d bytes is too long", length)
	}
	f := frame{binary.BigEndian.Uint64(header[:]), make([]byte, length)}
	_, err := io.ReadFull(in, f.body)
	return f, err
}
