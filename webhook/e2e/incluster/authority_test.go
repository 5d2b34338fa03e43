//go:build e2e

package incluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const apiServerName = "api-server"

// authority is a CA for client certificates.
type authority struct {
	t           *testing.T
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

func newKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return key
}

func newAuthority(t *testing.T) *authority {
	key := newKey(t)
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "callers"}, key)
	require.NoError(t, err)
	return &authority{t, key, certificate}
}

func (a *authority) issue(name string) tls.Certificate {
	key := newKey(a.t)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	require.NoError(a.t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

func (a *authority) file() string { return certificateFile(a.t, a.certificate.Raw) }

// apiServerFlag has the API server show a certificate to each validating webhook that asks for one.
func (a *authority) apiServerFlag() string {
	issued := a.issue(apiServerName)
	key, err := keyutil.MarshalPrivateKeyToPEM(issued.PrivateKey)
	require.NoError(a.t, err)
	kubeconfig := tempFile(a.t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config",
		"users": [{"name": "*", "user": {"client-certificate": %q, "client-key": %q}}]}`, certificateFile(a.t, issued.Certificate[0]), tempFile(a.t, string(key))))
	return "--admission-control-config-file " + tempFile(a.t, fmt.Sprintf(`{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration",
		"plugins": [{"name": "ValidatingAdmissionWebhook",
		"configuration": {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "WebhookAdmissionConfiguration", "kubeConfigFile": %q}}]}`, kubeconfig))
}

func certificateFile(t *testing.T, der []byte) string {
	return tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
}

func tempFile(t *testing.T, content string) (path string) {
	path = filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
