package registry

import (
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLogHasReadersAndNotThePublisher(t *testing.T) {
	r := Start(0)
	defer r.Stop()
	image, err := r.Push(t.Context())
	require.NoError(t, err)
	assert.Zero(t, r.TakeCalls())

	tagged, err := name.NewTag(image.Tagged())
	require.NoError(t, err)
	found, err := remote.Head(tagged)
	require.NoError(t, err)
	assert.Equal(t, image.Digest, found.Digest.String())
	_, err = remote.Get(tagged.Tag("sha256-" + found.Digest.Hex + ".sig"))
	require.Error(t, err)
	const pings = 2
	assert.Equal(t, Calls{All: pings + 2, Tags: 1, Signatures: 1}, r.TakeCalls())
	assert.Zero(t, r.TakeCalls())
}
