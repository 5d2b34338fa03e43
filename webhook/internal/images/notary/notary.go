// Package notary verifies Notary signatures, of an image and of its referrers.
package notary

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/notaryproject/notation-go"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

const (
	signatureType      = "application/vnd.cncf.notary.signature"
	maxSignaturesTried = 10
)

// check is one question's work.
type check struct {
	client   *registry.Client
	verifier notation.Verifier
	// repository holds the referrers.
	repository name.Repository
}

func newCheck(client *registry.Client, image name.Digest, attestor *images.Attestor) (*check, error) {
	verifier, err := newVerifier(attestor)
	if err != nil {
		return nil, registry.Outage(err)
	}
	repository := image.Repository
	if attestor.Repository != "" {
		repository, err = name.NewRepository(attestor.Repository)
	}
	return &check{client, verifier, repository}, err
}

// Signatures returns the payload of the first signature of the image that verifies. If none does, that is an error.
func Signatures(ctx context.Context, client *registry.Client, image name.Digest, attestor *images.Attestor) ([]json.RawMessage, error) {
	c, err := newCheck(client, image, attestor)
	if err != nil {
		return nil, err
	}
	manifest, err := client.Manifest(ctx, image)
	if err != nil {
		return nil, err
	}
	payload, err := c.signedPayload(ctx, manifest)
	if err != nil {
		return nil, err
	}
	return []json.RawMessage{payload}, nil
}

func (c *check) signedPayload(ctx context.Context, subject registry.Manifest) (json.RawMessage, error) {
	candidates, err := c.candidates(ctx, subject.Digest, signatureType)
	if err != nil {
		return nil, err
	}
	var refusal error
	tried := 0
	for _, candidate := range candidates {
		payload, err := c.verify(ctx, subject, candidate.Digest)
		switch {
		case err == nil:
			return payload, nil
		case errors.Is(err, errUnrelated):
			continue
		case !registry.IsOutage(refusal): // The signature that could not be fetched may be the good one.
			refusal = err
		}
		tried++
		if tried == maxSignaturesTried {
			break
		}
	}
	if refusal == nil {
		return nil, errors.New("no Notary signature was found")
	}
	return nil, fmt.Errorf("no Notary signature verifies (%d tried): %w", tried, refusal)
}

func (c *check) verify(ctx context.Context, subject registry.Manifest, signatureDigest v1.Hash) (json.RawMessage, error) {
	signature, err := c.fetchReferrer(ctx, signatureDigest, subject.Digest, signatureType)
	if err != nil {
		return nil, err
	}
	envelope, err := c.fetchLayer(ctx, signature)
	if err != nil {
		return nil, err
	}
	target := ocispec.Descriptor{MediaType: string(subject.MediaType), Digest: digest.Digest(subject.Digest.String()), Size: int64(len(subject.Bytes))}
	outcome, err := c.verifier.Verify(ctx, target, envelope, notation.VerifierVerifyOptions{
		// The reference only chooses among trust policies, and the library refuses some valid names.
		ArtifactReference:  "stile.invalid/any@" + subject.Digest.String(),
		SignatureMediaType: string(signature.layers[0].MediaType),
	})
	if err != nil {
		return nil, cmp.Or(ctx.Err(), reason(outcome))
	}
	return outcome.EnvelopeContent.Payload.Content, nil
}
