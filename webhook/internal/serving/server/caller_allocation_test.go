//go:build !race

package server

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKnowingTheCallerAllocatesNothing(t *testing.T) {
	count := func(f fixture, path string) float64 {
		w := &bareWriter{header: http.Header{}}
		request, body := newReview(t, path)
		allocations := testing.AllocsPerRun(100, func() {
			_, _ = body.Seek(0, io.SeekStart) // The start is always there.
			f.ServeHTTP(w, request)
		})
		assert.Contains(t, string(w.body), `"allowed":true`)
		return allocations
	}
	g := new(guarded)
	open := start(t, g.configure, func(c *Config) { c.Cluster, c.CheckCaller = nil, nil })
	assert.Equal(t, count(open, "/validate"), count(start(t, g.configure), secretPrefix+"/validate"))
}
