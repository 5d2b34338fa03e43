package notary

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

// MaxStatementBytes bounds the statements of one answer, together.
const MaxStatementBytes = 32 << 20

// ErrTooLarge says that statements are over MaxStatementBytes.
var ErrTooLarge = fmt.Errorf("the statements are over the limit of %d bytes", MaxStatementBytes)

// Attestations returns an in-toto statement for each referrer of the artifact type that the attestor has signed.
// Its predicate is the referrer's content. If there is none, that is an error.
func Attestations(ctx context.Context, client *registry.Client, image name.Digest, attestor *images.Attestor, artifactType string) ([]json.RawMessage, error) {
	c, err := newCheck(client, image, attestor)
	if err != nil {
		return nil, err
	}
	subject, err := v1.NewHash(image.DigestStr())
	if err != nil {
		return nil, err
	}
	signed, err := c.signedReferrers(ctx, subject, artifactType)
	if err != nil {
		return nil, err
	}
	var statements []json.RawMessage
	size := 0
	for _, r := range signed {
		// One that cannot be read is not skipped: it might not meet the conditions.
		predicate, err := c.predicate(ctx, r)
		if err != nil {
			return nil, fmt.Errorf("the attestation %s: %w", r.manifest.Digest, err)
		}
		size += len(predicate)
		if size > MaxStatementBytes {
			return nil, ErrTooLarge
		}
		statement, err := json.Marshal(map[string]any{
			"_type": "https://in-toto.io/Statement/v1", "predicateType": artifactType, "predicate": predicate,
			"subject": []any{map[string]any{"name": image.Repository.Name(), "digest": map[string]string{subject.Algorithm: subject.Hex}}},
		})
		if err != nil {
			return nil, err
		}
		statements = append(statements, statement)
	}
	return statements, nil
}

func (c *check) signedReferrers(ctx context.Context, subject v1.Hash, artifactType string) (signed []referrer, _ error) {
	candidates, err := c.candidates(ctx, subject, artifactType)
	if err != nil {
		return nil, err
	}
	refusal := errors.New("none was found")
	for _, candidate := range candidates {
		r, err := c.fetchReferrer(ctx, candidate.Digest, subject, artifactType)
		if err == nil {
			_, err = c.signedPayload(ctx, r.manifest)
		}
		switch {
		case err == nil:
			signed = append(signed, r)
		case registry.IsOutage(err):
			return nil, err
		case !errors.Is(err, errUnrelated):
			refusal = err
		}
	}
	if len(signed) == 0 {
		return nil, fmt.Errorf("no signed attestation of type %s: %w", artifactType, refusal)
	}
	return signed, nil
}

func (c *check) predicate(ctx context.Context, r referrer) (json.RawMessage, error) {
	content, err := c.fetchLayer(ctx, r)
	if err != nil {
		return nil, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(content))
	if err == nil {
		content, err = io.ReadAll(io.LimitReader(unzipped, registry.MaxBlobBytes+1))
		if err != nil || len(content) > registry.MaxBlobBytes {
			return nil, fmt.Errorf("it does not unpack within %d bytes", registry.MaxBlobBytes)
		}
	}
	if !json.Valid(content) {
		return nil, errors.New("it is not JSON")
	}
	return content, nil
}
