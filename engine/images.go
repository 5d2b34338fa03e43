package engine

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// ImageQuery is one question about an image, in a [QueryImages]. Its answer is an object: the members
// that its [ImageAsk] names, or else one of these.
//
//   - "failure" says why the image does not pass: it does not exist, access is denied, or no signature verifies.
//   - "error" says what kept the host from finding out, such as an outage. The rule then follows its failure policy.
//
// Whoever made the request sees both texts.
type ImageQuery struct {
	Ask ImageAsk
	// Image has a registry. For signatures and attestations it has a digest and no tag.
	Image string
	// Attestor is the JSON of an images.Attestor, and Credentials that of an images.Credentials, or "".
	// Equal ones have equal text, so an ImageQuery can be the key of a cache.
	Attestor, Credentials string
	// AttestationType is the predicate type of an in-toto statement or, for Notary, a referrer's artifact type.
	AttestationType string
	// SkipsCache forbids an answer that was kept from an earlier query.
	SkipsCache bool
	// WantsRecent forbids one that is more than a few seconds old. The engine asks again with it before it
	// denies an image for what its attestations say, since they may have been replaced.
	WantsRecent bool
}

// ImageAsk says what an [ImageQuery] asks for.
type ImageAsk string

// What can be asked about an image.
const (
	// AskDigest asks for the "digest" that a tag points to now.
	AskDigest ImageAsk = "digest"
	// AskMetadata asks for the "digest", the "manifest" and its "config", and the "imageIndex" if the image is one.
	AskMetadata ImageAsk = "metadata"
	// AskSignatures asks whether Attestor has signed the image. "statements" then has an item for each such signature.
	AskSignatures ImageAsk = "signatures"
	// AskAttestations asks for the "statements" of AttestationType that Attestor has signed about the image.
	// Each is an in-toto statement. The content of a referrer is given as the "predicate" of one.
	AskAttestations ImageAsk = "attestations"
)

// ListOf joins answers into a list, as for a [QueryImages]. It copies none of them.
func ListOf(items ...Data) (list Data) {
	values := make([]value.Value, len(items))
	for i, item := range items {
		values[i] = item.value.OrNull()
		list.size += item.size
	}
	list.value = value.OfItems(values)
	return list
}

func exportImageQueries(queries []eval.ImageQuery) []ImageQuery {
	if queries == nil {
		return nil
	}
	exported := make([]ImageQuery, len(queries))
	for i, q := range queries {
		exported[i] = ImageQuery{
			Ask: ImageAsk(q.Ask), Image: strings.Clone(q.Image), Attestor: q.Attestor, Credentials: q.Credentials,
			AttestationType: strings.Clone(q.AttestationType), SkipsCache: q.SkipsCache, WantsRecent: q.WantsRecent,
		}
	}
	return exported
}
