package server

import (
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStart(t *testing.T) {
	dir := t.TempDir()
	floor := filepath.Join(dir, "floor")
	output, err := exec.Command("go", "build", "-o", floor, "../../../cmd/floor").CombinedOutput()
	require.NoError(t, err, "%s", output)
	certificate, err := NewCertificate(dir)
	require.NoError(t, err)

	t.Run("waits until the server is ready", func(t *testing.T) {
		server, err := Start(t.Context(), certificate, floor)
		require.NoError(t, err)
		defer server.Stop()
		assert.Regexp(t, `^https://127\.0\.0\.1:\d+$`, server.URL)
		assert.Greater(t, server.ReadyAfter, time.Duration(0))
	})
	t.Run("shows the log of a server that ends", func(t *testing.T) {
		_, err := Start(t.Context(), certificate, floor, "--no-such-flag")
		assert.ErrorContains(t, err, "ended before it was ready (exit status 2)")
		assert.ErrorContains(t, err, "not defined: -no-such-flag")
	})
}

func TestAddressIsNotTakenFromHalfALine(t *testing.T) {
	var log logTail
	for _, write := range []struct{ text, want string }{
		{"listen=127.0.0.1:0\naddress=127.0.0.1:40", ""},
		{"123\n", "127.0.0.1:40123"},
		{"client=127.0.0.1:50000\n", "127.0.0.1:40123"},
	} {
		_, err := log.Write([]byte(write.text))
		require.NoError(t, err)
		assert.Equal(t, write.want, log.address())
	}
}
