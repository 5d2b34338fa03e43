package cosign

import (
	"context"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	_ "github.com/sigstore/rekor/pkg/types/intoto/v0.0.1" // cosign logged attestations as this kind until 2.2.
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/sigstore/sigstore-go/pkg/verify"
)

// These bound the work that forged entries can cause when they are attached to a true signature.
const (
	maxEntryBytes = 16 << 10
	maxBadEntries = 32
)

// checkLogged checks that a trusted Rekor has an entry about this signature, key and payload. It returns the entry's time, if that is signed.
func (a *attestor) checkLogged(ctx context.Context, s *signed) ([]time.Time, error) {
	rekorLogs, err := a.trust.logsOr(ctx, a.trust.rekorLogs, (*root.TrustedRoot).RekorLogs)
	if err != nil {
		return nil, fmt.Errorf("a signature must be in Rekor unless the policy says ignoreTlog, and that needs %w", err)
	}
	entries := s.entries
	if len(entries) == 0 {
		entries, err = a.searchRekor(ctx, s, rekorLogs)
		if err != nil {
			return nil, err
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("it has no Rekor entry")
	}
	for _, entry := range entries {
		if a.badEntries.Load() >= maxBadEntries || len(entry.GetCanonicalizedBody()) > maxEntryBytes {
			return nil, unexamined{errors.New("the Rekor entries are too many or too large to check them all")}
		}
		var times []time.Time
		times, err = s.checkEntry(entry, rekorLogs)
		if err == nil {
			return times, nil
		}
		a.badEntries.Add(1)
	}
	return nil, fmt.Errorf("its Rekor entry does not verify: %w", err)
}

func (s *signed) checkEntry(raw *logEntry, rekorLogs logs) ([]time.Time, error) {
	entry, err := tlog.ParseTransparencyLogEntry(raw)
	if err != nil {
		return nil, err
	}
	var body inTotoBody
	err = json.Unmarshal(raw.GetCanonicalizedBody(), &body)
	if err == nil && body.Kind == "intoto" && body.APIVersion == "0.0.1" {
		return []time.Time{entry.IntegratedTime()}, errors.Join(tlog.VerifySET(entry, rekorLogs), s.checkInToto(body))
	}
	timestamps, err := verify.VerifyTlogEntry(&logged{signed: s, entry: entry}, &material{logs: rekorLogs, key: s.scheme}, 1, true)
	var times []time.Time
	for _, timestamp := range timestamps {
		times = append(times, timestamp.Time)
	}
	return times, err
}

// inTotoBody is a kind of entry that sigstore-go does not compare. Its hash is of the envelope, and so covers the signature.
type inTotoBody struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Spec       struct {
		Content struct {
			Hash struct {
				Value string `json:"value"`
			} `json:"hash"`
		} `json:"content"`
		PublicKey []byte `json:"publicKey"`
	} `json:"spec"`
}

func (s *signed) checkInToto(body inTotoBody) error {
	if s.envelopeText == nil || body.Spec.Content.Hash.Value != hex.EncodeToString(sum(crypto.SHA256, s.envelopeText)) {
		return errors.New("it is about another envelope")
	}
	key, err := parseKey(string(body.Spec.PublicKey))
	if err != nil || !isSameKey(s.key, key) {
		return errors.New("it is about another key")
	}
	return nil
}

// logged shows sigstore-go a signature with one entry, in whichever layout it was stored.
type logged struct {
	verify.BaseSignedEntity
	*signed
	entry *tlog.Entry
}

func (l *logged) TlogEntries() ([]*tlog.Entry, error) { return []*tlog.Entry{l.entry}, nil }

func (l *logged) SignatureContent() (verify.SignatureContent, error) {
	if l.envelope != nil {
		envelope := *l.envelope
		envelope.Signatures = []dsse.Signature{{Sig: base64.StdEncoding.EncodeToString(l.signature)}}
		return &bundle.Envelope{Envelope: &envelope}, nil
	}
	hash, digest := l.messageDigest()
	return bundle.NewMessageSignature(digest, hashName(hash), l.signature), nil
}

func (l *logged) VerificationContent() (verify.VerificationContent, error) {
	var content verify.VerificationContent = &bundle.PublicKey{}
	if l.certificate != nil {
		content = bundle.NewCertificate(l.certificate)
	}
	return loggedKey{content, l.key}, nil
}

// loggedKey matches an entry that has the key, whether bare or in a certificate.
type loggedKey struct {
	verify.VerificationContent
	key crypto.PublicKey
}

func (k loggedKey) CompareKey(other any, _ root.TrustedMaterial) bool {
	if certificate, isCertificate := other.(*x509.Certificate); isCertificate && certificate != nil {
		other = certificate.PublicKey
	}
	return isSameKey(k.key, other)
}

// ValidAtTime leaves the time to [attestor.checkValidity]. A certificate that only stands for its key has none.
func (loggedKey) ValidAtTime(time.Time, root.TrustedMaterial) bool { return true }

// messageDigest is what Rekor records about a payload that is in no envelope.
func (s *signed) messageDigest() (crypto.Hash, []byte) {
	hash := s.scheme.hash
	if s.isMessage {
		return hash, s.digest
	}
	if hash == 0 {
		hash = crypto.SHA256
	}
	return hash, sum(hash, s.payload)
}
