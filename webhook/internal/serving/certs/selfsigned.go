// Package certs supplies the server's TLS certificate.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"net/netip"
	"time"
)

const (
	// The keys die with the process, so the lifetime only has to outlast it.
	lifetime  = 10 * 365 * 24 * time.Hour
	clockSkew = time.Hour
)

// SelfSigned makes a CA, and a certificate from it for loopback and for host.
// It returns the CA as PEM, and forgets its key.
func SelfSigned(host string) (*tls.Certificate, []byte, error) {
	return selfSigned([]string{host}, lifetime)
}

func selfSigned(hosts []string, lifetime time.Duration) (*tls.Certificate, []byte, error) {
	ca, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "stile-ca", SerialNumber: rand.Text()},
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	}, nil, lifetime)
	if err != nil {
		return nil, nil, fmt.Errorf("making a CA: %w", err)
	}

	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "stile"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	for _, host := range hosts {
		if ip, err := netip.ParseAddr(host); err == nil {
			template.IPAddresses = append(template.IPAddresses, ip.AsSlice())
		} else if host != "" {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	leaf, err := issue(template, ca, lifetime)
	if err != nil {
		return nil, nil, fmt.Errorf("making a certificate for %q: %w", hosts, err)
	}
	return leaf, encodePEM("CERTIFICATE", ca.Leaf.Raw), nil
}

// issue gives template a new key, and signs it by issuer, or by itself if that is nil.
func issue(template *x509.Certificate, issuer *tls.Certificate, lifetime time.Duration) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	now := time.Now()
	template.NotBefore, template.NotAfter = now.Add(-clockSkew), now.Add(lifetime)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
