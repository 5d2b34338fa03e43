package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSelfSignedNames(t *testing.T) {
	for _, host := range []string{"stile.example", "192.0.2.7", "2001:db8::7"} {
		pair, ca, err := SelfSigned(host)
		require.NoError(t, err)
		roots := x509.NewCertPool()
		require.True(t, roots.AppendCertsFromPEM(ca))
		for _, name := range []string{"localhost", "127.0.0.1", "::1", host} {
			_, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name})
			assert.NoError(t, err)
		}
		assert.Error(t, pair.Leaf.VerifyHostname("other.example"))
	}
}

func newPair(t *testing.T) (pair *tls.Certificate, certPEM, keyPEM []byte) {
	pair, _, err := SelfSigned("")
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	require.NoError(t, err)
	return pair, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Leaf.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func TestFilesAreReloadedOnceTheyMatch(t *testing.T) {
	certPath, keyPath := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	synctest.Test(t, func(t *testing.T) {
		write := func(path string, content []byte) {
			require.NoError(t, os.WriteFile(path, content, 0o600))
			time.Sleep(3 * pollInterval)
			synctest.Wait()
		}
		_, err := LoadFiles(certPath, keyPath, "")
		require.ErrorContains(t, err, certPath)

		old, certPEM, keyPEM := newPair(t)
		write(certPath, append([]byte("\uFEFF"), certPEM...))
		write(keyPath, keyPEM)
		files, err := LoadFiles(certPath, keyPath, "")
		require.NoError(t, err)
		var log strings.Builder
		go files.Watch(t.Context(), slog.New(slog.NewTextHandler(&log, nil)))

		renewed, certPEM, keyPEM := newPair(t)
		write(certPath, certPEM)
		assert.Equal(t, old.Certificate, files.Current().Certificate)
		write(keyPath, keyPEM)
		assert.Equal(t, renewed.Certificate, files.Current().Certificate)
		assert.Equal(t, 1, strings.Count(log.String(), "keeping the last good certificate"))
	})
}
