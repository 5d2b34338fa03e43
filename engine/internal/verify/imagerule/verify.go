package imagerule

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
	"github.com/stile-policy/stile/engine/internal/verify/imageset"
)

// proof is an attestation whose variables are known.
type proof struct {
	*attestation
	predicateType string
	signers       []signer
}

func (j *judgement) resolveSigners(s eval.Session) (err error) {
	j.signers, err = resolveAll(s, j.attestors, true)
	for i := 0; i < len(j.attestations) && err == nil; i++ {
		p := proof{attestation: &j.attestations[i]}
		p.predicateType, err = p.attestation.predicateType.String(s.Env())
		if err == nil && p.predicateType == "" {
			err = errors.New("the type of an attestation is empty")
		}
		if err == nil {
			p.signers, err = resolveAll(s, p.attestors, false)
		}
		j.proofs = append(j.proofs, p)
	}
	return err
}

func resolveAll(s eval.Session, sets []attestorSet, splitsKeys bool) (signers []signer, err error) {
	for i := range sets {
		resolved, err := sets[i].resolve(s, splitsKeys)
		if err != nil {
			return nil, err
		}
		signers = append(signers, resolved)
	}
	return signers, nil
}

// claims lists all that may be asked about an image, so that it is asked at once.
func (j *judgement) claims() []imageset.Claim {
	claims := appendClaims(nil, j.signers, "")
	for _, p := range j.proofs {
		claims = appendClaims(claims, p.signers, p.predicateType)
	}
	return claims
}

func appendClaims(claims []imageset.Claim, signers []signer, predicateType string) []imageset.Claim {
	for _, s := range signers {
		if s.members == nil {
			claims = append(claims, imageset.Claim{Attestor: s.attestor, Type: predicateType})
		}
		claims = appendClaims(claims, s.members, predicateType)
	}
	return claims
}

// verify judges an image's signatures, its attestations, and then deny.
func (j *judgement) verify(image *imageset.Image) eval.Outcome {
	s := j.client.Session
	what := "failed to verify image " + image.Name()
	if _, err := j.client.Digest(image); err != nil {
		return outcomeOf(s, what, err)
	}
	worst := eval.Outcome{Status: verdict.Pass, Message: "verified image signatures for " + image.Name()}
	err := allOf(j.signers).tally(s, func(attestor string) error {
		_, err := j.client.Statements(image, imageset.Claim{Attestor: attestor})
		return err
	})
	if err != nil {
		worst = outcomeOf(s, what, err)
	}
	if j.proofs == nil || worst.Status == verdict.Fail {
		return worst
	}
	defer s.Define(value.Value{})
	variables := s.Env().Arena.With(value.EmptyObject, "image", imageVariable(s, image))
	for i := range j.proofs {
		if err := j.prove(image, &j.proofs[i], &variables); err != nil {
			worst = worse(worst, outcomeOf(s, "image attestations verification failed for "+image.Name(), err))
		}
	}
	if worst.Status != verdict.Pass {
		return worst
	}
	s.Define(variables)
	return j.applyDeny(image)
}

func allOf(signers []signer) *signer { return &signer{count: len(signers), members: signers} }

// tally gives nil if enough members pass. Otherwise it gives a failure, unless outages leave the question open.
func (set *signer) tally(s eval.Session, try func(attestor string) error) error {
	var failures []string
	var outage error
	passes, outages := 0, 0
	for i := 0; i < len(set.members) && passes < set.count; i++ {
		switch err := set.members[i].try(s, try); {
		case err == nil:
			passes++
		case imageset.IsFailure(err):
			failures = append(failures, err.Error())
		default:
			outage = err
			outages++
		}
	}
	const mostShown = 8
	failures = slices.Compact(failures)
	switch {
	case passes >= set.count:
		return nil
	case passes+outages >= set.count:
		return outage
	case failures == nil:
		return imageset.Failure(fmt.Sprintf("%d attestors are needed, and there are only %d", set.count, len(set.members)))
	}
	return imageset.Failure(strings.Join(failures[:min(len(failures), mostShown)], "; "))
}

func (set *signer) try(s eval.Session, try func(attestor string) error) error {
	if set.members != nil {
		return set.tally(s, try)
	}
	s.Env().Trace.Begin(trace.Attestor, set.path)
	err := try(set.attestor)
	switch {
	case err == nil:
		s.Env().Trace.End("pass", "")
	case imageset.IsFailure(err):
		s.Env().Trace.End("fail", err.Error())
		return imageset.Failure(set.path + ": " + err.Error())
	default:
		s.Env().Trace.End("error", err.Error())
	}
	return err
}

// prove checks one attestation. If that has a name, its predicate is added to variables.
func (j *judgement) prove(image *imageset.Image, p *proof, variables *value.Value) error {
	s := j.client.Session
	return allOf(p.signers).tally(s, func(attestor string) error {
		statements, err := j.client.Statements(image, imageset.Claim{Attestor: attestor, Type: p.predicateType})
		for i := 0; i < len(statements) && err == nil; i++ {
			err = p.meetConditions(s, statements[i].Get("predicate"), *variables)
		}
		if err == nil && p.name != "" {
			*variables = s.Env().Arena.With(*variables, p.name, statements[0].Get("predicate").OrNull())
		}
		return err
	})
}

func (p *proof) meetConditions(s eval.Session, predicate, variables value.Value) error {
	if p.conditions == nil {
		return nil
	}
	if predicate.Kind() != value.Object {
		return imageset.Failure("the predicate " + p.predicateType + " is not an object")
	}
	for _, member := range variables.Members() {
		if !predicate.Get(member.Key).Exists() {
			predicate = s.Env().Arena.With(predicate, member.Key, member.Value)
		}
	}
	s.Define(predicate)
	for _, conditions := range p.conditions {
		holds, message, err := s.Holds(conditions, nil)
		if err != nil {
			return unlessOutage(s, "failed to check attestations", err)
		}
		if !holds {
			return imageset.Failure(strings.TrimSuffix("attestation checks failed for predicate "+p.predicateType+": "+message, ": "))
		}
	}
	return nil
}

// unlessOutage makes a failure of conditions that do not fit a predicate, such as one that lacks a field.
func unlessOutage(s eval.Session, what string, err error) error {
	if eval.IsOutage(err) {
		return err
	}
	return imageset.Failure(s.Errored(what, err).Message)
}

func (j *judgement) applyDeny(image *imageset.Image) eval.Outcome {
	const what = "validation in verifyImages failed"
	s := j.client.Session
	if j.hasDeny {
		isDenied, message, err := s.Holds(j.deny, j.message)
		switch {
		case err != nil:
			return outcomeOf(s, what, unlessOutage(s, "failed to check deny conditions", err))
		case isDenied && message == "":
			return failed(what + " for " + image.Name())
		case isDenied:
			return failed(what + ": " + message)
		}
	}
	return eval.Outcome{Status: verdict.Pass, Message: "verified image attestations for " + image.Name()}
}

// imageVariable is the variable "image" of conditions.
func imageVariable(s eval.Session, image *imageset.Image) value.Value {
	r, parts := &image.Parts, s.Env().Arena.NewObject()
	for _, part := range [...][2]string{
		{"reference", r.Reference}, {"referenceWithTag", r.ReferenceWithTag}, {"registry", r.Registry},
		{"path", r.Path}, {"name", r.Name}, {"tag", r.Tag}, {"digest", r.Digest},
	} {
		parts.Add(part[0], value.OfString(part[1]))
	}
	return parts.Done()
}
