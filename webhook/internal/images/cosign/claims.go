package cosign

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sigstore/sigstore/pkg/signature/payload"
)

// signPredicate is the type of the statement with which cosign 3 signs an image.
const signPredicate = "https://sigstore.dev/cosign/sign/v1"

// shortTypes are what cosign's --type takes in place of a URI.
var shortTypes = map[string]string{
	"custom":           "https://cosign.sigstore.dev/attestation/v1",
	"cyclonedx":        "https://cyclonedx.org/bom",
	"link":             "https://in-toto.io/Link/v1",
	"openvex":          "https://openvex.dev/ns",
	"slsaprovenance":   "https://slsa.dev/provenance/v0.2",
	"slsaprovenance02": "https://slsa.dev/provenance/v0.2",
	"slsaprovenance1":  "https://slsa.dev/provenance/v1",
	"spdx":             "https://spdx.dev/Document",
	"spdxjson":         "https://spdx.dev/Document",
	"vuln":             "https://cosign.sigstore.dev/attestation/vuln/v1",
}

// otherType is the type of a statement that was not asked for, and so is no reason for a failure.
type otherType string

func (t otherType) Error() string { return "the statement has the type " + string(t) }

// claim is what a payload must say.
type claim struct {
	digest        string
	isSignature   bool
	predicateType string
	annotations   map[string]string
}

func (w claim) noun() string {
	if w.isSignature {
		return "signature"
	}
	return "attestation of type " + w.predicateType
}

// isOtherType is whether an unsigned label says that something is not wanted.
func (w claim) isOtherType(label string) bool {
	return label != "" && label != w.predicateType && shortTypes[label] != w.predicateType
}

// check returns the statement that a candidate stands for, if it says what is wanted.
func (w claim) check(c *candidate) (json.RawMessage, error) {
	switch {
	case c.envelope != nil:
		return c.payload, w.checkStatement(c.payload)
	case !w.isSignature:
		return nil, otherType(signPredicate)
	case !c.isMessage:
		return c.payload, w.checkSimpleSigning(c.payload)
	}
	algorithm, digits, _ := strings.Cut(w.digest, ":")
	if hex.EncodeToString(c.digest) != digits {
		return nil, errors.New("it is about another image")
	}
	return fmt.Appendf(nil, `{"subject":[{"digest":{%q:%q}}]}`, algorithm, digits), w.checkAnnotations(nil)
}

func (w claim) checkSimpleSigning(text []byte) error {
	var signed payload.SimpleContainerImage
	err := json.Unmarshal(text, &signed)
	if err != nil {
		return fmt.Errorf("its payload is malformed: %w", err)
	}
	if signed.Critical.Image.DockerManifestDigest != w.digest {
		return errors.New("it is about another image")
	}
	return w.checkAnnotations(signed.Optional)
}

func (w claim) checkStatement(text []byte) error {
	var statement struct {
		PredicateType string `json:"predicateType"`
		Subject       []struct {
			Digest      map[string]string `json:"digest"`
			Annotations map[string]any    `json:"annotations"`
		} `json:"subject"`
	}
	err := json.Unmarshal(text, &statement)
	if err != nil {
		return fmt.Errorf("its statement is malformed: %w", err)
	}
	if statement.PredicateType != w.predicateType {
		return otherType(statement.PredicateType)
	}
	algorithm, digits, _ := strings.Cut(w.digest, ":")
	err = errors.New("it is about another image")
	for _, subject := range statement.Subject {
		if subject.Digest[algorithm] == digits && err != nil {
			err = w.checkAnnotations(subject.Annotations)
		}
	}
	return err
}

func (w claim) checkAnnotations(signed map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(w.annotations)) {
		if signed[key] != w.annotations[key] {
			return fmt.Errorf("it lacks the annotation %s=%s", key, w.annotations[key])
		}
	}
	return nil
}
