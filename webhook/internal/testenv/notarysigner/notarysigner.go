// Package notarysigner makes Notary signatures and attestations in a test registry.
package notarysigner

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/notaryproject/notation-core-go/signature/cose"
	"github.com/notaryproject/notation-core-go/signature/jws"
	"github.com/notaryproject/notation-core-go/testhelper"
	"github.com/notaryproject/notation-go"
	"github.com/notaryproject/notation-go/signer"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

// The formats of a signature, and its artifact type.
const (
	JWS           = jws.MediaTypeEnvelope
	COSE          = cose.MediaTypeEnvelope
	SignatureType = "application/vnd.cncf.notary.signature"
)

// Signer signs with a certificate of its own authority.
type Signer struct {
	// Authority is the root certificate in PEM.
	Authority string
	// Options are for each signature. The format is JWS at first.
	Options notation.SignerSignOptions

	t      testing.TB
	signer notation.Signer
}

// New makes an authority and a signer under it.
func New(t testing.TB) *Signer {
	issue := func(commonName string, issuer *testhelper.ECCertTuple) testhelper.ECCertTuple {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		return testhelper.GetECDSACertTupleWithPK(key, commonName, issuer)
	}
	root := issue("authority.test", nil)
	leaf := issue("signer.test", &root)
	return WithChain(t, leaf.PrivateKey, leaf.Cert, root.Cert)
}

// WithChain makes a signer from a key and its certificates, the root last.
func WithChain(t testing.TB, key crypto.PrivateKey, chain ...*x509.Certificate) *Signer {
	generic, err := signer.NewGenericSigner(key, chain)
	require.NoError(t, err)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: chain[len(chain)-1].Raw})
	return &Signer{string(authority), notation.SignerSignOptions{SignatureMediaType: JWS}, t, generic}
}

// Sign signs an image or a referrer, and returns the signature's own name.
func (s *Signer) Sign(registry *testregistry.Registry, subject name.Digest) name.Digest {
	return Attach(s.t, registry, subject, SignatureType, s.Options.SignatureMediaType, s.Envelope(registry, subject))
}

// Attest attaches content to an image, and signs it.
func (s *Signer) Attest(registry *testregistry.Registry, image name.Digest, artifactType, content string) name.Digest {
	attestation := Attach(s.t, registry, image, artifactType, "application/json", []byte(content))
	s.Sign(registry, attestation)
	return attestation
}

// Envelope returns a signature, and pushes nothing.
func (s *Signer) Envelope(registry *testregistry.Registry, subject name.Digest) []byte {
	found, err := remote.Head(subject, registry.Direct())
	require.NoError(s.t, err)
	target := ocispec.Descriptor{MediaType: string(found.MediaType), Digest: digest.Digest(found.Digest.String()), Size: found.Size}
	envelope, _, err := s.signer.Sign(s.t.Context(), target, s.Options)
	require.NoError(s.t, err)
	return envelope
}

// Attach pushes an unsigned referrer with one layer. The subject need not be in its repository.
func Attach(t testing.TB, registry *testregistry.Registry, subject name.Digest, artifactType, mediaType string, content []byte) name.Digest {
	push := func(mediaType string, content []byte) v1.Descriptor {
		layer := static.NewLayer(content, types.MediaType(mediaType))
		require.NoError(t, remote.WriteLayer(subject.Repository, layer, registry.Direct()))
		descriptor, err := partial.Descriptor(layer)
		require.NoError(t, err)
		return *descriptor
	}
	about, err := remote.Head(subject, registry.Direct())
	if err != nil {
		about = &v1.Descriptor{MediaType: types.OCIManifestSchema1}
		require.NoError(t, about.Digest.UnmarshalText([]byte(subject.DigestStr())))
	}
	manifest, err := json.Marshal(v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Subject: about, ArtifactType: artifactType,
		Config: push(ocispec.MediaTypeEmptyJSON, []byte("{}")), Layers: []v1.Descriptor{push(mediaType, content)},
	})
	require.NoError(t, err)
	referrer := subject.Digest(digest.FromBytes(manifest).String())
	require.NoError(t, remote.Put(referrer, rawManifest(manifest), registry.Direct()))
	return referrer
}

type rawManifest []byte

func (m rawManifest) RawManifest() ([]byte, error)      { return m, nil }
func (rawManifest) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }
