package blob

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"sync/atomic"
)

// maxValueBytes is above the largest review, and keeps a damaged Secret from filling the memory.
const maxValueBytes = 128 << 20

// spare keeps one writer, which has a megabyte of tables. A pool would lose it to the collector, and a small heap is collected often.
var spare atomic.Pointer[gzip.Writer]

func pack(value any) ([]byte, error) {
	var packed bytes.Buffer
	writer := spare.Swap(nil)
	if writer == nil {
		writer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	}
	writer.Reset(&packed)
	defer spare.Store(writer)
	encoder := json.NewEncoder(writer)
	encoder.SetEscapeHTML(false)
	err := errors.Join(encoder.Encode(value), writer.Close())
	result := packed.Bytes()
	packed = bytes.Buffer{} // The spare writer must not keep it alive.
	return result, err
}

func unpack(packed []byte, into any) error {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(reader, maxValueBytes))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
