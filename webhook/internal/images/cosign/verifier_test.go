package cosign

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
	"github.com/stile-policy/stile/webhook/internal/testenv/cosignsigner"
)

func TestBundlesAreFoundByFallbackTagMislabelledOrNotAndWorkWithKeys(t *testing.T) {
	for _, layout := range []cosignsigner.Layout{cosignsigner.Bundle, cosignsigner.MislabelledBundle, cosignsigner.Legacy, cosignsigner.LegacyReferrer} {
		for _, hasAPI := range []bool{true, false} {
			t.Run(fmt.Sprint(layout, " API ", hasAPI), func(t *testing.T) {
				f, signer := newFixture(t, layout, hasAPI), cosignsigner.NewKey(t)
				f.fails(f.signatures(keyOf(signer)), "no signature was found")
				f.sign(signer, how{})
				f.attest(signer, 1, how{})
				f.passes(f.signatures(keyOf(signer)))
				f.passes(f.attestations(keyOf(signer)))
				f.fails(f.signatures(keyOf(cosignsigner.NewKey(t))), "not made with this key")
				f.fails(f.attestations(keyOf(cosignsigner.NewKey(t))), "not made with this key")
			})
		}
	}
}

func TestOneLayoutDoesNotHideTheOther(t *testing.T) {
	f, old, current := newFixture(t, cosignsigner.Legacy, true), cosignsigner.NewKey(t), cosignsigner.NewKey(t)
	f.sign(old, how{})
	current.Sign(t, f.image, how{})
	f.passes(f.signatures(keyOf(old)))
	f.passes(f.signatures(keyOf(current)))

	f.breaks("/referrers/", http.StatusBadGateway)
	f.passes(f.signatures(keyOf(old)))
	f.errs(f.signatures(keyOf(current)), "502")
	f.breaks("/referrers/", http.StatusForbidden)
	f.fails(f.signatures(keyOf(current)), "403")
}

func TestKindsOfKey(t *testing.T) {
	p384, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	require.NoError(t, err)
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	_, edKey, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	inBothLayouts(t, func(f *fixture) {
		for _, c := range []struct {
			key     crypto.Signer
			hash    crypto.Hash
			named   string
			isValid bool
		}{
			{p384, crypto.SHA256, "", true}, {p384, crypto.SHA384, "", true}, {p384, crypto.SHA512, "sha512", true},
			{p384, crypto.SHA224, "sha224", true}, {p384, crypto.SHA512, "", false}, {p384, crypto.SHA256, "sha384", false},
			{rsaKey, crypto.SHA256, "", true}, {rsaKey, crypto.SHA512, "sha512", true}, {edKey, crypto.SHA256, "", true},
		} {
			f.nextImage()
			signer := cosignsigner.FromKey(f, c.key, c.hash)
			f.sign(signer, how{})
			err := f.signatures(images.Attestor{Key: signer.PublicKey, Hash: c.named, IgnoreTlog: true})
			assert.Equal(f, c.isValid, err == nil, "%T signed with %s and checked with %q: %v", c.key, c.hash, c.named, err)
		}
	})
}

func TestWhatIsCopiedFromAnotherImageFails(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		signer, copied := cosignsigner.NewKey(f), how{Claims: f.registry.PushImage("app:other").DigestStr()}
		f.sign(signer, copied)
		f.attest(signer, 1, copied)
		signer.SignManifest(f, f.image, copied)
		f.fails(f.signatures(keyOf(signer)), "about another image")
		f.fails(f.attestations(keyOf(signer)), "about another image")
	})
}

func TestAnAttestationIsNotASignature(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		signer := cosignsigner.NewKey(f)
		f.attest(signer, 1, how{})
		f.fails(f.signatures(keyOf(signer)), "no signature was found")
		signer.SignManifest(f, f.image, how{})
		f.passes(f.signatures(keyOf(signer)))
		f.fails(f.signatures(keyOf(cosignsigner.NewKey(f))), "not made with this key")
	})
	// The label is not signed, so the statement itself decides.
	wanted := claim{digest: "sha256:00", isSignature: true, predicateType: signPredicate}
	assert.ErrorIs(t, wanted.checkStatement([]byte(`{"predicateType":"x","subject":[{"digest":{"sha256":"00"}}]}`)), otherType("x"))
}

func TestRepositoryAndTagPrefix(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		signer := cosignsigner.NewKey(f)
		a := keyOf(signer)
		a.Repository, a.TagPrefix = f.registry.Host+"/signatures", "team-"
		f.sign(signer, how{Repository: a.Repository, TagPrefix: a.TagPrefix})
		f.passes(f.signatures(a))
		f.fails(f.signatures(keyOf(signer)), "no signature was found")
		a.TagPrefix = "../"
		f.fails(f.signatures(a), "cannot start a tag")
	})
}

