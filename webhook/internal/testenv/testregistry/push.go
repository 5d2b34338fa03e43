package testregistry

import (
	"net/http"
	"net/http/httptest"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/require"
)

// Direct makes package remote reach the registry's store as the helpers do.
func (r *Registry) Direct() remote.Option { return remote.WithTransport(direct{r.store}) }

type direct struct{ store http.Handler }

func (d direct) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Body == nil {
		request.Body = http.NoBody
	}
	recorder := httptest.NewRecorder()
	d.store.ServeHTTP(recorder, request)
	response := recorder.Result()
	response.Request = request
	return response, request.Body.Close()
}

// Tag is the full name of a tag such as "team/app:v1".
func (r *Registry) Tag(tag string) name.Tag {
	full, err := name.NewTag(r.Host + "/" + tag)
	require.NoError(r.t, err)
	return full
}

// Push pushes an image or an index to a tag such as "team/app:v1".
func (r *Registry) Push(tag string, content remote.Taggable) name.Digest {
	require.NoError(r.t, remote.Push(r.Tag(tag), content, r.Direct()))
	digest, err := partial.Digest(content)
	require.NoError(r.t, err)
	return r.Tag(tag).Digest(digest.String())
}

// PushImage pushes a new random image for linux/amd64.
func (r *Registry) PushImage(tag string) name.Digest {
	return r.Push(tag, r.randomImage(v1.Platform{OS: "linux", Architecture: "amd64"}))
}

// PushIndex pushes an index with a new random image for each platform, such as "linux/arm64".
func (r *Registry) PushIndex(tag string, platforms ...string) name.Digest {
	var index v1.ImageIndex = empty.Index
	for _, text := range platforms {
		platform, err := v1.ParsePlatform(text)
		require.NoError(r.t, err)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: r.randomImage(*platform), Descriptor: v1.Descriptor{Platform: platform}})
	}
	return r.Push(tag, index)
}

// MoveTag points a tag at an image that is already in its repository.
func (r *Registry) MoveTag(tag string, image name.Digest) {
	manifest, err := remote.Get(image, r.Direct())
	require.NoError(r.t, err)
	require.NoError(r.t, remote.Tag(r.Tag(tag), manifest, r.Direct()))
}

func (r *Registry) randomImage(platform v1.Platform) v1.Image {
	image, err := random.Image(64, 1)
	require.NoError(r.t, err)
	config, err := image.ConfigFile()
	require.NoError(r.t, err)
	config.OS, config.Architecture = platform.OS, platform.Architecture
	image, err = mutate.ConfigFile(image, config)
	require.NoError(r.t, err)
	return image
}
