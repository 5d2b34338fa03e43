package notary

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

// vagueTypes are what a list says when it gives a config's media type in place of the artifact type.
var vagueTypes = []string{"", "application/vnd.oci.empty.v1+json", "application/vnd.unknown.config.v1+json", "application/vnd.oci.image.config.v1+json"}

var errUnrelated = errors.New("the referrer is of another type, or about other content")

// referrer is a manifest whose own content says what it is and what it is about. A registry's list proves neither.
type referrer struct {
	manifest registry.Manifest
	layers   twoLayers
}

// twoLayers are enough to tell one from more. JSON's decoder skips the rest.
type twoLayers [2]*v1.Descriptor

// candidates lists the referrers that may be of a type.
func (c *check) candidates(ctx context.Context, subject v1.Hash, artifactType string) ([]v1.Descriptor, error) {
	listed, err := c.client.Referrers(ctx, c.at(subject))
	return slices.DeleteFunc(listed, func(d v1.Descriptor) bool {
		return d.ArtifactType != artifactType && !slices.Contains(vagueTypes, d.ArtifactType)
	}), err
}

func (c *check) fetchReferrer(ctx context.Context, digest, subject v1.Hash, artifactType string) (referrer, error) {
	manifest, err := c.client.Manifest(ctx, c.at(digest))
	if err != nil {
		return referrer{}, err
	}
	var parsed struct {
		ArtifactType string
		Config       struct{ MediaType string }
		Subject      struct{ Digest string }
		Layers       twoLayers
	}
	if json.Unmarshal(manifest.Bytes, &parsed) != nil {
		return referrer{}, errors.New("its manifest is malformed")
	}
	if cmp.Or(parsed.ArtifactType, parsed.Config.MediaType) != artifactType || parsed.Subject.Digest != subject.String() {
		return referrer{}, errUnrelated
	}
	return referrer{manifest, parsed.Layers}, nil
}

func (c *check) fetchLayer(ctx context.Context, r referrer) ([]byte, error) {
	if r.layers[0] == nil || r.layers[1] != nil {
		return nil, errors.New("it does not have exactly one layer")
	}
	return c.client.Blob(ctx, c.repository, *r.layers[0])
}

func (c *check) at(digest v1.Hash) name.Digest { return c.repository.Digest(digest.String()) }
