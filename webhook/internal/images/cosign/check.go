package cosign

import (
	"bytes"
	"context"
	"crypto"
	"crypto/x509"
	"errors"
	"slices"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore/pkg/signature/options"
)

// signed is a candidate whose signature has been verified, though not yet the right of its key to sign.
type signed struct {
	*candidate
	key       crypto.PublicKey
	scheme    scheme
	signature []byte
	// certificate holds key. It is nil for a bare key.
	certificate *x509.Certificate
}

// check decides whether the attestor signed a candidate, and returns the time that a log or an authority vouches for, if any.
// What needs no network comes first, so that junk in a registry cannot cause a call to TUF or Rekor, nor meet their outage.
func (a *attestor) check(ctx context.Context, c *candidate) (time.Time, error) {
	s, err := a.checkSignature(c)
	if err != nil {
		return time.Time{}, err
	}
	leaf := c.leaf
	if a.key != nil {
		leaf = a.leaf
	}
	if leaf != nil {
		err = a.identity.check(leaf)
	}
	if err == nil && a.needsChain() {
		err = a.checkIssuance(ctx, leaf, c.intermediates)
	}
	if err != nil {
		return time.Time{}, err
	}
	times, err := a.signingTimes(ctx, s)
	if err != nil {
		return time.Time{}, err
	}
	if a.needsChain() {
		err = a.checkValidity(ctx, leaf, c.intermediates, times)
	}
	if err != nil || len(times) == 0 {
		return time.Time{}, err
	}
	return slices.MinFunc(times, time.Time.Compare), nil
}

func (a *attestor) checkSignature(c *candidate) (*signed, error) {
	s := &signed{candidate: c, key: a.key, certificate: a.leaf}
	if s.key == nil && c.leaf == nil {
		return nil, errors.New("it has no certificate")
	}
	if s.key == nil && len(c.signatures) > 1 {
		return nil, errors.New("it has several signatures for one certificate")
	}
	if c.leaf != nil && (s.key == nil || isSameKey(s.key, c.leaf.PublicKey)) {
		s.key, s.certificate = c.leaf.PublicKey, c.leaf
	}
	schemes, err := schemesOf(s.key, a.hash)
	if err != nil {
		return nil, err
	}
	message := c.message()
	for _, s.scheme = range schemes {
		digest := c.digest
		if !c.isMessage && s.scheme.hash != 0 {
			digest = sum(s.scheme.hash, message)
		}
		// Plain Ed25519 signs no digest, and would check the empty message in its place.
		if c.isMessage && s.scheme.hash == 0 {
			continue
		}
		for _, s.signature = range c.signatures {
			err = s.scheme.VerifySignature(bytes.NewReader(s.signature), bytes.NewReader(message), options.WithDigest(digest))
			if err == nil {
				return s, nil
			}
		}
	}
	return nil, errors.New("it was not made with this key")
}

// signingTimes checks the timestamp and the Rekor entry that the attestor asks for, and returns their times.
func (a *attestor) signingTimes(ctx context.Context, s *signed) ([]time.Time, error) {
	times := s.stampedBy(a.trust.timestampers)
	if a.TSAChain != "" && len(times) == 0 {
		return nil, errors.New("it has no timestamp from the trusted authority")
	}
	if !a.IgnoreTlog {
		logged, err := a.checkLogged(ctx, s)
		if err != nil {
			return nil, err
		}
		times = append(times, logged...)
	}
	// Rekor v2 tells no time, and a certificate needs one.
	if len(times) == 0 && len(s.timestamps) > 0 && a.usesTrustRoot() {
		trusted, err := a.trust.trustRoot(ctx)
		if err != nil {
			return nil, err
		}
		times = s.stampedBy(trusted.TimestampingAuthorities())
	}
	return times, nil
}

func (s *signed) stampedBy(authorities []root.TimestampingAuthority) []time.Time {
	var times []time.Time
	for _, timestamp := range s.timestamps {
		for _, authority := range authorities {
			verified, err := authority.Verify(timestamp, s.signature)
			if err != nil && s.envelopeText != nil {
				// For a legacy attestation, cosign has the whole envelope stamped.
				verified, err = authority.Verify(timestamp, s.envelopeText)
			}
			if err == nil {
				times = append(times, verified.Time)
			}
		}
	}
	return times
}

// checkValidity checks a certificate at each time of signing. If nobody vouches for one, it must be valid now.
func (a *attestor) checkValidity(ctx context.Context, leaf *x509.Certificate, intermediates []*x509.Certificate, times []time.Time) error {
	if len(times) == 0 {
		times = []time.Time{time.Now()}
	}
	for _, at := range times {
		_, err := a.chains(ctx, leaf, intermediates, at)
		if err != nil {
			return err
		}
	}
	return nil
}
