package images

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// MockSigner says who signed, by one of Key, KMS, Secret, Certificate and Subject. It is compared
// with an [Attestor] as text: no key is parsed, and no chain, log or timestamp is checked.
type MockSigner struct {
	// Key is a public key in PEM.
	Key string `json:"key"`
	KMS string `json:"kms"`
	// Secret is "namespace/name", or "name" for an attestor that gives no namespace.
	Secret string `json:"secret"`
	// Certificate is the attestor's certificate in PEM, or else one of its chain.
	Certificate string `json:"certificate"`
	// Notary makes it a Notary signature, and not cosign's. It goes with Certificate.
	Notary bool `json:"notary"`
	// Subject, Issuer and Extensions are what a keyless certificate says.
	Subject    string            `json:"subject"`
	Issuer     string            `json:"issuer"`
	Extensions map[string]string `json:"extensions"`
}

// MockSignature is a signature of a [Mock].
type MockSignature struct {
	MockSigner
	Annotations map[string]string `json:"annotations"`
}

// MockAttestation is a signed statement about a [Mock].
type MockAttestation struct {
	MockSigner
	Type      string `json:"type"`
	Predicate any    `json:"predicate"`
}

func (m *Mock) checkSigners() (problems []MockProblem) {
	report := func(list string, i int, problem MockProblem) {
		if problem.Message != "" {
			problems = append(problems, MockProblem{list + strconv.Itoa(i) + problem.Pointer, problem.Message})
		}
	}
	for i, signature := range m.Signatures {
		report("/signatures/", i, signature.check())
	}
	for i, attestation := range m.Attestations {
		report("/attestations/", i, attestation.check())
		if attestation.Type == "" {
			report("/attestations/", i, MockProblem{"", "this attestation has no type"})
		}
	}
	return problems
}

func (s *MockSigner) check() MockProblem {
	ways := slices.DeleteFunc([]string{s.Key, s.KMS, s.Secret, s.Certificate, s.Subject}, func(way string) bool { return way == "" })
	switch {
	case len(ways) != 1:
		return MockProblem{"", "say who signed with exactly one of key, kms, secret, certificate and subject"}
	case (s.Subject == "") != (s.Issuer == ""):
		return MockProblem{"", "subject and issuer go together"}
	case s.Extensions != nil && s.Subject == "":
		return MockProblem{"/extensions", "extensions go with a subject"}
	case s.Notary && s.Certificate == "":
		return MockProblem{"/notary", "notary goes with a certificate"}
	case s.Key != "" && !isOnePEM(s.Key):
		return MockProblem{"/key", "key must be one public key in PEM, from -----BEGIN to -----END"}
	case s.Certificate != "" && !isOnePEM(s.Certificate):
		return MockProblem{"/certificate", "certificate must be one certificate in PEM, from -----BEGIN to -----END"}
	}
	return MockProblem{}
}