func TestAnUnusableAttestorIsAnError(t *testing.T) {
	f, s := newFixture(t, cosignsigner.Legacy, true), cosignsigner.NewSigstore(t)
	for reason, a := range map[string]images.Attestor{
		"has no key":         {},
		"key:":               {Key: "junk"},
		"hash":               {Key: s.RekorKey, Hash: "md5"},
		"no identity":        {Key: s.RekorKey, Identities: []images.Identity{{}}},
		"identity:":          {IsKeyless: true, Identities: []images.Identity{{Subjects: []string{"("}}}},
		`"colour" is unknow`: {IsKeyless: true, Extensions: map[string]string{"colour": "red"}},
		"roots:":             {IsKeyless: true, Roots: "junk"},
		"more than 11":       {Certificate: s.Root, CertificateChain: strings.Repeat(s.Root, 12)},
		"Rekor key:":         {IsKeyless: true, RekorKey: "junk"},
		"TSA chain:":         {IsKeyless: true, TSAChain: "junk"},
		"trusted root:":      {IsKeyless: true, TrustedRoot: "{"},
	} {
		f.errs(f.signatures(a), reason)
	}
	assert.Empty(t, f.registry.Requests())
}

func TestEveryVerifiedAttestationIsReturnedOldestFirst(t *testing.T) {
	f, s, signer := newFixture(t, cosignsigner.Legacy, true), cosignsigner.NewSigstore(t), cosignsigner.NewKey(t)
	signer.Log = s
	for _, age := range []int{2, 4, 1, 3} {
		layout := []cosignsigner.Layout{cosignsigner.Legacy, cosignsigner.Bundle}[age%2]
		signer.Attest(t, f.image, scanType, age, how{Layout: layout, LoggedAt: time.Now().Add(-time.Duration(age) * time.Minute)})
	}
	f.attest(cosignsigner.NewKey(t), "foreign", how{})
	signer.Attest(t, f.image, "https://cosign.sigstore.dev/attestation/vuln/v1", "other type", how{})
	a := images.Attestor{Key: signer.PublicKey, RekorKey: s.RekorKey}
	predicates, err := f.predicates(a)
	require.NoError(t, err)
	assert.Equal(t, []string{"4", "3", "2", "1"}, predicates)

	statements, err := f.verifier.Attestations(t.Context(), f.client, f.image, &a, "vuln")
	require.NoError(t, err)
	assert.Len(t, statements, 1)

	f.breaks("/referrers/", http.StatusServiceUnavailable)
	f.errs(f.attestations(a), "503")
	f.breaks(".att", http.StatusForbidden)
	f.fails(f.attestations(a), "could be examined")
}

// pushLayers puts layers of any content under a legacy tag.
func (f *fixture) pushLayers(suffix string, mediaType types.MediaType, notes map[string]string, contents ...string) {
	var layers []mutate.Addendum
	for _, content := range contents {
		layers = append(layers, mutate.Addendum{Layer: static.NewLayer([]byte(content), mediaType), Annotations: notes})
	}
	image, err := mutate.Append(empty.Image, layers...)
	require.NoError(f, err)
	f.registry.Push("app:"+strings.Replace(f.image.DigestStr(), ":", "-", 1)+suffix, image)
}

func TestLimitsHideNoAttestationSilently(t *testing.T) {
	f, signer := newFixture(t, cosignsigner.Bundle, true), cosignsigner.NewKey(t)
	f.attest(signer, 1, how{})
	f.pushLayers(".att", dsseType, nil, "junk")
	f.passes(f.attestations(keyOf(signer)))
	f.pushLayers(".att", dsseType, nil, strings.Fields(strings.Repeat("junk ", maxLayers+1))...)
	f.fails(f.attestations(keyOf(signer)), "more than 128 layers")

	huge := strings.Repeat("x", registry.MaxBlobBytes+1)
	f.pushLayers(".att", dsseType, nil, huge)
	f.fails(f.attestations(keyOf(signer)), "over the limit")
	f.pushLayers(".att", dsseType, map[string]string{"predicateType": "spdx"}, huge)
	f.passes(f.attestations(keyOf(signer)))
}

func TestMalformedLayersAreFailures(t *testing.T) {
	f, s := newFixture(t, cosignsigner.Legacy, true), cosignsigner.NewSigstore(t)
	contents := []string{"", "null", "{}", "[", `{"payloadType":"application/vnd.in-toto+json","payload":"bnVsbA==","signatures":[{}]}`,
		`{"mediaType":"application/vnd.dev.sigstore.bundle.v0.3+json","verificationMaterial":{"publicKey":{}},"messageSignature":{}}`}
	for _, mediaType := range []types.MediaType{dsseType, bundleTypes} {
		for _, note := range []string{"other", signatureNote, certificateNote, chainNote, entryNote, timestampNote} {
			notes := map[string]string{signatureNote: "AAAA"}
			notes[note] = "{}"
			f.pushLayers(".sig", mediaType, notes, contents...)
			f.pushLayers(".att", mediaType, notes, contents...)
			f.fails(f.signatures(keylessAt(s)), "no signature verifies")
			f.fails(f.attestations(keylessAt(s)), "verifies")
		}
	}
}
