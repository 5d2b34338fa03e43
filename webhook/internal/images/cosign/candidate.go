package cosign

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"google.golang.org/protobuf/encoding/protojson"
)

// The annotations of a legacy layer.
const (
	signatureNote   = "dev.cosignproject.cosign/signature"
	certificateNote = "dev.sigstore.cosign/certificate"
	chainNote       = "dev.sigstore.cosign/chain"
	entryNote       = "dev.sigstore.cosign/bundle"
	timestampNote   = "dev.sigstore.cosign/rfc3161timestamp"
)

// maxProofs bounds each of the signatures, Rekor entries and timestamps of a candidate.
const maxProofs = 8

// logEntry is a Rekor entry whose body has not been parsed. Parsing checks a signature with
// whatever key the body holds, at any cost, so it waits until the signer is known to be trusted.
type logEntry = protorekor.TransparencyLogEntry

// candidate is a signature or attestation from either layout. Nothing in it has been verified.
type candidate struct {
	// payload is a legacy signature's JSON, or the statement in envelope.
	// A message signature has only the digest of what was signed.
	payload   []byte
	digest    []byte
	isMessage bool
	// envelopeText is the envelope as it was stored.
	envelope     *dsse.Envelope
	envelopeText []byte
	signatures   [][]byte

	leaf          *x509.Certificate
	intermediates []*x509.Certificate
	entries       []*logEntry
	timestamps    [][]byte
}

func parseBundle(text []byte) (*candidate, error) {
	var raw protobundle.Bundle
	err := protojson.Unmarshal(text, &raw)
	if err != nil {
		return nil, err
	}
	c := &candidate{}
	if raw.VerificationMaterial != nil {
		c.entries, raw.VerificationMaterial.TlogEntries = raw.VerificationMaterial.TlogEntries, nil
	}
	b, err := bundle.NewBundle(&raw)
	if err != nil {
		return nil, err
	}
	var timestampsErr error
	c.timestamps, timestampsErr = b.Timestamps()
	signer, signerErr := b.VerificationContent()
	err = errors.Join(timestampsErr, signerErr)
	if err != nil {
		return nil, err
	}
	if signer.Certificate() != nil {
		c.leaf = signer.Certificate()
		err = c.addChain(b)
		if err != nil {
			return nil, err
		}
	}
	if message := b.GetMessageSignature(); message != nil {
		c.digest, c.signatures = message.GetMessageDigest().GetDigest(), [][]byte{message.GetSignature()}
		c.isMessage = true
		return c, nil
	}
	envelope, err := b.Envelope()
	if err != nil {
		return nil, err
	}
	return c, c.open(envelope.RawEnvelope())
}

// addChain takes the certificates that follow the leaf in a bundle older than v0.3.
func (c *candidate) addChain(b *bundle.Bundle) error {
	chain := b.GetVerificationMaterial().GetX509CertificateChain().GetCertificates()
	if len(chain) > maxIntermediates+2 {
		return fmt.Errorf("it has more than %d intermediate certificates", maxIntermediates)
	}
	for _, raw := range chain[min(1, len(chain)):] {
		intermediate, err := x509.ParseCertificate(raw.GetRawBytes())
		if err != nil {
			return err
		}
		c.intermediates = append(c.intermediates, intermediate)
	}
	return errors.Join(prepareCertificates(c.leaf), prepareCertificates(c.intermediates...))
}

func parseLegacySignature(payload []byte, notes map[string]string) (*candidate, error) {
	sig, err := base64.StdEncoding.DecodeString(notes[signatureNote])
	if err != nil {
		return nil, err
	}
	c := &candidate{payload: payload, signatures: [][]byte{sig}}
	return c, c.addNotes(notes)
}

func parseLegacyAttestation(text []byte, notes map[string]string) (*candidate, error) {
	var envelope dsse.Envelope
	err := json.Unmarshal(text, &envelope)
	if err != nil {
		return nil, err
	}
	c := &candidate{envelopeText: text}
	return c, errors.Join(c.open(&envelope), c.addNotes(notes))
}

func (c *candidate) open(envelope *dsse.Envelope) (err error) {
	if envelope.PayloadType != bundle.IntotoMediaType {
		return fmt.Errorf("its payload has the type %q", envelope.PayloadType)
	}
	for _, s := range envelope.Signatures {
		sig, err := base64.StdEncoding.DecodeString(s.Sig)
		if err != nil {
			return err
		}
		c.signatures = append(c.signatures, sig)
	}
	c.envelope = envelope
	c.payload, err = envelope.DecodeB64Payload()
	return err
}

func (c *candidate) addNotes(notes map[string]string) error {
	if text := notes[certificateNote]; text != "" {
		certificates, err := parseCertificates(text, maxIntermediates+2)
		if err != nil {
			return fmt.Errorf("certificate: %w", err)
		}
		c.leaf = certificates[0]
	}
	if text := notes[chainNote]; text != "" {
		certificates, err := parseCertificates(text, maxIntermediates+1)
		if err != nil {
			return fmt.Errorf("chain: %w", err)
		}
		c.intermediates = certificates
	}
	if text := notes[timestampNote]; text != "" {
		var note struct{ SignedRFC3161Timestamp []byte }
		err := json.Unmarshal([]byte(text), &note)
		if err != nil {
			return fmt.Errorf("timestamp: %w", err)
		}
		c.timestamps = [][]byte{note.SignedRFC3161Timestamp}
	}
	if text := notes[entryNote]; text != "" {
		entry, err := parseEntryNote(text)
		if err != nil {
			return fmt.Errorf("log entry: %w", err)
		}
		c.entries = []*logEntry{entry}
	}
	return nil
}

// loggedBody is what Rekor signs when it promises to include an entry.
type loggedBody struct {
	Body           []byte `json:"body"`
	IntegratedTime int64  `json:"integratedTime"`
	LogIndex       int64  `json:"logIndex"`
	LogID          string `json:"logID"`
}

func parseEntryNote(text string) (*logEntry, error) {
	var note struct {
		SignedEntryTimestamp []byte
		Payload              loggedBody
	}
	err := json.Unmarshal([]byte(text), &note)
	if err != nil {
		return nil, err
	}
	return note.Payload.entry(note.SignedEntryTimestamp)
}

func (l loggedBody) entry(promise []byte) (*logEntry, error) {
	logID, err := hex.DecodeString(l.LogID)
	if err != nil {
		return nil, err
	}
	return &logEntry{
		CanonicalizedBody: l.Body, IntegratedTime: l.IntegratedTime, LogIndex: l.LogIndex, LogId: &protocommon.LogId{KeyId: logID},
		KindVersion: &protorekor.KindVersion{}, InclusionPromise: &protorekor.InclusionPromise{SignedEntryTimestamp: promise},
	}, nil
}

// message is the bytes that were signed.
func (c *candidate) message() []byte {
	if c.envelope != nil {
		return dsse.PAE(c.envelope.PayloadType, c.payload)
	}
	return c.payload
}
