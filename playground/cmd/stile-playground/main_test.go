package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestItServesAtTheURLThatItPrints(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, stdout := io.Pipe()
	go func() {
		stdout.CloseWithError(run(ctx, []string{"--listen", "localhost:0"}, fstest.MapFS{"index.html": {}}, stdout, io.Discard))
	}()
	lines := bufio.NewScanner(printed)
	require.True(t, lines.Scan(), lines.Err())
	response, err := http.Get(lines.Text())
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusOK, response.StatusCode)
	stop()
	assert.False(t, lines.Scan())
	assert.NoError(t, lines.Err())
}

func TestBadFlags(t *testing.T) {
	for want, args := range map[string][]string{
		"not a loopback address": {"--listen", "0.0.0.0:0"},
		"expected HOST:PORT":     {"--listen", "8484"},
		"is not a folder":        {"--listen", ":0", "--watch", "main.go"},
		"is a folder":            {"--listen", ":0", "--follow", "."},
		"unexpected argument":    {"policies"},
	} {
		assert.ErrorContains(t, run(t.Context(), args, fstest.MapFS{}, io.Discard, io.Discard), want)
	}
}
