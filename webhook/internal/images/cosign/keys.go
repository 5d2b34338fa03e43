package cosign

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"
)

// These bound the work that a certificate from a registry can cause.
const (
	maxIntermediates = 10
	maxRSABits       = 8192
)

var hashes = map[string]crypto.Hash{"": crypto.SHA256, "sha224": crypto.SHA224, "sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512}

// pemOf returns a field's PEM, which may have been written in base64.
func pemOf(text string) []byte {
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		decoded = []byte(text)
	}
	return bytes.TrimSpace(decoded)
}

// parseKey reads a public key, or takes it from a certificate.
func parseKey(text string) (crypto.PublicKey, error) {
	if !bytes.Contains(pemOf(text), []byte("BEGIN CERTIFICATE")) {
		return cryptoutils.UnmarshalPEMToPublicKey(pemOf(text))
	}
	certificates, err := parseCertificates(text, maxIntermediates+2)
	if err != nil {
		return nil, err
	}
	return certificates[0].PublicKey, nil
}

// parseCertificates reads at least one certificate.
func parseCertificates(text string, limit int) ([]*x509.Certificate, error) {
	pem := pemOf(text)
	if bytes.Count(pem, []byte("-----BEGIN")) > limit {
		return nil, fmt.Errorf("there are more than %d certificates", limit)
	}
	certificates, err := cryptoutils.UnmarshalCertificatesFromPEM(pem)
	if err != nil {
		return nil, err
	}
	if len(certificates) == 0 {
		return nil, errors.New("there is no certificate")
	}
	return certificates, prepareCertificates(certificates...)
}

func prepareCertificates(certificates ...*x509.Certificate) error {
	for _, c := range certificates {
		key, isRSA := c.PublicKey.(*rsa.PublicKey)
		if isRSA && key.N.BitLen() > maxRSABits {
			return fmt.Errorf("a certificate's key has more than %d bits", maxRSABits)
		}
		// Go does not know the "other name" in which Fulcio puts a user name. The subject check reads it.
		c.UnhandledCriticalExtensions = slices.DeleteFunc(c.UnhandledCriticalExtensions, func(id asn1.ObjectIdentifier) bool {
			return id.Equal(cryptoutils.SANOID)
		})
	}
	return nil
}

func isSameKey(a, b crypto.PublicKey) bool {
	key, isComparable := a.(interface{ Equal(crypto.PublicKey) bool })
	return isComparable && key.Equal(b)
}

// scheme is one way in which a key signs. Its hash is zero for plain Ed25519.
type scheme struct {
	signature.Verifier
	hash crypto.Hash
}

// schemesOf lists how a key may have signed. Unless the policy names another hash, that is with SHA-256,
// or with the hash that cosign 3 picks for the key.
func schemesOf(key crypto.PublicKey, hash crypto.Hash) ([]scheme, error) {
	candidates := []crypto.Hash{hash}
	switch key.(type) {
	case ed25519.PublicKey:
		candidates = []crypto.Hash{0, crypto.SHA512}
	case *ecdsa.PublicKey:
		details, err := signature.GetDefaultAlgorithmDetails(key)
		if err == nil && hash == crypto.SHA256 && details.GetHashType() != hash {
			candidates = append(candidates, details.GetHashType())
		}
	}
	var schemes []scheme
	for _, candidate := range candidates {
		load := []signature.LoadOption{options.WithHash(candidate)}
		if candidate != 0 {
			load = append(load, options.WithED25519ph())
		}
		verifier, err := signature.LoadVerifierWithOpts(key, load...)
		if err != nil {
			return nil, err
		}
		schemes = append(schemes, scheme{verifier, candidate})
	}
	return schemes, nil
}

// hashName is a hash's name in a digest or a Rekor entry.
func hashName(hash crypto.Hash) string {
	return strings.ToLower(strings.ReplaceAll(hash.String(), "-", ""))
}

func sum(hash crypto.Hash, content []byte) []byte {
	h := hash.New()
	h.Write(content)
	return h.Sum(nil)
}