func isOnePEM(text string) bool {
	text = withoutSpace(text)
	return strings.HasPrefix(text, "-----BEGIN") && strings.HasSuffix(text, "-----") && strings.Count(text, "-----END") == 1
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

// holdsPEM reports whether block is among those of bundle, however their lines are broken.
func holdsPEM(bundle, block string) bool {
	return block != "" && strings.Contains(withoutSpace(bundle), withoutSpace(block))
}

// is reports whether the attestor would accept what s has signed.
func (s *MockSigner) is(a *Attestor) (bool, error) {
	switch {
	case s.Notary != a.IsNotary:
		return false, nil
	case a.IsNotary:
		return holdsPEM(a.Certificate+a.CertificateChain, s.Certificate), nil
	case a.Key != "":
		return holdsPEM(a.Key, s.Key), nil
	case a.KeySecret.Name != "":
		return s.Secret == path.Join(a.KeySecret.Namespace, a.KeySecret.Name), nil
	case a.KMS != "":
		return s.KMS == a.KMS, nil
	case a.Certificate != "":
		return holdsPEM(a.Certificate, s.Certificate), nil
	case a.CertificateChain != "":
		return holdsPEM(a.CertificateChain, s.Certificate), nil
	case !a.IsKeyless || s.Subject == "" || !s.hasExtensions(a.Extensions):
		return false, nil
	}
	for _, identity := range a.Identities {
		matches, err := s.hasIdentity(identity)
		if matches || err != nil {
			return matches, err
		}
	}
	return len(a.Identities) == 0, nil
}

func (s *MockSigner) hasExtensions(wanted map[string]string) bool {
	for key, want := range wanted {
		got, isGiven := s.Extensions[key]
		if key == "issuer" && !isGiven {
			got, isGiven = s.Issuer, true
		}
		if !isGiven || got != want {
			return false
		}
	}
	return true
}

func (s *MockSigner) hasIdentity(identity Identity) (bool, error) {
	subjects, err := countMatches(identity.Subjects, s.Subject)
	if err != nil {
		return false, err
	}
	issuers, err := countMatches(identity.Issuers, s.Issuer)
	return (subjects > 0 || len(identity.Subjects) == 0) && issuers == len(identity.Issuers), err
}

func countMatches(patterns []string, text string) (count int, err error) {
	for _, pattern := range patterns {
		matches, err := regexp.MatchString(pattern, text)
		if err != nil {
			return 0, err
		}
		if matches {
			count++
		}
	}
	return count, nil
}

func (s *MockSignature) hasAnnotations(wanted map[string]string) bool {
	for key, want := range wanted {
		if got, isGiven := s.Annotations[key]; !isGiven || got != want {
			return false
		}
	}
	return true
}

// mockStatement is an in-toto statement.
type mockStatement struct {
	Type          string        `json:"_type"`
	Subject       []mockSubject `json:"subject"`
	PredicateType string        `json:"predicateType"`
	Predicate     any           `json:"predicate"`
}

type mockSubject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// signatureType is the predicate type of a signature in a Sigstore bundle.
const signatureType = "https://sigstore.dev/cosign/sign/v1"

// candidates are what the mocks have of the sort that is asked for, whoever signed it.
func candidates(mocks []*Mock, question engine.ImageQuery, attestor *Attestor) (found []MockAttestation) {
	for _, mock := range mocks {
		for _, signature := range mock.Signatures {
			if question.Ask == engine.AskSignatures && signature.hasAnnotations(attestor.Annotations) {
				found = append(found, MockAttestation{MockSigner: signature.MockSigner, Type: signatureType})
			}
		}
		for _, attestation := range mock.Attestations {
			if question.Ask == engine.AskAttestations && attestation.Type == question.AttestationType && len(attestor.Annotations) == 0 {
				found = append(found, attestation)
			}
		}
	}
	return found
}

// verifyMocks answers for the mocks of one digest, since a signature belongs to that and to no tag.
func verifyMocks(name mockName, mocks []*Mock, question engine.ImageQuery) (answer mockAnswer) {
	var attestor Attestor
	err := json.Unmarshal([]byte(question.Attestor), &attestor)
	if err != nil {
		return mockAnswer{Error: "the attestor is malformed: " + err.Error()}
	}
	algorithm, hash, _ := strings.Cut(mocks[0].Digest, ":")
	subject := []mockSubject{{name.repository, map[string]string{algorithm: hash}}}
	for _, candidate := range candidates(mocks, question, &attestor) {
		isAccepted, err := candidate.is(&attestor)
		if err != nil {
			return mockAnswer{Error: err.Error()}
		}
		if candidate.Predicate == nil {
			candidate.Predicate = struct{}{}
		}
		if isAccepted {
			answer.Statements = append(answer.Statements, mockStatement{"https://in-toto.io/Statement/v1", subject, candidate.Type, candidate.Predicate})
		}
	}
	switch {
	case answer.Statements != nil:
	case question.Ask == engine.AskSignatures:
		answer.Failure = "no mocked signature matches the attestor"
	default:
		answer.Failure = fmt.Sprintf("no mocked attestation of the type %.300s matches the attestor", question.AttestationType)
	}
	return answer
}
