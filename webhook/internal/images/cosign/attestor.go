package cosign

import (
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/stile-policy/stile/engine/images"
)

// maxRoots bounds a list of authorities, which unlike a chain may have many that are unrelated.
const maxRoots = 256

// attestor is an [images.Attestor] that has been parsed.
type attestor struct {
	*images.Attestor
	hash crypto.Hash
	// key is the signer's. It is nil if each signature brings a certificate.
	key crypto.PublicKey
	// leaf is the policy's own certificate for key, if it has one.
	leaf     *x509.Certificate
	identity identityCheck
	trust    *trust

	// These count the work for one question.
	searches, badEntries atomic.Int32
	links                links
}

func parseAttestor(given *images.Attestor, repositories *tufCache) (*attestor, error) {
	a := &attestor{Attestor: given, hash: hashes[given.Hash]}
	if a.hash == 0 {
		return nil, fmt.Errorf("the hash %q is unknown", a.Hash)
	}
	err := a.parseSigner()
	if err != nil {
		return nil, err
	}
	a.identity, err = newIdentityCheck(given)
	if err != nil {
		return nil, err
	}
	if a.Key != "" && !a.identity.isEmpty() {
		return nil, errors.New("a key has no identity or extensions to check")
	}
	a.trust, err = newTrust(given, repositories)
	return a, err
}

func (a *attestor) parseSigner() error {
	switch {
	case a.Key != "":
		key, err := parseKey(a.Key)
		if err != nil {
			return fmt.Errorf("key: %w", err)
		}
		a.key = key
	case a.Certificate != "":
		certificates, err := parseCertificates(a.Certificate, maxIntermediates+2)
		if err != nil {
			return fmt.Errorf("certificate: %w", err)
		}
		a.leaf, a.key = certificates[0], certificates[0].PublicKey
	case a.CertificateChain != "" || a.IsKeyless:
		return nil
	default:
		// A key that came out empty must not stand for every keyless signer.
		return errors.New("it has no key and no certificate, and is not keyless")
	}
	_, err := schemesOf(a.key, a.hash)
	return err
}

// needsChain is whether the signer's certificate must lead to an authority.
func (a *attestor) needsChain() bool {
	return a.key == nil || a.leaf != nil && a.CertificateChain != ""
}

// usesTrustRoot is whether the trust root is at hand, or is needed for every signature anyway.
// Otherwise, nothing that a signature brings may cause it to be fetched.
func (a *attestor) usesTrustRoot() bool {
	t := a.trust
	return t.given != nil || !a.IgnoreTlog && t.rekorLogs == nil || a.needsChain() && (t.roots == nil || !a.IgnoreSCT && t.ctLogs == nil)
}
