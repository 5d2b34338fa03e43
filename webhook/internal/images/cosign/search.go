package cosign

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

const (
	bundleTypes = "application/vnd.dev.sigstore.bundle"
	dsseType    = "application/vnd.dsse.envelope.v1+json"
	emptyType   = "application/vnd.oci.empty.v1+json"
)

// These bound the work for each layout, so that nothing an image's owner pushes leads to a timeout, which is an outage.
const (
	maxLayers           = 128
	maxSignatureBytes   = 1 << 20
	maxSignaturesBytes  = 16 << 20
	maxAttestationBytes = 64 << 20
	maxParallel         = 16
)

// search looks through a repository for what an attestor has signed about an image.
type search struct {
	client   *registry.Client
	attestor *attestor
	claim    claim
	// image has the repository that holds the signatures.
	image name.Digest
}

// layer is where a candidate may be.
type layer struct {
	v1.Descriptor
	// label is the predicate type, and created the time, that the manifest claims. Neither is signed.
	label   string
	created time.Time
}

// run looks in both layouts at once. The order of the outcomes does not depend on timing.
func (s *search) run(ctx context.Context) []outcome {
	layouts := []func(context.Context) ([]layer, []outcome){s.taggedLayers, s.referredLayers}
	return slices.Concat(mapParallel(layouts, func(list func(context.Context) ([]layer, []outcome)) []outcome {
		layers, missed := list(ctx)
		layers, dropped := s.withinLimits(layers)
		return slices.Concat(missed, dropped, mapParallel(layers, func(l layer) outcome { return s.examine(ctx, l) }))
	})...)
}

func (s *search) suffix() string {
	if s.claim.isSignature {
		return "sig"
	}
	return "att"
}

func (s *search) taggedLayers(ctx context.Context) ([]layer, []outcome) {
	return s.layersOf(ctx, s.image.Tag(s.attestor.TagPrefix+strings.Replace(s.claim.digest, ":", "-", 1)+"."+s.suffix()))
}

func (s *search) referredLayers(ctx context.Context) (layers []layer, missed []outcome) {
	referrers, err := s.client.Referrers(ctx, s.image)
	if err != nil {
		return nil, unfetched(err)
	}
	referrers = slices.DeleteFunc(slices.Clone(referrers), func(d v1.Descriptor) bool { return !s.mayHoldCandidates(d) })
	slices.SortFunc(referrers, func(a, b v1.Descriptor) int { return cmp.Compare(a.Digest.Hex, b.Digest.Hex) })
	referrers = slices.CompactFunc(referrers, func(a, b v1.Descriptor) bool { return a.Digest == b.Digest })
	type listing struct {
		layers []layer
		missed []outcome
	}
	for _, l := range mapParallel(referrers, func(d v1.Descriptor) (l listing) {
		l.layers, l.missed = s.layersOf(ctx, s.image.Digest(d.Digest.String()))
		return l
	}) {
		layers, missed = append(layers, l.layers...), append(missed, l.missed...)
	}
	return layers, missed
}

// mayHoldCandidates passes a referrer whose type says nothing, as when a list gives the type of its config.
func (s *search) mayHoldCandidates(referrer v1.Descriptor) bool {
	legacyType := "application/vnd.dev.cosign.artifact." + s.suffix() + ".v1+json"
	return strings.HasPrefix(referrer.ArtifactType, bundleTypes) ||
		slices.Contains([]string{legacyType, "", emptyType, string(types.OCIConfigJSON)}, referrer.ArtifactType)
}

