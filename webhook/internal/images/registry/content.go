package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"regexp"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// The most that is read of a manifest or an index, and of a layer or a config.
const (
	MaxManifestBytes = 4 << 20
	MaxBlobBytes     = 10_000_000
)

const manifestTypes = string(types.OCIImageIndex + "," + types.OCIManifestSchema1 + "," + types.DockerManifestList + "," + types.DockerManifestSchema2)

// digestSyntax is checked before a call, since a registry might answer an odd digest with a 5xx, which is an outage.
var digestSyntax = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

var errMismatch = errors.New("the content does not hash to its digest")

// Manifest is an image's manifest, or an index.
type Manifest struct {
	Bytes     []byte
	MediaType types.MediaType
	// Digest is the hash of Bytes.
	Digest v1.Hash
}

// Digest returns the digest that a tag points to now. It takes the registry's word, since whatever
// is then verified and pinned goes by that digest. A HEAD is not counted against a pull limit.
func (c *Client) Digest(ctx context.Context, reference name.Reference) (v1.Hash, error) {
	if tag, isTag := reference.(name.Tag); isTag {
		got, err := c.get(ctx, tag.Repository, request{method: http.MethodHead, path: "manifests/" + tag.TagStr(), accept: manifestTypes})
		if err != nil && got.status != http.StatusMethodNotAllowed {
			return v1.Hash{}, fmt.Errorf("%s: %w", reference, err)
		}
		if digest := got.header.Get("Docker-Content-Digest"); err == nil && digestSyntax.MatchString(digest) {
			return v1.NewHash(digest)
		}
	}
	manifest, err := c.Manifest(ctx, reference)
	return manifest.Digest, err
}

// Manifest fetches a manifest or an index. If the reference has a digest, the bytes hash to it.
func (c *Client) Manifest(ctx context.Context, reference name.Reference) (Manifest, error) {
	_, isTag := reference.(name.Tag)
	if !isTag && !digestSyntax.MatchString(reference.Identifier()) {
		return Manifest{}, fmt.Errorf("%s: a digest is malformed, or not SHA-256", reference.Context())
	}
	got, err := c.get(ctx, reference.Context(), request{http.MethodGet, "manifests/" + reference.Identifier(), manifestTypes, MaxManifestBytes})
	if err != nil {
		return Manifest{}, fmt.Errorf("%s: %w", reference, err)
	}
	digest := hashOf(got.body)
	if !isTag && reference.Identifier() != digest.String() {
		return Manifest{}, fmt.Errorf("%s: %w", reference, errMismatch)
	}
	var own struct{ MediaType types.MediaType }
	if json.Unmarshal(got.body, &own) != nil {
		return Manifest{}, fmt.Errorf("%s: the manifest is malformed", reference)
	}
	// The digest covers the manifest's own word, and not the header.
	return Manifest{got.body, cmp.Or(own.MediaType, got.mediaType()), digest}, nil
}

// Blob fetches a layer or a config, which has the descriptor's size and hashes to its digest. The descriptor's URLs are never used.
func (c *Client) Blob(ctx context.Context, repository name.Repository, descriptor v1.Descriptor) ([]byte, error) {
	digest := descriptor.Digest
	if !digestSyntax.MatchString(digest.String()) || descriptor.Size < 0 {
		return nil, fmt.Errorf("%s: a descriptor is malformed", repository)
	}
	blob, err := c.blob(ctx, repository, digest, descriptor.Size)
	if err != nil {
		return nil, fmt.Errorf("%s: blob %s: %w", repository, digest, err)
	}
	return blob, nil
}

func (c *Client) blob(ctx context.Context, repository name.Repository, digest v1.Hash, size int64) ([]byte, error) {
	if size > MaxBlobBytes {
		return nil, tooLarge(MaxBlobBytes)
	}
	got, err := c.get(ctx, repository, request{method: http.MethodGet, path: "blobs/" + digest.String(), limit: size})
	switch {
	case err != nil:
		return nil, err
	case hashOf(got.body) != digest:
		return nil, errMismatch
	case int64(len(got.body)) != size:
		return nil, errors.New("the content is smaller than its descriptor says")
	}
	return got.body, nil
}

func hashOf(content []byte) v1.Hash {
	digest, _, _ := v1.SHA256(bytes.NewReader(content)) // A bytes.Reader does not fail.
	return digest
}

func (r reply) mediaType() types.MediaType {
	mediaType, _, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	return types.MediaType(mediaType)
}
