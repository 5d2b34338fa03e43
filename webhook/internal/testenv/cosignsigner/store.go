package cosignsigner

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"
)

// Layout is a way to store signatures in a registry.
type Layout string

// The layouts.
const (
	// Bundle is a referrer, which is listed under the fallback tag if the registry has no referrers API.
	Bundle Layout = ""
	// MislabelledBundle is listed as an empty artifact, as cosign 3.0.4 lists it under the fallback tag.
	MislabelledBundle Layout = "mislabelled bundle"
	// Legacy is a layer under the tag "sha256-….sig" or ".att".
	Legacy Layout = "legacy"
	// LegacyReferrer is such a layer in a referrer.
	LegacyReferrer Layout = "legacy referrer"
)

const (
	bundleType = "application/vnd.dev.sigstore.bundle.v0.3+json"
	emptyType  = "application/vnd.oci.empty.v1+json"
)

// target is a repository that is written to.
type target struct {
	t          testing.TB
	repository name.Repository
	options    []remote.Option
}

func (s *Signer) store(t testing.TB, image name.Digest, content signed, o Options) {
	to := target{t, image.Context(), o.Remote}
	if o.Repository != "" {
		repository, err := name.NewRepository(o.Repository)
		require.NoError(t, err)
		to.repository = repository
	}
	suffix := "sig"
	if content.envelope != nil {
		suffix = "att"
	}
	switch o.Layout {
	case Legacy:
		to.appendLayer(o.TagPrefix+strings.Replace(image.DigestStr(), ":", "-", 1)+"."+suffix, s.legacyLayer(to, content, o))
	case LegacyReferrer:
		to.refer(image, "application/vnd.dev.cosign.artifact."+suffix+".v1+json", s.legacyLayer(to, content, o), nil)
	default:
		label := bundleType
		if o.Layout == MislabelledBundle {
			label = emptyType
		}
		to.refer(image, label, to.blob(bundleType, s.bundle(t, content, o)), map[string]string{
			"dev.sigstore.bundle.predicateType": content.predicateType,
			"org.opencontainers.image.created":  time.Now().UTC().Format(time.RFC3339Nano),
		})
	}
}

func (s *Signer) legacyLayer(to target, content signed, o Options) v1.Descriptor {
	mediaType, blob, stamped := "application/vnd.dev.cosign.simplesigning.v1+json", content.payload, content.signature
	notes := map[string]string{"dev.cosignproject.cosign/signature": base64.StdEncoding.EncodeToString(content.signature)}
	if content.envelope != nil {
		mediaType, blob, stamped = "application/vnd.dsse.envelope.v1+json", content.envelope, content.envelope
		notes = map[string]string{"dev.cosignproject.cosign/signature": "", "predicateType": content.predicateType}
	}
	if s.leaf != nil {
		notes["dev.sigstore.cosign/certificate"], notes["dev.sigstore.cosign/chain"] = s.Certificate, s.chain
	}
	entry := s.entry(to.t, content, o)
	if entry != nil {
		notes["dev.sigstore.cosign/bundle"] = string(marshal(to.t, entry))
	}
	if o.TSA != nil {
		notes["dev.sigstore.cosign/rfc3161timestamp"] = string(marshal(to.t, object{"SignedRFC3161Timestamp": o.TSA.timestamp(to.t, stamped)}))
	}
	layer := to.blob(mediaType, blob)
	layer.Annotations = notes
	return layer
}

func (s *Signer) bundle(t testing.TB, content signed, o Options) []byte {
	material := object{"publicKey": object{"hint": "key"}}
	if s.leaf != nil {
		material = object{"certificate": object{"rawBytes": s.leaf.Raw}}
	}
	entry := s.entry(t, content, o)
	if entry != nil {
		material["tlogEntries"] = []object{s.Log.bundleEntry(t, *entry)}
	}
	if o.TSA != nil {
		material["timestampVerificationData"] = object{"rfc3161Timestamps": []object{{"signedTimestamp": o.TSA.timestamp(t, content.signature)}}}
	}
	bundle := object{"mediaType": bundleType, "verificationMaterial": material}
	if content.envelope != nil {
		bundle["dsseEnvelope"] = json.RawMessage(content.envelope)
	} else {
		sum := sha256.Sum256(content.payload)
		bundle["messageSignature"] = object{"messageDigest": object{"algorithm": "SHA2_256", "digest": sum[:]}, "signature": content.signature}
	}
	return marshal(t, bundle)
}

func (to target) blob(mediaType string, content []byte) v1.Descriptor {
	layer := static.NewLayer(content, types.MediaType(mediaType))
	require.NoError(to.t, remote.WriteLayer(to.repository, layer, to.options...))
	descriptor, err := partial.Descriptor(layer)
	require.NoError(to.t, err)
	return *descriptor
}

func (to target) appendLayer(tag string, layer v1.Descriptor) {
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: to.blob(string(types.OCIConfigJSON), []byte("{}"))}
	old, err := remote.Get(to.repository.Tag(tag), to.options...)
	status, isStatus := errors.AsType[*transport.Error](err)
	if !isStatus || status.StatusCode != http.StatusNotFound {
		require.NoError(to.t, err)
		require.NoError(to.t, json.Unmarshal(old.Manifest, &manifest))
	}
	manifest.Layers = append(manifest.Layers, layer)
	require.NoError(to.t, remote.Put(to.repository.Tag(tag), rawManifest(marshal(to.t, manifest)), to.options...))
}

// refer stores a referrer. The label is its config's media type, which registries list as its artifact type.
func (to target) refer(image name.Digest, label string, layer v1.Descriptor, annotations map[string]string) {
	subject, err := remote.Head(image, to.options...)
	require.NoError(to.t, err)
	manifest := marshal(to.t, v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: to.blob(label, []byte("{}")),
		Layers: []v1.Descriptor{layer}, Subject: subject, Annotations: annotations,
	})
	digest := "sha256:" + sha256Of(manifest)["value"].(string)
	require.NoError(to.t, remote.Put(to.repository.Digest(digest), rawManifest(manifest), to.options...))
}

type rawManifest []byte

func (m rawManifest) RawManifest() ([]byte, error)        { return m, nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }
