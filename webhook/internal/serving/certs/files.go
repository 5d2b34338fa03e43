package certs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const pollInterval = time.Second

// Files is a certificate and key in PEM files that may be replaced.
type Files struct {
	// Changed, if set before [Files.Watch], is called after each change.
	Changed func()

	certPath, keyPath, caPath string
	current                   atomic.Pointer[loaded]
}

type loaded struct {
	certPEM, keyPEM, caPEM []byte
	pair                   *tls.Certificate
}

// LoadFiles reads a certificate and its key. Without caPath, their CA is in any
// ca.crt beside the certificate, where cert-manager puts it.
func LoadFiles(certPath, keyPath, caPath string) (*Files, error) {
	f := &Files{certPath: certPath, keyPath: keyPath, caPath: caPath}
	if _, err := f.reload(); err != nil {
		return nil, err
	}
	return f, nil
}

// Current returns the last pair that was good.
func (f *Files) Current() *tls.Certificate { return f.current.Load().pair }

// CABundle returns the CA: from its file, or else the end of the chain if that signs itself. Otherwise it is nil.
func (f *Files) CABundle() []byte {
	current := f.current.Load()
	if len(current.caPEM) > 0 {
		return current.caPEM
	}
	last, err := x509.ParseCertificate(current.pair.Certificate[len(current.pair.Certificate)-1])
	if err != nil || !bytes.Equal(last.RawIssuer, last.RawSubject) {
		return nil
	}
	return encodePEM("CERTIFICATE", last.Raw)
}

// Watch follows the files until ctx ends. The two are seldom replaced at the
// same instant, so a pair that does not match leaves the old one in use.
func (f *Files) Watch(ctx context.Context, log *slog.Logger) {
	ticks := time.Tick(pollInterval)
	var reported string
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		changed, err := f.reload()
		if err != nil {
			if err.Error() != reported {
				log.Error("keeping the last good certificate", "error", err)
			}
			reported = err.Error()
			continue
		}
		reported = ""
		if changed {
			log.Info("reloaded the certificate", "file", f.certPath)
		}
		if changed && f.Changed != nil {
			f.Changed()
		}
	}
}

func (f *Files) reload() (changed bool, err error) {
	certPEM, err := os.ReadFile(f.certPath)
	if err != nil {
		return false, fmt.Errorf("reading the TLS certificate: %w", err)
	}
	keyPEM, err := os.ReadFile(f.keyPath)
	if err != nil {
		return false, fmt.Errorf("reading the TLS key: %w", err)
	}
	caPEM, err := os.ReadFile(cmp.Or(f.caPath, filepath.Join(filepath.Dir(f.certPath), "ca.crt")))
	if err != nil && f.caPath != "" {
		return false, fmt.Errorf("reading the CA: %w", err)
	}
	if last := f.current.Load(); last != nil && bytes.Equal(certPEM, last.certPEM) && bytes.Equal(keyPEM, last.keyPEM) && bytes.Equal(caPEM, last.caPEM) {
		return false, nil
	}
	pair, err := tls.X509KeyPair(toUTF8(certPEM), toUTF8(keyPEM))
	if err != nil {
		return false, fmt.Errorf("certificate %s with key %s: %w", f.certPath, f.keyPath, err)
	}
	if f.caPath != "" && !x509.NewCertPool().AppendCertsFromPEM(caPEM) {
		return false, fmt.Errorf("%s has no PEM certificate", f.caPath)
	}
	f.current.Store(&loaded{certPEM, keyPEM, caPEM, &pair})
	return true, nil
}

// toUTF8 honours a byte order mark, which editors on Windows write.
func toUTF8(content []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // What is broken is then no PEM.
	return text
}
