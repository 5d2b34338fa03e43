package notary

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/notaryproject/notation-core-go/revocation"
	"github.com/notaryproject/notation-core-go/revocation/crl"
	"github.com/notaryproject/notation-core-go/revocation/purpose"
	"github.com/notaryproject/notation-go"
	"github.com/notaryproject/notation-go/verifier"
	"github.com/notaryproject/notation-go/verifier/trustpolicy"
	"github.com/notaryproject/notation-go/verifier/truststore"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

const maxRevocationTime = 5 * time.Second

type trustStore map[truststore.Type][]*x509.Certificate

func (s trustStore) GetCertificates(_ context.Context, kind truststore.Type, _ string) ([]*x509.Certificate, error) {
	return s[kind], nil
}

// newVerifier trusts any identity under the attestor's authorities, at the strict level. It runs no plugins.
func newVerifier(attestor *images.Attestor) (notation.Verifier, error) {
	texts := map[truststore.Type]string{truststore.TypeCA: attestor.Certificate + "\n" + attestor.CertificateChain}
	if attestor.TSAChain != "" {
		texts[truststore.TypeTSA] = attestor.TSAChain
	}
	policy := trustpolicy.TrustPolicy{
		Name: "stile", RegistryScopes: []string{"*"}, TrustedIdentities: []string{"*"},
		SignatureVerification: trustpolicy.SignatureVerification{VerificationLevel: trustpolicy.LevelStrict.Name},
	}
	store := trustStore{}
	for kind, text := range texts {
		certificates, err := cryptoutils.UnmarshalCertificatesFromPEM([]byte(strings.TrimSpace(text)))
		if err != nil || len(certificates) == 0 {
			return nil, fmt.Errorf("the attestor's %s certificates are missing or malformed", strings.ToUpper(string(kind)))
		}
		store[kind] = certificates
		policy.TrustStores = append(policy.TrustStores, string(kind)+":stile")
	}
	signing, signingErr := newRevocation(purpose.CodeSigning)
	timestamping, timestampingErr := newRevocation(purpose.Timestamping)
	if err := errors.Join(signingErr, timestampingErr); err != nil {
		return nil, err
	}
	return verifier.NewWithOptions(&trustpolicy.Document{Version: "1.0", TrustPolicies: []trustpolicy.TrustPolicy{policy}}, store, nil,
		verifier.VerifierOptions{RevocationCodeSigningValidator: signing, RevocationTimestampingValidator: timestamping})
}

func newRevocation(use purpose.Purpose) (revocation.Validator, error) {
	client := registry.HTTPClient()
	client.Timeout = maxRevocationTime
	fetcher, err := crl.NewHTTPFetcher(client)
	if err != nil {
		return nil, err
	}
	return revocation.NewWithOptions(revocation.Options{OCSPHTTPClient: client, CRLFetcher: fetcher, CertChainPurpose: use})
}

// A status of revocation that cannot be learnt is a failure. As an outage it could be caused at will, by
// attaching a signature of another image whose responder is gone.
var reasons = map[trustpolicy.ValidationType]string{
	trustpolicy.TypeIntegrity:          "it is malformed or altered",
	trustpolicy.TypeAuthenticity:       "its certificate does not lead to a trusted authority",
	trustpolicy.TypeExpiry:             "it has expired",
	trustpolicy.TypeAuthenticTimestamp: "its certificate is out of date, or it lacks a trusted timestamp",
	trustpolicy.TypeRevocation:         "its certificate is revoked, or its status is unknown",
}

// reason stands in for the library's text, which quotes the signature.
func reason(outcome *notation.VerificationOutcome) error {
	if outcome != nil {
		for _, result := range outcome.VerificationResults {
			if result.Error != nil {
				return errors.New(reasons[result.Type])
			}
		}
	}
	return errors.New("it is for other content, or needs a plugin")
}
