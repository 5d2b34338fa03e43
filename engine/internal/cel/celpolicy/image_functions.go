package celpolicy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/verify/imageset"
)

// What the expressions of an ImageValidatingPolicy read and call.

// Lists implements [celexpr.Images].
func (r *imageRun) Lists() value.Value { return r.lists }

// Attestors implements [celexpr.Images].
func (r *imageRun) Attestors() value.Value { return r.policy.attestorsByName }

// Attestations implements [celexpr.Images].
func (r *imageRun) Attestations() value.Value { return r.policy.attestationsByName }

// Reference implements [celexpr.Images].
func (r *imageRun) Reference() value.Value { return r.reference }

// Credentials implements [celexpr.Images].
func (r *imageRun) Credentials() string { return r.policy.credentials }

// CountSigners implements [celexpr.Images]. With an outage there is no count: a policy may ask that an attestor has not signed.
func (r *imageRun) CountSigners(text, attestationName string, attestors []value.Value) (count int, err error) {
	image := imageset.Parse(r.s, text)
	isMatched, err := r.matches(&image)
	if !isMatched || len(attestors) == 0 {
		return 0, err
	}
	attestation, err := r.attestationNamed(attestationName)
	if err != nil {
		return 0, err
	}
	claims, err := r.claimsOf(attestors, attestation)
	if err != nil {
		return 0, err
	}
	// A policy mostly asks the same about each of its images in turn, so all are verified at the first call.
	r.client.Verify(append(slices.Clip(r.matched), &image), claims)
	var outage error
	for i, claim := range claims {
		statements, err := r.statementsOf(&image, claim, attestors[i].Get("name").Str())
		if err == nil {
			count++
			r.keepPayload(text, attestation, statements[len(statements)-1])
		} else if !imageset.IsFailure(err) {
			outage = fmt.Errorf("image %s: %w", text, err)
		}
	}
	switch {
	case count > 0:
		imageset.NoteCheck(r.s, text, imageset.Verified)
	case outage != nil:
		imageset.NoteCheck(r.s, text, imageset.Undecided)
	default:
		imageset.NoteCheck(r.s, text, imageset.Failed)
	}
	return count, outage
}

func (r *imageRun) statementsOf(image *imageset.Image, claim imageset.Claim, attestor string) ([]value.Value, error) {
	statements, err := r.client.Statements(image, claim)
	if recorder := r.s.Env().Trace; recorder != nil {
		outcome, detail := "pass", image.Text
		if err != nil {
			outcome, detail = "error", image.Text+": "+err.Error()
		}
		if imageset.IsFailure(err) {
			outcome = "fail"
		}
		recorder.Note(trace.Attestor, attestor, outcome, detail)
	}
	return statements, err
}

// attestationNamed gives the zero attestation for "", which stands for signatures.
func (r *imageRun) attestationNamed(name string) (namedAttestation, error) {
	i := slices.IndexFunc(r.policy.attestations, func(a namedAttestation) bool { return a.name == name })
	r.s.Meter().Spend(len(r.policy.attestations))
	switch {
	case name == "":
		return namedAttestation{}, nil
	case i < 0:
		return namedAttestation{}, fmt.Errorf("the policy has no attestation named %q", name)
	}
	return r.policy.attestations[i], nil
}

func (r *imageRun) claimsOf(attestors []value.Value, attestation namedAttestation) (claims []imageset.Claim, err error) {
	for _, given := range attestors {
		// Only the name is taken from the expression, so that no request can bring an attestor of its own.
		i := slices.IndexFunc(r.policy.attestors, func(a namedAttestor) bool { return a.name == given.Get("name").Str() })
		if !r.s.Meter().Spend(len(r.policy.attestors)) || i < 0 {
			return nil, cmp.Or(r.s.Meter().Err(), errors.New("the list must hold the policy's attestors, such as attestors.NAME"))
		}
		a := &r.policy.attestors[i]
		if attestation.name != "" && attestation.isReferrer != a.isNotary() {
			return nil, fmt.Errorf("the attestor %s cannot verify %s: cosign is for intoto, and notary for referrer", a.name, attestation.name)
		}
		text, err := r.textOf(a)
		if err != nil {
			return nil, fmt.Errorf("the attestor %s: %w", a.name, err)
		}
		claims = append(claims, imageset.Claim{Attestor: text, Type: attestation.statementType})
	}
	return claims, nil
}

type evaluatedAttestor struct {
	text string
	err  error
}

var errCircularAttestor = errors.New("it depends on itself")

// textOf evaluates an attestor's expressions on first use.
func (r *imageRun) textOf(a *namedAttestor) (string, error) {
	if a.expressions == nil {
		return a.text, nil
	}
	known, isKnown := r.attestors[a.name]
	if !isKnown {
		if r.attestors == nil {
			r.attestors = map[string]evaluatedAttestor{}
		}
		r.attestors[a.name] = evaluatedAttestor{err: errCircularAttestor}
		known.text, known.err = a.evaluate(r.s, r.f)
		r.attestors[a.name] = known
	}
	return known.text, known.err
}

type payloadKey struct{ image, attestation string }

func (r *imageRun) keepPayload(image string, attestation namedAttestation, statement value.Value) {
	if attestation.name == "" {
		return
	}
	if attestation.isReferrer {
		statement = statement.Get("predicate")
	}
	if r.payloads == nil {
		r.payloads = map[payloadKey]value.Value{}
	}
	r.payloads[payloadKey{image, attestation.name}] = statement
}

// Payload implements [celexpr.Images]. It never fetches: what has not been verified is anyone's word.
func (r *imageRun) Payload(image, attestation string) (value.Value, error) {
	if payload, isVerified := r.payloads[payloadKey{image, attestation}]; isVerified {
		return payload, nil
	}
	_, err := r.attestationNamed(attestation)
	return value.Value{}, cmp.Or(err, fmt.Errorf("the attestation %s of %s has not been verified: call verifyAttestationSignatures first", attestation, image))
}
