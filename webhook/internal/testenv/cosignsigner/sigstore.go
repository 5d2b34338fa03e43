package cosignsigner

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"math/big"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	ct "github.com/google/certificate-transparency-go"
	cttls "github.com/google/certificate-transparency-go/tls"
	"github.com/google/certificate-transparency-go/x509util"
	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/stretchr/testify/require"
)

// Sigstore is a private certificate authority, CT log, Rekor and timestamp authority.
// It issues certificates for two hours, and timestamps for five minutes.
type Sigstore struct {
	// Roots is the PEM of the authority's intermediate and root, and Root that of the root alone.
	Roots, Root string
	// RekorKey, CTLogKey and TSAChain are PEM too.
	RekorKey, CTLogKey, TSAChain string
	// TrustedRoot is a trusted_root.json with all of these.
	TrustedRoot string

	// virtual is Rekor and the timestamp authority. Its own certificates have no SCT, so they are not used.
	virtual          *ca.VirtualSigstore
	issuer           *x509.Certificate
	issuerKey, ctKey *ecdsa.PrivateKey

	mutex   sync.Mutex
	entries []logEntry
}

// NewSigstore makes the authorities, with new keys.
func NewSigstore(t testing.TB) *Sigstore {
	t.Helper()
	virtual, err := ca.NewVirtualSigstore()
	require.NoError(t, err)
	top, topKey, err := ca.GenerateRootCa()
	require.NoError(t, err)
	issuer, issuerKey, err := ca.GenerateFulcioIntermediate(top, topKey)
	require.NoError(t, err)
	s := &Sigstore{virtual: virtual, issuer: issuer, issuerKey: issuerKey, ctKey: newKey(t)}

	logID, err := virtual.RekorLogID()
	require.NoError(t, err)
	rekorKey := virtual.RekorLogs()[logID].PublicKey
	tsa := virtual.TimestampingAuthorities()[0].(*root.SigstoreTimestampingAuthority)
	authority := &root.FulcioCertificateAuthority{Root: top, Intermediates: []*x509.Certificate{issuer}, ValidityPeriodStart: top.NotBefore}
	trusted, err := root.NewTrustedRoot(root.TrustedRootMediaType01, []root.CertificateAuthority{authority},
		logOf(t, "https://ct.example.com", s.ctKey.Public()), []root.TimestampingAuthority{tsa}, logOf(t, "https://rekor.example.com", rekorKey))
	require.NoError(t, err)
	text, err := trusted.MarshalJSON()
	require.NoError(t, err)

	s.TrustedRoot = string(text)
	s.Roots, s.Root = certificatesPEM(t, issuer, top), certificatesPEM(t, top)
	s.RekorKey, s.CTLogKey = keyPEM(t, rekorKey), keyPEM(t, s.ctKey.Public())
	s.TSAChain = certificatesPEM(t, tsa.Leaf, tsa.Intermediates[0], tsa.Root)
	return s
}

// Identity is what a keyless signer's certificate says.
type Identity struct {
	// Subject is an email address or a URI. With none, the certificate has no alternative name.
	Subject, Issuer string
	Extensions      []pkix.Extension
	OmitsSCT        bool
	// Lifetime is counted from a minute ago. It is two hours if zero.
	Lifetime time.Duration
}

// Keyless issues a certificate. Its signer records what it signs in Rekor.
func (s *Sigstore) Keyless(t testing.TB, identity Identity) *Signer {
	t.Helper()
	if identity.Lifetime == 0 {
		identity.Lifetime = 2 * time.Hour
	}
	start := time.Now().Add(-time.Minute)
	template := &x509.Certificate{
		SerialNumber:    big.NewInt(start.UnixNano()),
		NotBefore:       start,
		NotAfter:        start.Add(identity.Lifetime),
		KeyUsage:        x509.KeyUsageDigitalSignature,
		ExtKeyUsage:     []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
		ExtraExtensions: append([]pkix.Extension{{Id: certificate.OIDIssuer, Value: []byte(identity.Issuer)}}, identity.Extensions...), //nolint:staticcheck // Fulcio still writes it.
	}
	if strings.Contains(identity.Subject, "://") {
		uri, err := url.Parse(identity.Subject)
		require.NoError(t, err)
		template.URIs = []*url.URL{uri}
	} else if identity.Subject != "" {
		template.EmailAddresses = []string{identity.Subject}
	}

	signer := NewKey(t)
	leaf := s.issue(t, template, signer.key.Public())
	if !identity.OmitsSCT {
		template.ExtraExtensions = append(template.ExtraExtensions, s.sct(t, leaf))
		leaf = s.issue(t, template, signer.key.Public())
	}
	signer.Certificate, signer.leaf, signer.chain, signer.Log = certificatesPEM(t, leaf), leaf, s.Roots, s
	return signer
}

func (s *Sigstore) issue(t testing.TB, template *x509.Certificate, key crypto.PublicKey) *x509.Certificate {
	der, err := x509.CreateCertificate(rand.Reader, template, s.issuer, key, s.issuerKey)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return leaf
}

// sct is the extension in which the CT log promises to publish a certificate.
func (s *Sigstore) sct(t testing.TB, precertificate *x509.Certificate) pkix.Extension {
	sct := ct.SignedCertificateTimestamp{LogID: ct.LogID{KeyID: keyID(t, s.ctKey.Public())}, Timestamp: uint64(time.Now().UnixMilli())}
	input, err := ct.SerializeSCTSignatureInput(sct, ct.LogEntry{Leaf: ct.MerkleTreeLeaf{TimestampedEntry: &ct.TimestampedEntry{
		EntryType:    ct.PrecertLogEntryType,
		PrecertEntry: &ct.PreCert{IssuerKeyHash: keyID(t, s.issuer.PublicKey), TBSCertificate: precertificate.RawTBSCertificate},
	}}})
	require.NoError(t, err)
	signed, err := cttls.CreateSignature(*s.ctKey, cttls.SHA256, input)
	require.NoError(t, err)
	sct.Signature = ct.DigitallySigned(signed)

	list, err := x509util.MarshalSCTsIntoSCTList([]*ct.SignedCertificateTimestamp{&sct})
	require.NoError(t, err)
	encoded, err := cttls.Marshal(*list)
	require.NoError(t, err)
	value, err := asn1.Marshal(encoded)
	require.NoError(t, err)
	return pkix.Extension{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 11129, 2, 4, 2}, Value: value}
}

func logOf(t testing.TB, address string, key crypto.PublicKey) map[string]*root.TransparencyLog {
	id := keyID(t, key)
	return map[string]*root.TransparencyLog{hex.EncodeToString(id[:]): {
		BaseURL: address, ID: id[:], PublicKey: key, ValidityPeriodStart: time.Now().Add(-time.Hour),
		HashFunc: crypto.SHA256, SignatureHashFunc: crypto.SHA256,
	}}
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return key
}

func keyID(t testing.TB, key crypto.PublicKey) [sha256.Size]byte {
	der, err := x509.MarshalPKIXPublicKey(key)
	require.NoError(t, err)
	return sha256.Sum256(der)
}

func keyPEM(t testing.TB, key crypto.PublicKey) string {
	text, err := cryptoutils.MarshalPublicKeyToPEM(key)
	require.NoError(t, err)
	return string(text)
}

func certificatesPEM(t testing.TB, certificates ...*x509.Certificate) string {
	text, err := cryptoutils.MarshalCertificatesToPEM(certificates)
	require.NoError(t, err)
	return string(text)
}
