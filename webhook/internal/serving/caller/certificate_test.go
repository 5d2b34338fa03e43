package caller

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

type issued struct {
	*x509.Certificate
	key ed25519.PrivateKey
}

// issue makes a client's certificate. Without an issuer, it signs itself.
func issue(t *testing.T, issuer *issued, name string, edits ...func(*x509.Certificate)) *issued {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, edit := range edits {
		edit(template)
	}
	if issuer == nil {
		issuer = &issued{template, private}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, public, issuer.key)
	require.NoError(t, err)
	parsed, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &issued{parsed, private}
}

func TestClientCertificates(t *testing.T) {
	asCA := func(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true }
	root, other := issue(t, nil, "root", asCA), issue(t, nil, "other", asCA)
	middle, user := issue(t, root, "middle", asCA), issue(t, root, "user")
	certificates := Certificates{CAFile: filepath.Join(t.TempDir(), "ca.crt"), Names: []string{"apiserver"}}
	trust := func(ca *issued) {
		require.NoError(t, os.WriteFile(certificates.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw}), 0o600))
	}
	check := func(chain ...*issued) error {
		var caller server.Caller
		for _, each := range chain {
			caller.Certificates = append(caller.Certificates, each.Certificate)
		}
		return certificates.Check(t.Context(), caller)
	}

	trust(root)
	apiServer := issue(t, root, "apiserver")
	assert.NoError(t, check(apiServer))
	assert.NoError(t, check(issue(t, middle, "apiserver"), middle))
	assert.NoError(t, check(issue(t, root, "x", func(c *x509.Certificate) { c.DNSNames = []string{"apiserver"} })))
	for name, chain := range map[string][]*issued{
		"none":                        nil,
		"a user's":                    {user},
		"a user's, before a good one": {user, apiServer},
		"signed by a user":            {issue(t, user, "apiserver"), user},
		"of another CA":               {issue(t, other, "apiserver"), other},
		"expired":                     {issue(t, root, "apiserver", func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) })},
		"a server's":                  {issue(t, root, "apiserver", func(c *x509.Certificate) { c.ExtKeyUsage[0] = x509.ExtKeyUsageServerAuth })},
	} {
		var stranger *server.Stranger
		require.ErrorAs(t, check(chain...), &stranger, name)
		assert.Equal(t, server.ByCertificate, stranger.Check, name)
	}

	trust(other)
	assert.True(t, isStranger(check(apiServer)), "the CA has changed")
	require.NoError(t, os.Remove(certificates.CAFile))
	assert.ErrorIs(t, check(apiServer), os.ErrNotExist)
}
