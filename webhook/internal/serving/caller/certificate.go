package caller

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"

	"k8s.io/client-go/util/cert"

	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// Certificates judges callers by their client certificate.
type Certificates struct {
	// CAFile is read for each connection, so it may change.
	CAFile string
	// Names are the common names and DNS names to serve. The cluster's own CA signs users' certificates too.
	Names []string
}

// CheckCA says why the CA cannot be used.
func (c *Certificates) CheckCA() error {
	_, err := cert.NewPool(c.CAFile)
	return err
}

// Check returns nil for an API server, a [*server.Stranger] for anyone else, and any other error if it cannot tell.
func (c *Certificates) Check(_ context.Context, caller server.Caller) error {
	refuse := func(reason string) error {
		remedy := "give the API server a client certificate that --client-ca and --client-name accept, in its AdmissionConfiguration"
		return &server.Stranger{Check: server.ByCertificate, Reason: reason, Remedy: remedy}
	}
	if len(caller.Certificates) == 0 {
		return refuse("it has no client certificate")
	}
	roots, err := cert.NewPool(c.CAFile)
	if err != nil {
		return err
	}
	leaf, intermediates := caller.Certificates[0], x509.NewCertPool()
	for _, issuer := range caller.Certificates[1:] {
		intermediates.AddCert(issuer)
	}
	_, err = leaf.Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	if err != nil {
		return refuse(err.Error())
	}
	isNamed := func(name string) bool { return name == leaf.Subject.CommonName || slices.Contains(leaf.DNSNames, name) }
	if !slices.ContainsFunc(c.Names, isNamed) {
		return refuse(fmt.Sprintf("its certificate is for %q", leaf.Subject.CommonName))
	}
	return nil
}
