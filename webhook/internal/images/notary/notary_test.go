package notary

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/notaryproject/notation-core-go/testhelper"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
	"github.com/stile-policy/stile/webhook/internal/testenv/notarysigner"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

const scanType = "application/vnd.example.scan+json"

type fixture struct {
	*testing.T
	server   *testregistry.Registry
	signer   *notarysigner.Signer
	image    name.Digest
	attestor *images.Attestor
}

func newFixture(t *testing.T, hasAPI bool) fixture {
	server, signer := testregistry.Start(t, testregistry.Options{HasReferrersAPI: hasAPI}), notarysigner.New(t)
	return fixture{t, server, signer, server.PushImage("app:v1"), &images.Attestor{IsNotary: true, Certificate: signer.Authority}}
}

func (f fixture) verify() error {
	payloads, err := Signatures(f.Context(), new(registry.Pool).Client(nil, false), f.image, f.attestor)
	if err == nil {
		require.Len(f, payloads, 1)
		assert.Contains(f, string(payloads[0]), f.image.DigestStr())
	}
	return err
}

func (f fixture) predicates() (predicates []string, _ error) {
	statements, err := Attestations(f.Context(), new(registry.Pool).Client(nil, false), f.image, f.attestor, scanType)
	for _, raw := range statements {
		var statement struct {
			PredicateType string
			Predicate     json.RawMessage
		}
		require.NoError(f, json.Unmarshal(raw, &statement))
		assert.Equal(f, scanType, statement.PredicateType)
		predicates = append(predicates, string(statement.Predicate))
	}
	return predicates, err
}

func (f fixture) fails(err error, part string) {
	f.Helper()
	assert.ErrorContains(f, err, part)
	assert.False(f, registry.IsOutage(err))
}

func TestOnlyASignatureUnderTheAuthorityCounts(t *testing.T) {
	for _, hasAPI := range []bool{true, false} {
		for _, format := range []string{notarysigner.JWS, notarysigner.COSE} {
			f := newFixture(t, hasAPI)
			f.fails(f.verify(), "no Notary signature was found")
			notarysigner.New(t).Sign(f.server, f.image)
			f.fails(f.verify(), "trusted authority")
			f.signer.Options.SignatureMediaType = format
			f.signer.Sign(f.server, f.image)
			assert.NoError(t, f.verify())
			f.attestor.Certificate, f.attestor.CertificateChain = notarysigner.New(t).Authority, f.signer.Authority
			assert.NoError(t, f.verify())
		}
	}
}

func TestASignatureOfAnotherImageFails(t *testing.T) {
	f := newFixture(t, true)
	notarysigner.Attach(t, f.server, f.image, signatureType, notarysigner.JWS, f.signer.Envelope(f.server, f.server.PushImage("app:other")))
	f.fails(f.verify(), "for other content")
}

func TestTenSignaturesAreTried(t *testing.T) {
	f := newFixture(t, true)
	for i := range 12 {
		notarysigner.Attach(t, f.server, f.image, signatureType, []string{notarysigner.JWS, notarysigner.COSE, "text/plain"}[i%3], fmt.Append(nil, i))
	}
	f.fails(f.verify(), "(10 tried): it is malformed")
	assert.Equal(t, 10, f.server.Count("blobs"))
}

func TestATimestampAuthorityMakesATimestampNecessary(t *testing.T) {
	f := newFixture(t, true)
	f.signer.Sign(f.server, f.image)
	f.attestor.TSAChain = notarysigner.New(t).Authority
	f.fails(f.verify(), "trusted timestamp")
}

func TestSignaturesMayLiveInAnotherRepository(t *testing.T) {
	f := newFixture(t, false)
	elsewhere := f.server.Tag("signatures:v1").Digest(f.image.DigestStr())
	notarysigner.Attach(t, f.server, elsewhere, signatureType, notarysigner.JWS, f.signer.Envelope(f.server, f.image))
	f.fails(f.verify(), "was found")
	f.attestor.Repository = elsewhere.Repository.Name()
	assert.NoError(t, f.verify())
}

