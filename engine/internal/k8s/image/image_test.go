package image

import (
	_ "crypto/sha256" // The reference library accepts only the digests that are linked in.
	_ "crypto/sha512"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/distribution/reference"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

var digest = "sha256:" + strings.Repeat("0f", 32)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		text   string
		config Config
		want   Reference
	}{
		{"nginx", Config{}, Reference{"docker.io", "nginx", "nginx", "latest", "", "docker.io/nginx:latest", "docker.io/nginx:latest"}},
		{"team/app:1", Config{DefaultRegistry: "r.test/all"}, Reference{"r.test", "all/team/app", "app", "1", "", "r.test/all/team/app:1", "r.test/all/team/app:1"}},
		{"team/app:1", Config{KeepRegistryEmpty: true}, Reference{"", "team/app", "app", "1", "", "team/app:1", "team/app:1"}},
		{"localhost/app:1", Config{KeepRegistryEmpty: true}, Reference{"localhost", "app", "app", "1", "", "localhost/app:1", "localhost/app:1"}},
		{"Host/app:1", Config{}, Reference{"Host", "app", "app", "1", "", "Host/app:1", "Host/app:1"}},
		{"h:5000/app@" + digest, Config{}, Reference{"h:5000", "app", "app", "", digest, "h:5000/app@" + digest, "h:5000/app:"}},
		{"h.io/app:1@" + digest, Config{}, Reference{"h.io", "app", "app", "1", digest, "h.io/app@" + digest, "h.io/app:1"}},
		{"my_host.io/app:1", Config{}, Reference{"my_host.io", "app", "app", "1", "", "my_host.io/app:1", "my_host.io/app:1"}},
	} {
		arena := new(value.Arena)
		var got Reference
		var err error
		assert.Zero(t, testing.AllocsPerRun(5, func() {
			arena.Reset()
			got, err = Parse(arena, c.text, c.config)
		}))
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for text, words := range map[string]string{
		"": "a name is", "App": "a name is", "app:": "a tag is", "app@sha256:0f": "the digest", strings.Repeat("a", 256): "255",
	} {
		_, err := Parse(nil, text, Config{})
		assert.ErrorContains(t, err, words, text)
	}
}

func TestGrammarEqualsTheReferenceLibrarys(t *testing.T) {
	pieces := []string{
		"a", "a", "app", "b0", "5000", "Z", "/", "/", "/", ".", ":", "-", "_", "__", "@", " ", "é", "[::1]", "[", "h.io/",
		"@" + digest, "@sha512:" + strings.Repeat("a", 128), "@md5:" + strings.Repeat("a", 32), strings.Repeat("x", 127),
	}
	dice, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 30_000 {
		text := ""
		for range 1 + dice.IntN(7) {
			text += pieces[dice.IntN(len(pieces))]
		}
		var got Reference
		fault := got.split(text)
		parsed, err := reference.Parse(text)
		require.Equal(t, err == nil, fault == "", "%q: %v; %s", text, err, fault)
		if err != nil {
			continue
		}
		accepted++
		named := parsed.(reference.Named)
		want := Reference{Registry: reference.Domain(named), Path: reference.Path(named)}
		if tagged, ok := parsed.(reference.Tagged); ok {
			want.Tag = tagged.Tag()
		}
		if digested, ok := parsed.(reference.Digested); ok {
			want.Digest = digested.Digest().String()
		}
		require.Equal(t, want, got, text)
	}
	assert.Greater(t, accepted, 1000)
}
