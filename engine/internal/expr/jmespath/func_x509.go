package jmespath

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// maxCertificateBytes bounds the numbers that are converted to decimal.
const maxCertificateBytes = 128 << 10

func x509Decode(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	const stepsPerByte = 16
	if !m.spend(int64(len(args[0].Str())) * stepsPerByte) {
		return m.exceeded()
	}
	text, err := certificateJSON(args[0].Str())
	if err != nil {
		return c.fail("%w", err)
	}
	if !m.Meter.Reserve(len(text)) {
		return m.exceeded()
	}
	return parseJSON(m, c, []value.Value{value.OfString(m.Arena.Text(text))})
}

// certificateJSON encodes the first PEM block. Policies read it by the field
// names of crypto/x509.
func certificateJSON(text string) ([]byte, error) {
	switch block, _ := pem.Decode([]byte(text)); {
	case block == nil:
		return nil, errors.New("the text has no PEM block")
	case len(block.Bytes) > maxCertificateBytes:
		return nil, errors.New("the PEM block is over 128 KiB")
	case block.Type == "CERTIFICATE":
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		return encodeWithKey(certificate, &certificate.PublicKey)
	case block.Type == "CERTIFICATE REQUEST":
		request, err := x509.ParseCertificateRequest(block.Bytes)
		if err != nil {
			return nil, err
		}
		return encodeWithKey(request, &request.PublicKey)
	default:
		return nil, errors.New("the PEM block is neither a CERTIFICATE nor a CERTIFICATE REQUEST")
	}
}

// encodeWithKey encodes document with the modulus of its key as a string.
func encodeWithKey(document any, key *any) ([]byte, error) {
	public, ok := (*key).(*rsa.PublicKey)
	if !ok {
		return nil, errors.New("the public key is not RSA")
	}
	*key = struct {
		N string
		E int
	}{public.N.String(), public.E}
	return json.Marshal(document)
}
