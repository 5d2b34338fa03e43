package cosign

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
)

const sctOID = "1.3.6.1.4.1.11129.2.4.2"

// checkIssuance checks that a trusted authority issued a certificate, and in public.
func (a *attestor) checkIssuance(ctx context.Context, leaf *x509.Certificate, intermediates []*x509.Certificate) error {
	_, hasSCT := extensionValue(leaf, sctOID)
	if !hasSCT && !a.IgnoreSCT {
		return errors.New("the certificate has no SCT")
	}
	chains, err := a.chains(ctx, leaf, intermediates, leaf.NotBefore)
	if err != nil || a.IgnoreSCT {
		return err
	}
	ctLogs, err := a.trust.logsOr(ctx, a.trust.ctLogs, (*root.TrustedRoot).CTLogs)
	if err != nil {
		return err
	}
	err = verify.VerifySignedCertificateTimestamp(chains, 1, &material{logs: ctLogs})
	if err != nil {
		return fmt.Errorf("the certificate has no SCT from a trusted log: %w", err)
	}
	return nil
}

// chains finds the ways from a certificate to a trusted authority that were valid at a time.
func (a *attestor) chains(ctx context.Context, leaf *x509.Certificate, intermediates []*x509.Certificate, at time.Time) ([][]*x509.Certificate, error) {
	if at.Before(leaf.NotBefore) || at.After(leaf.NotAfter) {
		return nil, fmt.Errorf("the certificate was not valid when it is known to have signed: it ran from %s to %s",
			leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339))
	}
	var chains [][]*x509.Certificate
	reason := errors.New("the trust root has none")
	if a.trust.roots != nil {
		issued, err := a.links.issuedUnder(a.trust.roots, intermediates)
		if err != nil {
			return nil, err
		}
		chains, reason = leaf.Verify(x509.VerifyOptions{
			Roots: poolOf(a.trust.roots), Intermediates: poolOf(issued), CurrentTime: at,
			KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
		})
	}
	// A bundle brings no intermediates, so a keyless signer's come from the trust root even if its roots do not.
	if reason != nil && (a.trust.roots == nil || a.IsKeyless && a.usesTrustRoot()) {
		trusted, err := a.trust.trustRoot(ctx)
		if err != nil {
			return nil, err
		}
		for _, authority := range a.authoritiesIn(trusted) {
			issued, err := a.links.issuedUnder(append([]*x509.Certificate{authority.Root}, authority.Intermediates...), intermediates)
			if err != nil {
				return nil, err
			}
			authority.Intermediates = slices.Concat(authority.Intermediates, issued)
			chains, reason = authority.Verify(leaf, at)
			if reason == nil {
				break
			}
		}
	}
	if reason != nil {
		return nil, fmt.Errorf("the certificate leads to no trusted authority: %w", reason)
	}
	return chains, nil
}

// authoritiesIn copies a trust root's authorities: all of them, or those whose root the attestor names.
func (a *attestor) authoritiesIn(trusted *root.TrustedRoot) []root.FulcioCertificateAuthority {
	var authorities []root.FulcioCertificateAuthority
	for _, candidate := range trusted.FulcioCertificateAuthorities() {
		authority, isFulcio := candidate.(*root.FulcioCertificateAuthority)
		if isFulcio && (a.trust.roots == nil || slices.ContainsFunc(a.trust.roots, authority.Root.Equal)) {
			authorities = append(authorities, *authority)
		}
	}
	return authorities
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, c := range certificates {
		pool.AddCert(c)
	}
	return pool
}