func TestMissingTrustAndAnOutageAreErrors(t *testing.T) {
	f := newFixture(t, true)
	f.signer.Sign(f.server, f.image)
	f.signer.Attest(f.server, f.image, scanType, "{}")
	f.server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		isBlob := strings.Contains(r.URL.Path, "blobs")
		if isBlob {
			w.WriteHeader(http.StatusBadGateway)
		}
		return isBlob
	})
	assert.True(t, registry.IsOutage(f.verify()))
	_, err := f.predicates()
	assert.True(t, registry.IsOutage(err))
	f.server.Intercept(nil)
	for _, certificate := range []string{"", "text"} {
		f.attestor.Certificate = certificate
		assert.True(t, registry.IsOutage(f.verify()))
	}
}

func TestARevokedCertificateFails(t *testing.T) {
	chain := testhelper.GetRevokableRSAChainWithRevocations(2, false, true)
	leaf, root := chain[0], chain[1]
	revoked := big.NewInt(7)
	lists := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		list, err := x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
			Number: big.NewInt(1), NextUpdate: time.Now().Add(time.Hour),
			RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: revoked, RevocationTime: time.Now().Add(-time.Hour)}},
		}, root.Cert, root.PrivateKey)
		assert.NoError(t, err)
		_, _ = w.Write(list)
	}))
	defer lists.Close()
	verify := func(serial *big.Int) error {
		template := *leaf.Cert
		template.SerialNumber, template.CRLDistributionPoints, template.OCSPServer = serial, []string{lists.URL}, nil
		der, err := x509.CreateCertificate(rand.Reader, &template, root.Cert, leaf.PrivateKey.Public(), root.PrivateKey)
		require.NoError(t, err)
		certificate, err := x509.ParseCertificate(der)
		require.NoError(t, err)
		f, signer := newFixture(t, true), notarysigner.WithChain(t, leaf.PrivateKey, certificate, root.Cert)
		signer.Sign(f.server, f.image)
		f.attestor.Certificate = signer.Authority
		return f.verify()
	}
	assert.NoError(t, verify(big.NewInt(8)))
	assert.ErrorContains(t, verify(revoked), "revoked")
}

func TestOnlySignedAttestationsOfTheTypeAreReturned(t *testing.T) {
	for _, hasAPI := range []bool{true, false} {
		f := newFixture(t, hasAPI)
		notarysigner.Attach(t, f.server, f.image, scanType, "application/json", []byte(`"unsigned"`))
		notarysigner.New(t).Attest(f.server, f.image, scanType, `"foreign"`)
		f.signer.Attest(f.server, f.image, "application/vnd.example.other", `"other"`)
		_, err := f.predicates()
		f.fails(err, "no signed attestation")

		f.signer.Attest(f.server, f.image, scanType, `"plain"`)
		f.signer.Attest(f.server, f.image, scanType, zipped(t, `"zipped"`))
		predicates, err := f.predicates()
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{`"plain"`, `"zipped"`}, predicates)
		f.fails(f.verify(), "no Notary signature was found")
	}
}

func TestAnAttestationOfAnotherImageDoesNotCount(t *testing.T) {
	f := newFixture(t, true)
	theirs := f.signer.Attest(f.server, f.server.PushImage("app:other"), scanType, "{}")
	f.server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		isList := strings.HasSuffix(r.URL.Path, "referrers/"+f.image.DigestStr())
		if isList {
			w.Header().Set("Content-Type", "application/vnd.oci.image.index.v1+json")
			fmt.Fprintf(w, `{"manifests":[{"digest":%q,"artifactType":%q}]}`, theirs.DigestStr(), scanType)
		}
		return isList
	})
	_, err := f.predicates()
	f.fails(err, "none was found")
}

func TestASignedAttestationThatCannotBeReadFailsThemAll(t *testing.T) {
	large := func(letter string) string { return zipped(t, `"`+strings.Repeat(letter, 9_000_000)+`"`) }
	for want, contents := range map[string][]string{
		"not JSON":        {"{}", "text"},
		"does not unpack": {"{}", zipped(t, strings.Repeat(" ", registry.MaxBlobBytes+1))},
		"over the limit":  {large("a"), large("b"), large("c"), large("d")},
	} {
		f := newFixture(t, true)
		for _, content := range contents {
			f.signer.Attest(f.server, f.image, scanType, content)
		}
		_, err := f.predicates()
		f.fails(err, want)
	}
}

func zipped(t *testing.T, content string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	fmt.Fprint(writer, content)
	require.NoError(t, writer.Close())
	return buffer.String()
}
