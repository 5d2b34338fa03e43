package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	formatAnnotation = "stile-policy.io/format"
	format           = "1"

	managedLifetime = 365 * 24 * time.Hour
	renewBefore     = managedLifetime / 3
)

// stored is the Secret's data. Each certificate has a CA of its own, whose key
// is never kept, so the Secret can vouch for nothing but Stile.
type stored struct {
	// Bundle has the CA of the certificate and, during a rotation, that of the next or the last.
	Bundle   []byte `json:"ca.crt"`
	Cert     []byte `json:"tls.crt"`
	Key      []byte `json:"tls.key"`
	NextCert []byte `json:"next.crt,omitempty"`
	NextKey  []byte `json:"next.key,omitempty"`
}

func newStored(hosts []string) (stored, error) {
	pair, ca, err := selfSigned(hosts, managedLifetime)
	if err != nil {
		return stored{}, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	return stored{Bundle: ca, Cert: encodePEM("CERTIFICATE", pair.Leaf.Raw), Key: encodePEM("PRIVATE KEY", key)}, err
}

func encodePEM(blockType string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der})
}

// usable returns the certificate if an API server that trusts the bundle would take it for every host.
func (s stored) usable(hosts []string, now time.Time) (*tls.Certificate, error) {
	pair, err := tls.X509KeyPair(s.Cert, s.Key)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.Bundle)
	for _, host := range hosts {
		if _, err := pair.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, CurrentTime: now}); err != nil {
			return nil, err
		}
	}
	return &pair, nil
}

// announced is the first step of a rotation: the next certificate's CA joins the bundle.
func (s stored) announced(hosts []string) (stored, error) {
	next, err := newStored(hosts)
	s.Bundle, s.NextCert, s.NextKey = slices.Concat(s.Bundle, next.Bundle), next.Cert, next.Key
	return s, err
}

// switched is the second: the next certificate is served.
func (s stored) switched() stored { return stored{Bundle: s.Bundle, Cert: s.NextCert, Key: s.NextKey} }

// retired is the third: the bundle keeps only the certificate's own CA.
func (s stored) retired(leaf *x509.Certificate) stored {
	for block, rest := pem.Decode(s.Bundle); block != nil; block, rest = pem.Decode(rest) {
		if ca, err := x509.ParseCertificate(block.Bytes); err == nil && leaf.CheckSignatureFrom(ca) == nil {
			s.Bundle = encodePEM("CERTIFICATE", ca.Raw)
		}
	}
	return s
}

// step is what the leader does next.
type step struct {
	next stored
	name string
	// overlaps is set if the step must wait until everyone has seen the last one.
	overlaps bool
}

var errAtRest = errors.New("the certificate needs no change")

func (s stored) nextStep(hosts []string, now time.Time, rotate bool) (next step, err error) {
	pair, unusable := s.usable(hosts, now)
	switch {
	case unusable != nil:
		next.name = fmt.Sprintf("making a certificate (%v)", unusable)
		if s.Cert == nil {
			next.name = "making a certificate"
		}
		next.next, err = newStored(hosts)
	case s.NextCert != nil && rotate:
		next = step{next: s, name: "restoring the Secret"}
	case s.NextCert != nil:
		next = step{s.switched(), "switching to the next certificate", true}
	case rotate || pair.Leaf.NotAfter.Sub(now) < renewBefore:
		next.name = "announcing the next CA"
		next.next, err = s.announced(hosts)
	case !bytes.Equal(s.retired(pair.Leaf).Bundle, s.Bundle):
		next = step{s.retired(pair.Leaf), "retiring the last CA", true}
	default:
		err = errAtRest
	}
	return next, err
}
