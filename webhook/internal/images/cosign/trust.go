package cosign

import (
	"bytes"
	"context"
	"crypto"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"

	"github.com/stile-policy/stile/engine/images"
)

const maxTrustedRootBytes = 1 << 20

// logs are transparency logs, by their IDs in hex.
type logs = map[string]*root.TransparencyLog

// trust has what an attestor brings. A field is nil if it is left to the trust root.
type trust struct {
	roots             []*x509.Certificate
	rekorLogs, ctLogs logs
	timestampers      []root.TimestampingAuthority

	given        *root.TrustedRoot
	source       tufSource
	repositories *tufCache
}

func newTrust(a *images.Attestor, repositories *tufCache) (*trust, error) {
	t := &trust{source: repositories.sourceOf(a), repositories: repositories}
	var err error
	parse := func(field, text string, set func() error) {
		if err != nil || text == "" {
			return
		}
		err = set()
		if err != nil {
			err = fmt.Errorf("%s: %w", field, err)
		}
	}
	parse("roots", a.Roots, func() (err error) {
		t.roots, err = parseCertificates(a.Roots, maxRoots)
		return err
	})
	parse("certificate chain", a.CertificateChain, func() (err error) {
		limit := maxRoots
		if a.Certificate != "" {
			limit = maxIntermediates + 1
		}
		t.roots, err = parseCertificates(a.CertificateChain, limit)
		return err
	})
	parse("Rekor key", a.RekorKey, func() (err error) {
		t.rekorLogs, err = parseLog(a.RekorKey, a.RekorURL)
		return err
	})
	parse("CT log key", a.CTLogKey, func() (err error) {
		t.ctLogs, err = parseLog(a.CTLogKey, "")
		return err
	})
	parse("TSA chain", a.TSAChain, func() (err error) {
		t.timestampers, err = parseTimestampers(a.TSAChain)
		return err
	})
	parse("trusted root", a.TrustedRoot, func() (err error) {
		if len(a.TrustedRoot) > maxTrustedRootBytes {
			return fmt.Errorf("it has more than %d bytes", maxTrustedRootBytes)
		}
		t.given, err = root.NewTrustedRootFromJSON([]byte(a.TrustedRoot))
		return err
	})
	return t, err
}

func parseLog(keyPEM, address string) (logs, error) {
	key, err := parseKey(keyPEM)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return nil, err
	}
	id := sum(crypto.SHA256, der)
	return logs{hex.EncodeToString(id): {
		BaseURL: address, ID: id, PublicKey: key, HashFunc: crypto.SHA256, SignatureHashFunc: crypto.SHA256,
		ValidityPeriodStart: time.Unix(0, 0),
	}}, nil
}

func parseTimestampers(chain string) ([]root.TimestampingAuthority, error) {
	certificates, err := parseCertificates(chain, maxIntermediates+2)
	if err != nil {
		return nil, err
	}
	var shared root.SigstoreTimestampingAuthority
	var roots []*x509.Certificate
	for _, c := range certificates {
		switch {
		case !c.IsCA && shared.Leaf != nil:
			return nil, errors.New("it has more than one leaf")
		case !c.IsCA:
			shared.Leaf = c
		case bytes.Equal(c.RawSubject, c.RawIssuer):
			roots = append(roots, c)
		default:
			// In X.509 an issuer that lists no usage has them all, but the library wants this one listed.
			if len(c.ExtKeyUsage)+len(c.UnknownExtKeyUsage) == 0 {
				c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping}
			}
			shared.Intermediates = append(shared.Intermediates, c)
		}
	}
	if len(roots) == 0 {
		return nil, errors.New("it has no root")
	}
	var authorities []root.TimestampingAuthority
	for _, c := range roots {
		authority := shared
		authority.Root = c
		authorities = append(authorities, &authority)
	}
	return authorities, nil
}

func (t *trust) trustRoot(ctx context.Context) (*root.TrustedRoot, error) {
	if t.given != nil {
		return t.given, nil
	}
	return t.repositories.get(ctx, t.source)
}

// logsOr returns the attestor's own logs, or else those of the trust root.
func (t *trust) logsOr(ctx context.Context, own logs, of func(*root.TrustedRoot) logs) (logs, error) {
	if own != nil {
		return own, nil
	}
	trusted, err := t.trustRoot(ctx)
	if err != nil {
		return nil, err
	}
	return of(trusted), nil
}

// material gives sigstore-go the part of the trust that one check needs.
type material struct {
	root.BaseTrustedMaterial
	logs logs
	key  scheme
}

func (m *material) RekorLogs() logs { return m.logs }
func (m *material) CTLogs() logs    { return m.logs }

func (m *material) PublicKeyVerifier(string) (root.TimeConstrainedVerifier, error) {
	return root.NewExpiringKey(m.key.Verifier, time.Time{}, time.Time{}), nil
}
