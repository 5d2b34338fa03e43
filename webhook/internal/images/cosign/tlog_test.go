package cosign

import (
	"crypto"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/testenv/cosignsigner"
)

func TestIgnoreTlogAlsoWorksForAttestations(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		signer := cosignsigner.NewKey(f)
		f.sign(signer, how{})
		f.attest(signer, 1, how{})
		a := images.Attestor{Key: signer.PublicKey, RekorKey: cosignsigner.NewSigstore(f).RekorKey}
		f.fails(f.signatures(a), "no Rekor entry")
		f.fails(f.attestations(a), "no Rekor entry")
		f.passes(f.signatures(keyOf(signer)))
		f.passes(f.attestations(keyOf(signer)))
	})
}

func TestAnUnrelatedRekorEntryFails(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		s, key := cosignsigner.NewSigstore(f), cosignsigner.NewKey(f)
		key.Log = s
		for signer, a := range map[*cosignsigner.Signer]images.Attestor{key: {Key: key.PublicKey, RekorKey: s.RekorKey}, s.Keyless(f, release): keylessAt(s)} {
			f.nextImage()
			f.sign(signer, how{BorrowsEntry: true})
			f.attest(signer, 1, how{BorrowsEntry: true})
			f.attest(signer, 1, how{BorrowsEntry: true, LogsInToto: true})
			f.fails(f.signatures(a), "Rekor entry does not verify")
			f.fails(f.attestations(a), "Rekor entry does not verify")

			f.sign(signer, how{})
			f.attest(signer, 1, how{})
			f.passes(f.signatures(a))
			f.passes(f.attestations(a))
			a.RekorKey = s.CTLogKey
			f.fails(f.signatures(a), "Rekor entry does not verify")
		}
	})
}

func TestForgedEntriesAreBounded(t *testing.T) {
	f, s := newFixture(t, cosignsigner.Legacy, true), cosignsigner.NewSigstore(t)
	signer := s.Keyless(t, release)
	for range maxBadEntries + maxParallel + 1 {
		f.attest(signer, 1, how{BorrowsEntry: true})
	}
	f.fails(f.attestations(keylessAt(s)), "too many or too large")
}

func TestAnOldKindOfEntryIsChecked(t *testing.T) {
	f, s := newFixture(t, cosignsigner.Legacy, true), cosignsigner.NewSigstore(t)
	f.attest(s.Keyless(t, release), 1, how{LogsInToto: true})
	a := keylessAt(s)
	f.passes(f.attestations(a))
	a.RekorKey = s.CTLogKey
	f.fails(f.attestations(a), "Rekor entry does not verify")
}

func TestRekorIsSearchedForAnEntryThatIsNotAttached(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		s := cosignsigner.NewSigstore(f)
		signer, a := s.Keyless(f, release), keylessAt(s)
		f.sign(signer, how{OmitsEntry: true})
		f.attest(signer, 1, how{OmitsEntry: true})
		f.fails(f.signatures(a), "no Rekor entry")
		a.RekorURL, _ = serve(f.T, s)
		f.passes(f.signatures(a))
		f.passes(f.attestations(a))
		a.RekorURL, _ = serve(f.T, cosignsigner.NewSigstore(f))
		f.fails(f.signatures(a), "no Rekor entry")
		a.RekorURL, _ = serve(f.T, status(http.StatusTooManyRequests))
		f.errs(f.signatures(a), "429")

		// A stranger's signature does not meet the outage.
		f.nextImage()
		f.sign(cosignsigner.NewSigstore(f).Keyless(f, release), how{OmitsEntry: true})
		f.fails(f.signatures(a), "no trusted authority")
	})
}

func TestThePublicRekorIsAskedOnlyIfTUFNamesIt(t *testing.T) {
	address := func(a images.Attestor, named string) string {
		return (&attestor{Attestor: &a}).rekorAddress(logs{"id": {BaseURL: named}})
	}
	assert.Equal(t, publicRekor, address(images.Attestor{}, publicRekor))
	assert.Empty(t, address(images.Attestor{}, "https://rekor.example.com"))
	assert.Empty(t, address(images.Attestor{TrustedRoot: "{}"}, publicRekor))
}

func TestATimestampIsNeededIfAnAuthorityIsNamed(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		s, signer := cosignsigner.NewSigstore(f), cosignsigner.NewKey(f)
		a := keyOf(signer)
		a.TSAChain = s.TSAChain
		for _, tsa := range []*cosignsigner.Sigstore{nil, cosignsigner.NewSigstore(f)} {
			f.sign(signer, how{TSA: tsa})
			f.fails(f.signatures(a), "no timestamp")
		}
		f.sign(signer, how{TSA: s})
		f.attest(signer, 1, how{TSA: s})
		f.passes(f.signatures(a))
		f.passes(f.attestations(a))
	})
}

func TestRekorV2(t *testing.T) {
	virtual, err := ca.NewVirtualSigstore()
	require.NoError(t, err)
	parse := func() *candidate {
		entity, err := virtual.AttestHashedRekordV2(release.Subject, release.Issuer, json.RawMessage(`{}`))
		require.NoError(t, err)
		signer, _ := entity.VerificationContent()
		content, _ := entity.SignatureContent()
		c := &candidate{leaf: signer.Certificate()}
		entries, _ := entity.TlogEntries()
		c.entries = []*logEntry{entries[0].TransparencyLogEntry()}
		c.timestamps, _ = entity.Timestamps()
		require.NoError(t, c.open(content.EnvelopeContent().RawEnvelope()))
		return c
	}
	trusted, err := root.NewTrustedRoot(root.TrustedRootMediaType01, virtual.FulcioCertificateAuthorities(), nil, virtual.TimestampingAuthorities(), virtual.RekorLogs())
	require.NoError(t, err)
	a := &attestor{Attestor: &images.Attestor{IsKeyless: true, IgnoreSCT: true}, hash: crypto.SHA256, trust: &trust{given: trusted}}

	c := parse()
	signedAt, err := a.check(t.Context(), c)
	require.NoError(t, err)
	assert.NotEqual(t, time.Time{}, signedAt, "the trust root's authority tells the time")
	c.entries = parse().entries
	_, err = a.check(t.Context(), c)
	assert.ErrorContains(t, err, "Rekor entry does not verify")
}
