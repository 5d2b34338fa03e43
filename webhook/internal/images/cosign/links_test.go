package cosign

import (
	"crypto/x509"
	"testing"

	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/testenv/cosignsigner"
)

func TestALegacySignatureBringsItsIntermediates(t *testing.T) {
	f, s := newFixture(t, cosignsigner.Legacy, true), cosignsigner.NewSigstore(t)
	f.sign(s.Keyless(t, release), how{})
	f.passes(f.signatures(images.Attestor{IsKeyless: true, Roots: s.Root, IgnoreTlog: true, CTLogKey: s.CTLogKey}))
	f.fails(f.signatures(images.Attestor{IsKeyless: true, Roots: cosignsigner.NewSigstore(t).Root, IgnoreTlog: true, CTLogKey: s.CTLogKey}), "no trusted authority")
}

func TestOnlyIntermediatesUnderATrustedRootAreKept(t *testing.T) {
	top, topKey, err := ca.GenerateRootCa()
	require.NoError(t, err)
	upper, upperKey, err := ca.GenerateTSAIntermediate(top, topKey)
	require.NoError(t, err)
	lower, _, err := ca.GenerateFulcioIntermediate(upper, upperKey)
	require.NoError(t, err)
	var lookalikes []*x509.Certificate
	for range maxLinks {
		lookalike, _, err := ca.GenerateRootCa()
		require.NoError(t, err)
		lookalikes = append(lookalikes, lookalike)
	}

	var l links
	kept, err := l.issuedUnder([]*x509.Certificate{top}, []*x509.Certificate{lower, lookalikes[0], upper, top})
	require.NoError(t, err)
	assert.Equal(t, []*x509.Certificate{upper, lower}, kept)
	_, err = l.issuedUnder([]*x509.Certificate{top}, lookalikes)
	assert.ErrorAs(t, err, new(unexamined))
}
