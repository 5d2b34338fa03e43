//go:build !race

package server

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// bareWriter allocates nothing, so that only the handler is counted.
type bareWriter struct {
	header http.Header
	body   []byte
}

func (w *bareWriter) Header() http.Header           { return w.header }
func (*bareWriter) WriteHeader(int)                 {}
func (*bareWriter) SetReadDeadline(time.Time) error { return nil }

func (w *bareWriter) Write(p []byte) (int, error) {
	w.body = append(w.body[:0], p...)
	return len(p), nil
}

func TestAReviewAllocatesOnlyItsDeadline(t *testing.T) {
	f, w := start(t), &bareWriter{header: http.Header{}}
	review, body := podReview("shop", "web", 0), new(bytes.Reader)
	request := httptest.NewRequest(http.MethodPost, "/validate?timeout=10s", bytes.NewReader(review))
	request.Body = io.NopCloser(body)
	allocations := testing.AllocsPerRun(100, func() {
		body.Reset(review)
		f.ServeHTTP(w, request)
	})
	assert.Contains(t, string(w.body), `"allowed":true`)
	assert.Equal(t, 1.0, allocations)
}
