// Package image makes Stile's OCI image from scratch, with no daemon and no registry.
package image

import (
	"bytes"
	"io"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stile-policy/stile/tools/internal/archive"
)

const (
	// User is the chart's runAsUser. It is a number so that the kubelet can check runAsNonRoot.
	User = "65532:65532"

	programFolder = "usr/local/bin"
	licenseFolder = "usr/share/doc/stile"
)

// Spec describes an image for one or more architectures.
type Spec struct {
	// Tag's last part is the version.
	Tag     name.Tag
	Commit  string
	Created time.Time
	// Base is the layer that the variants share.
	Base     []archive.File
	Variants []Variant
}

// Variant is what differs by architecture.
type Variant struct {
	Arch string
	// Programs begin with the entry point.
	Programs []archive.File
	Licenses []archive.File
}

func (s Spec) labels() map[string]string {
	return map[string]string{
		"org.opencontainers.image.title":       "stile",
		"org.opencontainers.image.description": "An admission policy engine that runs Kyverno policies unchanged",
		"org.opencontainers.image.source":      "https://github.com/stile-policy/stile",
		"org.opencontainers.image.licenses":    "Apache-2.0",
		"org.opencontainers.image.version":     s.Tag.TagStr(),
		"org.opencontainers.image.revision":    s.Commit,
		"org.opencontainers.image.created":     s.Created.UTC().Format(time.RFC3339),
	}
}

func (s Spec) image(variant Variant) (v1.Image, error) {
	var own []archive.File
	for _, program := range variant.Programs {
		program.Name = programFolder + "/" + program.Name
		own = append(own, program)
	}
	for _, license := range variant.Licenses {
		license.Name = licenseFolder + "/" + license.Name
		own = append(own, license)
	}

	created := v1.Time{Time: s.Created.UTC()}
	scratch := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(scratch, &v1.ConfigFile{
		OS:           "linux",
		Architecture: variant.Arch,
		Created:      created,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:         User,
			Entrypoint:   []string{"/" + own[0].Name},
			Env:          []string{"PATH=/" + programFolder},
			ExposedPorts: map[string]struct{}{"9443/tcp": {}},
			Labels:       s.labels(),
		},
	})
	if err != nil {
		return nil, err
	}
	for _, files := range [][]archive.File{s.Base, own} {
		layer, err := s.layer(files)
		if err != nil {
			return nil, err
		}
		if image, err = mutate.Append(image, mutate.Addendum{Layer: layer, History: v1.History{Created: created, CreatedBy: "make dist"}}); err != nil {
			return nil, err
		}
	}
	return image, nil
}

func (s Spec) layer(files []archive.File) (v1.Layer, error) {
	content, err := archive.TarGzip(files, s.Created)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
}