func (s *search) layersOf(ctx context.Context, reference name.Reference) ([]layer, []outcome) {
	fetched, err := s.client.Manifest(ctx, reference)
	if err != nil {
		return nil, unfetched(err)
	}
	// One place more than the limit tells too many, without decoding them all.
	var manifest struct {
		Layers      [maxLayers + 1]*v1.Descriptor
		Annotations map[string]string
	}
	err = json.Unmarshal(fetched.Bytes, &manifest)
	if err != nil {
		return nil, unfetched(fmt.Errorf("%s: the manifest is malformed", reference))
	}
	var missed []outcome
	if manifest.Layers[maxLayers] != nil {
		missed = unfetched(fmt.Errorf("%s has more than %d layers", reference, maxLayers))
	}
	created, _ := time.Parse(time.RFC3339, manifest.Annotations["org.opencontainers.image.created"]) // It only breaks ties.
	var layers []layer
	for _, d := range manifest.Layers[:maxLayers] {
		if d == nil {
			continue
		}
		l := layer{*d, cmp.Or(d.Annotations["predicateType"], manifest.Annotations["dev.sigstore.bundle.predicateType"]), created}
		if s.wants(l) {
			layers = append(layers, l)
		}
	}
	return layers, missed
}

func (l layer) isBundle() bool { return strings.HasPrefix(string(l.MediaType), bundleTypes) }

// wants trusts a label to spare a signature check the download of every SBOM. An attestation is
// read whatever its label, since one that is overlooked may be the one that a condition refuses.
func (s *search) wants(l layer) bool {
	if !s.claim.isSignature {
		return l.isBundle() || l.MediaType == dsseType
	}
	return l.isBundle() && !s.claim.isOtherType(l.label) || !l.isBundle() && l.Annotations[signatureNote] != ""
}

// withinLimits gives the room to the layers that are not labelled as another type. Only the others are dropped without a word.
func (s *search) withinLimits(layers []layer) (kept []layer, dropped []outcome) {
	each, room := int64(registry.MaxBlobBytes), int64(maxAttestationBytes)
	if s.claim.isSignature {
		each, room = maxSignatureBytes, maxSignaturesBytes
	}
	for _, isOtherType := range []bool{false, true} {
		for _, l := range layers {
			var excess error
			switch {
			case s.claim.isOtherType(l.label) != isOtherType:
				continue
			case l.Size < 0 || l.Size > each:
				excess = fmt.Errorf("a layer is over the limit of %d bytes", each)
			case l.Size > room || len(kept) == maxLayers:
				excess = errors.New("the layers are too many or too large to read them all")
			default:
				kept, room = append(kept, l), room-l.Size
			}
			if excess != nil && !isOtherType {
				dropped = unfetched(excess)
			}
		}
	}
	return kept, dropped
}

func (s *search) examine(ctx context.Context, l layer) outcome {
	content, err := s.client.Blob(ctx, s.image.Repository, l.Descriptor)
	if errors.Is(err, registry.ErrNotFound) {
		return outcome{err: err}
	}
	if err != nil {
		return outcome{err: unexamined{err}}
	}
	result := outcome{created: l.created}
	result.err = guard(func() error {
		c, err := s.parse(l, content)
		if err != nil {
			return fmt.Errorf("it is malformed: %w", err)
		}
		result.statement, err = s.claim.check(c)
		if err != nil {
			return err
		}
		if max(len(c.signatures), len(c.entries), len(c.timestamps)) > maxProofs {
			return unexamined{fmt.Errorf("it has more than %d signatures, Rekor entries or timestamps", maxProofs)}
		}
		result.signedAt, err = s.attestor.check(ctx, c)
		return err
	})
	if result.err != nil {
		result.statement = nil
	}
	return result
}

func (s *search) parse(l layer, content []byte) (*candidate, error) {
	switch {
	case l.isBundle():
		return parseBundle(content)
	case s.claim.isSignature:
		return parseLegacySignature(content, l.Annotations)
	}
	return parseLegacyAttestation(content, l.Annotations)
}

// unfetched is the outcome of a list that could not be read. One that does not exist hides nothing.
func unfetched(err error) []outcome {
	if errors.Is(err, registry.ErrNotFound) {
		return nil
	}
	return []outcome{{err: unexamined{err}}}
}

func mapParallel[T, R any](items []T, f func(T) R) []R {
	results := make([]R, len(items))
	slots := make(chan struct{}, maxParallel)
	var group sync.WaitGroup
	for i, item := range items {
		slots <- struct{}{}
		group.Go(func() {
			results[i] = f(item)
			<-slots
		})
	}
	group.Wait()
	return results
}
