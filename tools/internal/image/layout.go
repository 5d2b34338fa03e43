package image

import (
	"encoding/json"
	"errors"
	"os"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/stile-policy/stile/tools/internal/archive"
)

// Archive returns a tar file of an OCI layout, with one tag for all the variants.
func (s Spec) Archive() ([]byte, error) {
	if len(s.Variants) == 0 {
		return nil, errors.New("an image needs a program for Linux")
	}
	var images []v1.Image
	var index v1.ImageIndex = empty.Index
	for _, variant := range s.Variants {
		image, err := s.image(variant)
		if err != nil {
			return nil, err
		}
		images = append(images, image)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        image,
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: variant.Arch}},
		})
	}
	files, err := s.layoutFiles(mutate.Annotations(index, s.labels()).(v1.ImageIndex))
	if err != nil {
		return nil, err
	}
	forDocker, err := s.dockerManifest(images[0])
	if err != nil {
		return nil, err
	}
	return archive.Tar(append(files, forDocker), s.Created)
}

func (s Spec) layoutFiles(index v1.ImageIndex) ([]archive.File, error) {
	dir, err := os.MkdirTemp("", "stile-image-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	written, err := layout.Write(dir, empty.Index)
	if err != nil {
		return nil, err
	}
	if err := written.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"org.opencontainers.image.ref.name": s.Tag.TagStr(),
		// The kubelet asks containerd for Docker Hub by its short name.
		"io.containerd.image.name": strings.Replace(s.Tag.Name(), name.DefaultRegistry+"/", "docker.io/", 1),
	})); err != nil {
		return nil, err
	}
	return archive.ReadTree(os.DirFS(dir), "")
}

// dockerManifest is what `docker load` reads if its store is not containerd's. It has room for one platform.
func (s Spec) dockerManifest(image v1.Image) (archive.File, error) {
	manifest, err := image.Manifest()
	if err != nil {
		return archive.File{}, err
	}
	blob := func(of v1.Descriptor) string { return path.Join("blobs", of.Digest.Algorithm, of.Digest.Hex) }
	entry := tarball.Descriptor{Config: blob(manifest.Config), RepoTags: []string{s.Tag.String()}}
	for _, layer := range manifest.Layers {
		entry.Layers = append(entry.Layers, blob(layer))
	}
	content, err := json.Marshal(tarball.Manifest{entry})
	return archive.File{Name: "manifest.json", Content: content}, err
}
