package verifier

import (
	"encoding/json"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

func TestADigestIsThatOfTheTagNow(t *testing.T) {
	server := testregistry.Start(t, testregistry.Options{UsesTokens: true})
	first, second := server.PushImage("app:v1"), server.PushImage("app:v2")
	v, question := New(protocol.Settings{}), protocol.Question{Ask: engine.AskDigest, Image: server.Host + "/app:v1"}
	assert.Equal(t, protocol.Answer{Digest: first.DigestStr()}, v.Answer(t.Context(), question))
	server.MoveTag("app:v1", second)
	assert.Equal(t, protocol.Answer{Digest: second.DigestStr()}, v.Answer(t.Context(), question))
}

func TestMetadataOfAnIndexIsThatOfOnePlatform(t *testing.T) {
	server := testregistry.Start(t, testregistry.Options{})
	for want, platforms := range map[string][]string{
		"linux/amd64": {"windows/amd64", "linux/arm64", "linux/amd64"},
		"linux/arm64": {"unknown/unknown", "linux/arm64", "linux/s390x"},
	} {
		index := server.PushIndex("app:v1", platforms...)
		answer := New(protocol.Settings{}).Answer(t.Context(), protocol.Question{Ask: engine.AskMetadata, Image: server.Host + "/app:v1"})
		require.Empty(t, answer.Failure+answer.Error)
		var config v1.ConfigFile
		require.NoError(t, json.Unmarshal(answer.Config, &config))
		assert.Equal(t, want, config.Platform().String())
		assert.Equal(t, index.DigestStr(), answer.Digest)
		assert.Contains(t, string(answer.ImageIndex), `"manifests"`)
		assert.Contains(t, string(answer.Manifest), `"layers"`)
	}
}
