// Package cosignsigner signs the images of a test's registry as cosign does, without leaving the process.
package cosignsigner

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/stretchr/testify/require"
)

const (
	inTotoType    = "application/vnd.in-toto+json"
	signPredicate = "https://sigstore.dev/cosign/sign/v1"
)

// Signer has a key, and a certificate if it is keyless.
type Signer struct {
	// PublicKey and Certificate are PEM.
	PublicKey, Certificate string
	// Log, if set, records what is signed.
	Log *Sigstore

	key   crypto.Signer
	hash  crypto.Hash
	leaf  *x509.Certificate
	chain string
}

// NewKey makes a signer with a new ECDSA key, as `cosign generate-key-pair` does.
func NewKey(t testing.TB) *Signer {
	t.Helper()
	return FromKey(t, newKey(t), crypto.SHA256)
}

// FromKey makes a signer with an ECDSA, RSA or Ed25519 key.
func FromKey(t testing.TB, key crypto.Signer, hash crypto.Hash) *Signer {
	t.Helper()
	return &Signer{PublicKey: keyPEM(t, key.Public()), key: key, hash: hash}
}

// Options say how a signature is made and stored. The zero value gives what cosign 3 does.
type Options struct {
	Layout      Layout
	Annotations map[string]string
	// Repository holds the signature, if the image's own does not.
	Repository, TagPrefix string
	// Remote has the credentials or the transport for the registry.
	Remote []remote.Option
	// TSA, if set, adds an RFC 3161 timestamp.
	TSA *Sigstore
	// LoggedAt is the time of the Rekor entry. It is now if zero.
	LoggedAt time.Time
	// OmitsEntry leaves the entry to be found in Rekor. LogsInToto gives an attestation the kind of entry that cosign 1 did.
	OmitsEntry, LogsInToto bool

	// Claims, if set, is the digest that is signed in place of the image's, as if the signature had been copied.
	Claims string
	// BorrowsEntry attaches a true Rekor entry by the same signer about something else.
	BorrowsEntry bool
}

// signed is a payload with its signature. The envelope holds both, if the payload is an in-toto statement.
type signed struct {
	payload, signature, envelope []byte
	predicateType                string
}

// Sign stores a signature of an image, which is given by its digest. Calls about one image must not overlap.
func (s *Signer) Sign(t testing.TB, image name.Digest, o Options) {
	t.Helper()
	if o.Layout == Bundle || o.Layout == MislabelledBundle {
		s.Attest(t, image, signPredicate, object{}, o)
		return
	}
	payload := marshal(t, object{"optional": o.Annotations, "critical": object{
		"identity": object{"docker-reference": image.Context().Name()},
		"image":    object{"docker-manifest-digest": cmp.Or(o.Claims, image.DigestStr())},
		"type":     "cosign container image signature",
	}})
	s.store(t, image, s.signMessage(t, payload), o)
}

// SignManifest stores a bundle with a plain signature of the image's manifest, as `cosign sign-blob` makes.
func (s *Signer) SignManifest(t testing.TB, image name.Digest, o Options) {
	t.Helper()
	manifest, err := remote.Get(image.Context().Digest(cmp.Or(o.Claims, image.DigestStr())), o.Remote...)
	require.NoError(t, err)
	s.store(t, image, s.signMessage(t, manifest.Manifest), o)
}

// Attest stores a signed statement about an image. The predicate is marshalled as JSON.
func (s *Signer) Attest(t testing.TB, image name.Digest, predicateType string, predicate any, o Options) {
	t.Helper()
	algorithm, sum, _ := strings.Cut(cmp.Or(o.Claims, image.DigestStr()), ":")
	subject := object{"name": image.Context().Name(), "digest": object{algorithm: sum}}
	if o.Annotations != nil {
		subject["annotations"] = o.Annotations
	}
	statement := marshal(t, object{"_type": "https://in-toto.io/Statement/v1", "subject": []object{subject}, "predicateType": predicateType, "predicate": predicate})
	content := s.signStatement(t, statement)
	content.predicateType = predicateType
	s.store(t, image, content, o)
}

func (s *Signer) signMessage(t testing.TB, message []byte) signed {
	signer, err := signature.LoadSigner(s.key, s.hash)
	require.NoError(t, err)
	sig, err := signer.SignMessage(bytes.NewReader(message))
	require.NoError(t, err)
	return signed{payload: message, signature: sig}
}

func (s *Signer) signStatement(t testing.TB, statement []byte) signed {
	sig := s.signMessage(t, dsse.PAE(inTotoType, statement)).signature
	envelope := marshal(t, dsse.Envelope{
		PayloadType: inTotoType, Payload: base64.StdEncoding.EncodeToString(statement),
		Signatures: []dsse.Signature{{Sig: base64.StdEncoding.EncodeToString(sig)}},
	})
	return signed{payload: statement, signature: sig, envelope: envelope}
}

// entry records a signature, and returns the entry to attach to it, or nil.
func (s *Signer) entry(t testing.TB, content signed, o Options) *logEntry {
	switch {
	case s.Log == nil:
		return nil
	case o.BorrowsEntry && content.envelope != nil:
		content = s.signStatement(t, []byte(`{"other":true}`))
	case o.BorrowsEntry:
		content = s.signMessage(t, []byte("other"))
	}
	body := entryBody(t, content, []byte(cmp.Or(s.Certificate, s.PublicKey)), o.LogsInToto)
	entry := s.Log.record(t, body, cmp.Or(o.LoggedAt, time.Now()))
	if o.OmitsEntry {
		return nil
	}
	return &entry
}

func (s *Sigstore) timestamp(t testing.TB, content []byte) []byte {
	response, err := s.virtual.TimestampResponse(content)
	require.NoError(t, err)
	return response
}
