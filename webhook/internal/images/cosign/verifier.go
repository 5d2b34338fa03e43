// Package cosign verifies the signatures and attestations that cosign stores beside an image,
// as legacy layers or as Sigstore bundles. Both layouts are read into one form and meet the same checks.
package cosign

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

// tagPrefixSyntax leaves room for the rest in a tag's 128 characters.
var tagPrefixSyntax = regexp.MustCompile(`^(\w[\w.-]{0,52})?$`)

// Verifier keeps the trust roots that it has fetched. It is safe for concurrent use.
// Its errors are the image's fault, unless [registry.IsOutage] says otherwise.
type Verifier struct{ repositories *tufCache }

// New returns a verifier. It calls nothing until a signature needs it to.
func New(settings protocol.Settings) *Verifier {
	return &Verifier{newTUFCache(settings)}
}

// Signatures returns the payload of each signature of an image by an attestor. Having none is an error.
func (v *Verifier) Signatures(ctx context.Context, client *registry.Client, image name.Digest, attestor *images.Attestor) ([]json.RawMessage, error) {
	return v.verify(ctx, client, image, attestor, claim{isSignature: true, predicateType: signPredicate, annotations: attestor.Annotations})
}

// Attestations returns every in-toto statement of a type that an attestor has signed about an image, oldest first. Having none is an error.
func (v *Verifier) Attestations(ctx context.Context, client *registry.Client, image name.Digest, attestor *images.Attestor, predicateType string) ([]json.RawMessage, error) {
	if predicateType == "" {
		return nil, errors.New("the attestation has no type")
	}
	return v.verify(ctx, client, image, attestor, claim{predicateType: cmp.Or(shortTypes[predicateType], predicateType), annotations: attestor.Annotations})
}

func (v *Verifier) verify(ctx context.Context, client *registry.Client, image name.Digest, given *images.Attestor, wanted claim) ([]json.RawMessage, error) {
	parsed, err := parseAttestor(given, v.repositories)
	if err != nil {
		return nil, registry.Outage(fmt.Errorf("the attestor cannot be used: %w", err))
	}
	// These two may be made from the image's name, so a fault in them is a failure.
	if !tagPrefixSyntax.MatchString(given.TagPrefix) {
		return nil, fmt.Errorf("%q cannot start a tag", given.TagPrefix)
	}
	if given.Repository != "" {
		repository, err := name.NewRepository(given.Repository)
		if err != nil {
			return nil, fmt.Errorf("the repository of the signatures: %w", err)
		}
		image = repository.Digest(image.DigestStr())
	}
	wanted.digest = image.DigestStr()
	s := &search{client: client, attestor: parsed, claim: wanted, image: image}
	return wanted.conclude(s.run(ctx))
}
