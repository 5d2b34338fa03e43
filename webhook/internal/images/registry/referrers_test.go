package registry

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/testenv/notarysigner"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

func TestBundlesAreListedByTheAPIOrTheFallbackTagWhateverTheirLabel(t *testing.T) {
	const bundleType = "application/vnd.dev.sigstore.bundle.v0.3+json"
	for _, hasAPI := range []bool{true, false} {
		server, client := testregistry.Start(t, testregistry.Options{HasReferrersAPI: hasAPI}), newClient()
		image := server.PushImage("app:v1")
		listed, err := client.Referrers(t.Context(), image)
		require.NoError(t, err)
		assert.Empty(t, listed)

		bundle := notarysigner.Attach(t, server, image, bundleType, bundleType, []byte("{}"))
		listed, err = client.Referrers(t.Context(), image)
		require.NoError(t, err)
		require.Len(t, listed, 1)
		assert.Equal(t, bundle.DigestStr(), listed[0].Digest.String())
		assert.Equal(t, hasAPI, server.Count("manifests/sha256-") == 0)
	}
}

func TestPagesOfReferrersComeFromTheSameRepository(t *testing.T) {
	server := testregistry.Start(t, testregistry.Options{})
	image := server.PushImage("app:v1")
	answer(server, "/v2/app/referrers/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.oci.image.index.v1+json")
		if r.URL.RawQuery == "" {
			w.Header().Set("Link", `</v2/other/referrers/x?page=2>; rel="next"`)
		}
		fmt.Fprintf(w, `{"manifests":[{"digest":%q,"artifactType":%q}]}`, image.DigestStr(), r.URL.RawQuery)
	})
	listed, err := newClient().Referrers(t.Context(), image)
	require.NoError(t, err)
	require.Len(t, listed, 2)
	assert.Equal(t, "page=2", listed[1].ArtifactType)
}
