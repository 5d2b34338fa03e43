//go:build e2e

package distribution

import (
	"debug/elf"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/tools/internal/shelltest"
)

const (
	version   = "1.2.3"
	imageName = "registry.example.com/policy/stile"
)

func testRelease(t *testing.T, origin origin, clone shelltest.Shell) {
	if runtime.GOOS != "linux" {
		t.Skip("the image's program runs only on Linux")
	}
	// -trimpath would compile every dependency again, which takes minutes.
	clone.Run(t, fmt.Sprintf("git tag v%s && make dist PLATFORMS=linux/%s IMAGE=%s TRIMPATH=false", version, runtime.GOARCH, imageName))
	dist := filepath.Join(clone.Dir, "dist")
	assert.FileExists(t, filepath.Join(dist, "playground", "index.html"))
	assert.Empty(t, clone.Run(t, "git status --porcelain"), "the release changed the sources")

	downloads := origin.shell.In(t.TempDir(), "DIST="+dist, "VERSION="+version, "PLATFORM=linux_"+runtime.GOARCH)
	downloads.Run(t, `cp "$DIST"/stile* "$DIST"/checksums.txt .`)
	assert.Equal(t, downloads.Run(t, "LC_ALL=C; sha256sum stile*"), downloads.Run(t, "cat checksums.txt"))
	downloads.Run(t, documented(t, "docs/operations.md", "archive"))

	t.Run("archive", func(t *testing.T) {
		origin.assertServes(t, filepath.Join(downloads.Dir, "stile"), version)
		assert.Contains(t, downloads.Run(t, `tar -xzOf "stile_${VERSION}_$PLATFORM.tar.gz" THIRD_PARTY_LICENSES`), "k8s.io/client-go@")
		assert.Contains(t, downloads.Run(t, `tar -xzOf "stile_${VERSION}_$PLATFORM.tar.gz" THIRD_PARTY_LICENSES`), "github.com/google/go-containerregistry@")
		assertHasVerifier(t, downloads, downloads.Dir, version)
	})
	t.Run("image", func(t *testing.T) { testImage(t, origin, downloads) })
	t.Run("chart", func(t *testing.T) { testChart(t, downloads) })
	t.Run("playground", func(t *testing.T) { testPlayground(t, downloads) })
}

func testImage(t *testing.T, origin origin, downloads shelltest.Shell) {
	downloads.Run(t, `mkdir layout rootfs && tar -xf "stile_${VERSION}_image.tar" -C layout`)
	tags, err := layout.ImageIndexFromPath(filepath.Join(downloads.Dir, "layout"))
	require.NoError(t, err)
	require.NoError(t, validate.Index(tags))
	tagged, err := tags.IndexManifest()
	require.NoError(t, err)
	index, err := tags.ImageIndex(tagged.Manifests[0].Digest)
	require.NoError(t, err)
	platforms, err := index.IndexManifest()
	require.NoError(t, err)
	image, err := index.Image(platforms.Manifests[0].Digest)
	require.NoError(t, err)
	manifest, err := image.Manifest()
	require.NoError(t, err)
	for _, layer := range manifest.Layers {
		downloads.Run(t, "tar -xzf layout/blobs/sha256/"+layer.Digest.Hex+" -C rootfs")
	}

	file, err := image.ConfigFile()
	require.NoError(t, err)
	assert.Equal(t, origin.commit, file.Config.Labels["org.opencontainers.image.revision"])
	user, _, _ := strings.Cut(file.Config.User, ":")
	assert.Contains(t, downloads.Run(t, "./stile manifests"), "runAsUser: "+user+"\n")

	entrypoint := filepath.Join(downloads.Dir, "rootfs", file.Config.Entrypoint[0])
	program, err := elf.Open(entrypoint)
	require.NoError(t, err)
	defer func() { _ = program.Close() }()
	assert.False(t, slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), "the image has no dynamic linker")
	origin.assertServes(t, entrypoint, version)
	assertHasVerifier(t, downloads, filepath.Dir(entrypoint), version)
}

func assertHasVerifier(t *testing.T, shell shelltest.Shell, dir, version string) {
	assert.Contains(t, shell.In(dir).Run(t, "./stile-verifier --version"), " "+version+")")
}

func testChart(t *testing.T, downloads shelltest.Shell) {
	downloads.Run(t, `helm lint --strict "stile-$VERSION.tgz"`)
	about := downloads.Run(t, `helm show chart "stile-$VERSION.tgz"`)
	assert.Contains(t, about, "\nversion: "+version+"\n")
	assert.Contains(t, about, "\nappVersion: "+version+"\n")
	for _, render := range []string{`helm template stile "stile-$VERSION.tgz"`, "./stile manifests"} {
		assert.Contains(t, downloads.Run(t, render), fmt.Sprintf(`image: "%s:%s"`, imageName, version), render)
	}
}

func testPlayground(t *testing.T, downloads shelltest.Shell) {
	downloads.Run(t, `tar -xzf "stile-playground_${VERSION}_site.tar.gz" && diff -r playground "$DIST/playground"`)
	downloads.Run(t, `tar -xzf "stile-playground_${VERSION}_$PLATFORM.tar.gz"`)
	url, _ := downloads.Start(t, "./stile-playground --listen 127.0.0.1:0", regexp.MustCompile(`^http://\S+/`))

	engines, err := filepath.Glob(filepath.Join(downloads.Dir, "playground", "assets", "*.wasm"))
	require.NoError(t, err)
	require.NotEmpty(t, engines)
	want, err := os.ReadFile(engines[0])
	require.NoError(t, err)
	response, err := http.Get(url + "assets/" + filepath.Base(engines[0]))
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	served, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.True(t, slices.Equal(want, served), "the program does not serve the site's engine")
}
