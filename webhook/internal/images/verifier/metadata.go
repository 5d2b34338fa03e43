package verifier

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

const (
	maxIndexDepth = 4
	// maxIndexEntries bounds the memory of decoding, which an empty entry multiplies by fifty.
	maxIndexEntries = 1000
)

// metadata gives the digest that the reference names, even when the manifest is one of an index.
func metadata(ctx context.Context, client *registry.Client, reference name.Reference) (answer protocol.Answer, _ error) {
	next := reference
	for depth := range maxIndexDepth + 1 {
		manifest, err := client.Manifest(ctx, next)
		if err != nil {
			return answer, err
		}
		var parts struct {
			Config    *v1.Descriptor
			Manifests [maxIndexEntries + 1]*v1.Descriptor
		}
		err = json.Unmarshal(manifest.Bytes, &parts)
		if parts.Manifests[maxIndexEntries] != nil {
			return answer, fmt.Errorf("%s: the index has more than %d entries", next, maxIndexEntries)
		}
		entries := slices.DeleteFunc(parts.Manifests[:], func(entry *v1.Descriptor) bool { return entry == nil })
		isIndex := manifest.MediaType.IsIndex()
		// One with both could be an image to Stile and an index to a container runtime.
		if err != nil || isIndex == (parts.Config != nil) || !isIndex && len(entries) > 0 {
			return answer, fmt.Errorf("%s: the manifest is neither an image's nor an index", next)
		}
		if depth == 0 {
			answer.Digest = manifest.Digest.String()
		}
		if !isIndex {
			answer.Manifest = manifest.Bytes
			answer.Config, err = config(ctx, client, next, *parts.Config)
			return answer, err
		}
		if depth == 0 {
			answer.ImageIndex = manifest.Bytes
		}
		chosen := choosePlatform(entries)
		if chosen < 0 {
			return answer, fmt.Errorf("%s: the index has no image", next)
		}
		next = reference.Context().Digest(entries[chosen].Digest.String())
	}
	return answer, fmt.Errorf("%s: indexes nest more than %d deep", reference, maxIndexDepth)
}

func config(ctx context.Context, client *registry.Client, image name.Reference, descriptor v1.Descriptor) (json.RawMessage, error) {
	blob, err := client.Blob(ctx, image.Context(), descriptor)
	if err == nil && !json.Valid(blob) {
		return nil, fmt.Errorf("%s: the config is not JSON", image)
	}
	return blob, err
}

// choosePlatform prefers linux/amd64, which an entry without a platform is taken for, as in Kyverno.
// Build tools list their attestations under the platform unknown/unknown.
func choosePlatform(entries []*v1.Descriptor) int {
	preferred := slices.IndexFunc(entries, func(entry *v1.Descriptor) bool {
		return entry.Platform == nil || entry.Platform.OS == "linux" && entry.Platform.Architecture == "amd64"
	})
	if preferred >= 0 {
		return preferred
	}
	return slices.IndexFunc(entries, func(entry *v1.Descriptor) bool { return entry.Platform.OS != "unknown" })
}
