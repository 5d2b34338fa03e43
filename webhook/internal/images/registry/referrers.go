package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	// MaxReferrers is the most that an image may have. More are a failure: to drop some would hide an attestation.
	MaxReferrers = 50
	maxPages     = 10
)

var (
	nextLink = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="?next"?`)
	// withoutAPI are the answers of registries that have no referrers API.
	withoutAPI = []int{http.StatusNotFound, http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusNotAcceptable}
)

// Referrers lists the manifests that say they are about an image: by the referrers API, or else by the
// fallback tag. Having none is no error. Nothing in the list is verified, and an ArtifactType may be wrong.
func (c *Client) Referrers(ctx context.Context, image name.Digest) ([]v1.Descriptor, error) {
	referrers, err := c.referrers(ctx, image)
	if err != nil {
		return nil, fmt.Errorf("the referrers of %s: %w", image, err)
	}
	return referrers, nil
}

func (c *Client) referrers(ctx context.Context, image name.Digest) (referrers []v1.Descriptor, _ error) {
	query := ""
	for page := range maxPages {
		got, err := c.get(ctx, image.Repository, request{http.MethodGet, "referrers/" + image.DigestStr() + query, string(types.OCIImageIndex), MaxManifestBytes})
		if page == 0 && (slices.Contains(withoutAPI, got.status) && !errors.Is(err, ErrDenied) || err == nil && got.mediaType() != types.OCIImageIndex) {
			return c.referrersByTag(ctx, image)
		}
		if err != nil {
			return nil, err
		}
		referrers, err = appendReferrers(referrers, got.body)
		link := nextLink.FindStringSubmatch(strings.Join(got.header.Values("Link"), ","))
		if err != nil || link == nil {
			return referrers, err
		}
		next, err := url.Parse(link[1])
		if err != nil {
			return nil, errors.New("the link to the next page is malformed")
		}
		query = "?" + next.RawQuery // Only the query, so that a link leads nowhere else.
	}
	return nil, fmt.Errorf("the list has more than %d pages", maxPages)
}

func (c *Client) referrersByTag(ctx context.Context, image name.Digest) ([]v1.Descriptor, error) {
	index, err := c.Manifest(ctx, image.Tag(strings.Replace(image.DigestStr(), ":", "-", 1)))
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return appendReferrers(nil, index.Bytes)
}

func appendReferrers(referrers []v1.Descriptor, index []byte) ([]v1.Descriptor, error) {
	// One place more than the limit tells too many, without decoding them all.
	var page struct {
		Manifests [MaxReferrers + 1]*v1.Descriptor
	}
	if json.Unmarshal(index, &page) != nil {
		return nil, errors.New("the list is malformed")
	}
	for _, descriptor := range page.Manifests {
		if descriptor != nil {
			referrers = append(referrers, *descriptor)
		}
	}
	if len(referrers) > MaxReferrers || page.Manifests[MaxReferrers] != nil {
		return nil, fmt.Errorf("there are more than %d", MaxReferrers)
	}
	if slices.ContainsFunc(referrers, func(d v1.Descriptor) bool { return d.Digest == v1.Hash{} }) {
		return nil, errors.New("an entry has no digest")
	}
	return referrers, nil
}
