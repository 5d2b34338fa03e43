package image

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"errors"
	"go/build"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/tools/internal/archive"
)

func newArchive(t *testing.T) []byte {
	tag, err := name.NewTag("stile:1.2.3")
	require.NoError(t, err)
	base, err := Base(build.Default.GOROOT)
	require.NoError(t, err)
	spec := Spec{Tag: tag, Commit: "1a2b3c4", Created: time.Unix(1e9, 0), Base: base}
	for _, arch := range []string{"amd64", "arm64"} {
		spec.Variants = append(spec.Variants, Variant{Arch: arch, Programs: []archive.File{{Name: "stile", Content: []byte(arch), Executable: true}}})
	}
	content, err := spec.Archive()
	require.NoError(t, err)
	return content
}

func untar(t *testing.T, stream io.Reader) map[string][]byte {
	files := map[string][]byte{}
	for reader := tar.NewReader(stream); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		if header.Typeflag == tar.TypeReg {
			files[header.Name], err = io.ReadAll(reader)
			require.NoError(t, err)
		}
	}
}

func TestOneTagHasEachArchitecture(t *testing.T) {
	dir := t.TempDir()
	for file, content := range untar(t, bytes.NewReader(newArchive(t))) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), content, 0o600))
	}
	tags, err := layout.ImageIndexFromPath(dir)
	require.NoError(t, err)
	require.NoError(t, validate.Index(tags))
	tagged, err := tags.IndexManifest()
	require.NoError(t, err)
	require.Len(t, tagged.Manifests, 1)
	assert.Equal(t, "docker.io/library/stile:1.2.3", tagged.Manifests[0].Annotations["io.containerd.image.name"])

	index, err := tags.ImageIndex(tagged.Manifests[0].Digest)
	require.NoError(t, err)
	platforms, err := index.IndexManifest()
	require.NoError(t, err)
	require.Len(t, platforms.Manifests, 2)
	for _, platform := range platforms.Manifests {
		image, err := index.Image(platform.Digest)
		require.NoError(t, err)
		assert.Equal(t, platform.Platform.Architecture, string(untar(t, mutate.Extract(image))["usr/local/bin/stile"]))
	}
}

func TestDockerArchiveHasAuthoritiesAndTimeZones(t *testing.T) {
	content := newArchive(t)
	image, err := tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }, nil)
	require.NoError(t, err)
	files := untar(t, mutate.Extract(image))
	assert.True(t, x509.NewCertPool().AppendCertsFromPEM(files["etc/ssl/certs/ca-certificates.crt"]))
	_, err = time.LoadLocationFromTZData("Europe/Paris", files["usr/share/zoneinfo/Europe/Paris"])
	assert.NoError(t, err)
}

func TestArchiveIsReproducible(t *testing.T) {
	first, second := newArchive(t), newArchive(t)
	assert.True(t, bytes.Equal(first, second))
}
