package blob

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"sync"
)

// maxValueBytes is above the largest review, and keeps a damaged Secret from filling the memory.
const maxValueBytes = 128 << 20

// A writer has about a megabyte of tables.
var writers = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return writer
}}

func pack(value any) ([]byte, error) {
	var packed bytes.Buffer
	writer := writers.Get().(*gzip.Writer)
	defer writers.Put(writer)
	writer.Reset(&packed)
	encoder := json.NewEncoder(writer)
	encoder.SetEscapeHTML(false)
	err := errors.Join(encoder.Encode(value), writer.Close())
	return packed.Bytes(), err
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
