package cosign

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/testenv/cosignsigner"
)

func TestIdentityRegularExpressionsAreEnforced(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		s := cosignsigner.NewSigstore(f)
		f.sign(s.Keyless(f, release), how{})
		f.attest(s.Keyless(f, release), 1, how{})
		type list = []string
		for _, c := range []struct {
			identities []images.Identity
			isValid    bool
		}{
			{nil, true},
			{[]images.Identity{{Subjects: list{"^other", `@example\.com$`}, Issuers: list{"^https:", "id"}}}, true},
			{[]images.Identity{{Subjects: list{"^other"}}, {Subjects: list{"release"}}}, true},
			{[]images.Identity{{Subjects: list{"^other"}}}, false},
			{[]images.Identity{{Subjects: list{"release"}, Issuers: list{"^https:", "other"}}}, false},
			{[]images.Identity{{Subjects: list{"release"}, Issuers: list{"other"}}, {Subjects: list{"other"}, Issuers: list{"id"}}}, false},
		} {
			a := keylessAt(s)
			a.Identities = c.identities
			for _, err := range []error{f.signatures(a), f.attestations(a)} {
				if c.isValid {
					f.passes(err)
				} else {
					f.fails(err, `another identity: subject "release@example.com"`)
				}
			}
		}
	})
}

func TestACertificateWithoutAlternativeNamesFailsASubjectCheck(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		s := cosignsigner.NewSigstore(f)
		f.sign(s.Keyless(f, cosignsigner.Identity{Issuer: release.Issuer}), how{})
		a := keylessAt(s)
		f.passes(f.signatures(a))
		a.Identities = []images.Identity{{Subjects: []string{".*"}}}
		f.fails(f.signatures(a), "another identity")
	})
}

func TestOneSignatureMustMeetBothIdentityAndAnnotations(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		s := cosignsigner.NewSigstore(f)
		a := keylessAt(s)
		a.Identities, a.Annotations = []images.Identity{{Subjects: []string{"^release@"}}}, map[string]string{"stage": "prod"}
		f.sign(s.Keyless(f, release), how{Annotations: map[string]string{"stage": "test"}})
		f.sign(s.Keyless(f, cosignsigner.Identity{Subject: "other@example.com"}), how{Annotations: a.Annotations})
		f.fails(f.signatures(a), "lacks the annotation stage=prod")
		f.sign(s.Keyless(f, release), how{Annotations: map[string]string{"stage": "prod", "more": "too"}})
		f.passes(f.signatures(a))
	})
}

func TestBundlesHonourAnnotationsExtensionsRootsAndRepository(t *testing.T) {
	runner, err := asn1.MarshalWithParams("hosted", "utf8")
	require.NoError(t, err)
	identity := release
	identity.Extensions = []pkix.Extension{
		{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, 6}, Value: []byte("refs/tags/v1")},
		{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, 11}, Value: runner},
	}
	inBothLayouts(t, func(f *fixture) {
		s := cosignsigner.NewSigstore(f)
		a := keylessAt(s)
		a.Repository, a.Annotations = f.registry.Host+"/signatures", map[string]string{"stage": "prod"}
		a.Extensions = map[string]string{"githubWorkflowRef": "refs/tags/*", "oidcIssuer": release.Issuer, "1.3.6.1.4.1.57264.1.11": "hosted"}
		f.sign(s.Keyless(f, identity), how{Repository: a.Repository, Annotations: a.Annotations})
		f.passes(f.signatures(a))
		for reason, change := range map[string]func(*images.Attestor){
			"lacks the annotation":   func(a *images.Attestor) { a.Annotations = map[string]string{"stage": ""} },
			`not "refs/tags"`:        func(a *images.Attestor) { a.Extensions = map[string]string{"1.3.6.1.4.1.57264.1.6": "refs/tags"} },
			"lacks the extension":    func(a *images.Attestor) { a.Extensions = map[string]string{"githubWorkflowSha": "*"} },
			"no trusted authority":   func(a *images.Attestor) { a.Roots = cosignsigner.NewSigstore(f).Roots },
			"no SCT from a trusted":  func(a *images.Attestor) { a.CTLogKey = s.RekorKey },
			"no signature was found": func(a *images.Attestor) { a.Repository = "" },
		} {
			changed := a
			change(&changed)
			f.fails(f.signatures(changed), reason)
		}
	})
}

func TestCertificatesAndChains(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		s, other := cosignsigner.NewSigstore(f), cosignsigner.NewSigstore(f)
		signer := s.Keyless(f, cosignsigner.Identity{OmitsSCT: true})
		f.sign(signer, how{})
		check := func(certificate, chain string) error {
			return f.signatures(images.Attestor{Certificate: certificate, CertificateChain: chain, RekorKey: s.RekorKey, IgnoreSCT: true})
		}
		f.passes(check(signer.Certificate, ""))
		f.passes(check(base64.StdEncoding.EncodeToString([]byte(signer.Certificate)), s.Roots))
		f.passes(check("", s.Roots))
		f.passes(f.signatures(images.Attestor{Key: signer.Certificate, RekorKey: s.RekorKey}))
		f.passes(f.signatures(images.Attestor{Key: signer.PublicKey, RekorKey: s.RekorKey}))
		f.fails(check(s.Keyless(f, release).Certificate, s.Roots), "not made with this key")
		f.fails(check(signer.Certificate, other.Roots), "no trusted authority")
		f.fails(check("", other.Roots), "no trusted authority")
		f.fails(f.signatures(keylessAt(s)), "has no SCT")
		assert.Zero(f, f.tufCalls.Load())
	})
}

func TestRootsNarrowTheTrustRoot(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		s := cosignsigner.NewSigstore(f)
		f.sign(s.Keyless(f, release), how{})
		f.passes(f.signatures(images.Attestor{IsKeyless: true, Roots: s.Root, TrustedRoot: s.TrustedRoot}))
		f.fails(f.signatures(images.Attestor{IsKeyless: true, Roots: cosignsigner.NewSigstore(f).Root, TrustedRoot: s.TrustedRoot}), "no trusted authority")
	})
}

func TestACertificateMustHaveBeenValidWhenItSigned(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		s := cosignsigner.NewSigstore(f)
		before := time.Now()
		expired, a := s.Keyless(f, cosignsigner.Identity{Lifetime: 50 * time.Second}), keylessAt(s)
		f.sign(expired, how{})
		f.fails(f.signatures(a), "was not valid")
		f.sign(expired, how{LoggedAt: before.Add(-12 * time.Second)})
		f.passes(f.signatures(a))
		a.IgnoreTlog = true
		f.fails(f.signatures(a), "was not valid")
	})
}

func TestAnAttestationMustHaveTheAnnotationsToo(t *testing.T) {
	inBothLayouts(t, func(f *fixture) {
		s := cosignsigner.NewSigstore(f)
		a := keylessAt(s)
		a.Annotations = map[string]string{"stage": "prod"}
		f.attest(s.Keyless(f, release), map[string]any{}, how{})
		f.fails(f.attestations(a), "lacks the annotation stage=prod")
		f.attest(s.Keyless(f, release), map[string]any{}, how{Annotations: a.Annotations})
		f.passes(f.attestations(a))
	})
}
