package cosign

import (
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/stile-policy/stile/engine/images"
)

const (
	issuerOID   = "1.3.6.1.4.1.57264.1.1"
	issuerV2OID = "1.3.6.1.4.1.57264.1.8"
)

// extensionOIDs has the extensions that cosign names. Their values are bare text, where later ones are DER.
var extensionOIDs = map[string]string{
	"oidcIssuer":               issuerOID,
	"issuer":                   issuerOID,
	"githubWorkflowTrigger":    "1.3.6.1.4.1.57264.1.2",
	"githubWorkflowSha":        "1.3.6.1.4.1.57264.1.3",
	"githubWorkflowName":       "1.3.6.1.4.1.57264.1.4",
	"githubWorkflowRepository": "1.3.6.1.4.1.57264.1.5",
	"githubWorkflowRef":        "1.3.6.1.4.1.57264.1.6",
}

// identityCheck is what a certificate must say: one of the identities, and all of the extensions.
type identityCheck struct {
	identities []identity
	extensions []extension
}

type identity struct{ subjects, issuers []*regexp.Regexp }

type extension struct {
	name, oid, wanted string
	pattern           *regexp.Regexp
}

func newIdentityCheck(a *images.Attestor) (identityCheck, error) {
	var check identityCheck
	for _, id := range a.Identities {
		subjects, subjectsErr := compileAll(id.Subjects)
		issuers, issuersErr := compileAll(id.Issuers)
		if subjectsErr != nil || issuersErr != nil {
			return check, fmt.Errorf("identity: %w", errors.Join(subjectsErr, issuersErr))
		}
		check.identities = append(check.identities, identity{subjects, issuers})
	}
	for _, name := range slices.Sorted(maps.Keys(a.Extensions)) {
		oid, isNamed := extensionOIDs[name]
		if !isNamed {
			parsed, err := x509.ParseOID(name)
			if err != nil {
				return check, fmt.Errorf("the certificate extension %q is unknown", name)
			}
			oid = parsed.String()
		}
		wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(a.Extensions[name]))
		pattern, err := regexp.Compile("(?s)^" + wildcards + "$")
		if err != nil {
			return check, fmt.Errorf("extension %s: %w", name, err)
		}
		check.extensions = append(check.extensions, extension{name, oid, a.Extensions[name], pattern})
	}
	return check, nil
}

func compileAll(patterns []string) ([]*regexp.Regexp, error) {
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		expression, err := regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
		compiled[i] = expression
	}
	return compiled, nil
}

func (c identityCheck) isEmpty() bool { return len(c.identities)+len(c.extensions) == 0 }

func (c identityCheck) check(leaf *x509.Certificate) error {
	names := cryptoutils.GetSubjectAlternateNames(leaf)
	issuer, _ := extensionValue(leaf, issuerOID)
	if len(c.identities) > 0 && !slices.ContainsFunc(c.identities, func(id identity) bool { return id.matches(names, issuer) }) {
		return fmt.Errorf("the certificate is for another identity: subject %q, issuer %q", strings.Join(names, ", "), issuer)
	}
	for _, e := range c.extensions {
		value, isPresent := extensionValue(leaf, e.oid)
		if !isPresent && e.wanted != "" {
			return fmt.Errorf("the certificate lacks the extension %s", e.name)
		}
		if !e.pattern.MatchString(value) {
			return fmt.Errorf("the certificate's extension %s is %q, not %q", e.name, value, e.wanted)
		}
	}
	return nil
}

func (id identity) matches(names []string, issuer string) bool {
	for _, pattern := range id.issuers {
		if !pattern.MatchString(issuer) {
			return false
		}
	}
	return len(id.subjects) == 0 || slices.ContainsFunc(id.subjects, func(pattern *regexp.Regexp) bool {
		return slices.ContainsFunc(names, pattern.MatchString)
	})
}

func extensionValue(leaf *x509.Certificate, oid string) (value string, isPresent bool) {
	for _, e := range leaf.Extensions {
		if e.Id.String() != oid {
			continue
		}
		if slices.Contains(slices.Collect(maps.Values(extensionOIDs)), oid) {
			return string(e.Value), true
		}
		err := certificate.ParseDERString(e.Value, &value)
		if err != nil {
			return string(e.Value), true
		}
		return value, true
	}
	if oid == issuerOID {
		return extensionValue(leaf, issuerV2OID)
	}
	return "", false
}
