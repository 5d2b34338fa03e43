package cosign

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
	"github.com/stile-policy/stile/webhook/internal/testenv/cosignsigner"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

const scanType = "https://example.com/scan/v1"

type how = cosignsigner.Options

var release = cosignsigner.Identity{Subject: "release@example.com", Issuer: "https://id.example.com"}

// fixture is an unsigned image, and a verifier whose TUF mirror is down.
type fixture struct {
	*testing.T
	registry *testregistry.Registry
	client   *registry.Client
	verifier *Verifier
	image    name.Digest
	layout   cosignsigner.Layout
	tufCalls *atomic.Int32
}

func newFixture(t *testing.T, layout cosignsigner.Layout, hasAPI bool) *fixture {
	mirror, calls := serve(t, status(http.StatusServiceUnavailable))
	r := testregistry.Start(t, testregistry.Options{HasReferrersAPI: hasAPI})
	return &fixture{t, r, new(registry.Pool).Client(nil, false), New(protocol.Settings{TUFMirror: mirror}), r.PushImage("app:v1"), layout, calls}
}

func inBothLayouts(t *testing.T, test func(*fixture)) {
	t.Run("legacy", func(t *testing.T) { test(newFixture(t, cosignsigner.Legacy, true)) })
	t.Run("bundle", func(t *testing.T) { test(newFixture(t, cosignsigner.Bundle, true)) })
}

func serve(t *testing.T, handler http.Handler) (address string, calls *atomic.Int32) {
	calls = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, calls
}

func status(code int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) })
}

// breaks makes the registry answer with a status wherever the path has part.
func (f *fixture) breaks(part string, code int) {
	f.registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		isHit := strings.Contains(r.URL.Path, part)
		if isHit {
			w.WriteHeader(code)
		}
		return isHit
	})
}

func (f *fixture) nextImage() { f.image = f.registry.PushImage("app:v1") }

func (f *fixture) sign(signer *cosignsigner.Signer, o how) {
	o.Layout = f.layout
	signer.Sign(f, f.image, o)
}

func (f *fixture) attest(signer *cosignsigner.Signer, predicate any, o how) {
	o.Layout = f.layout
	signer.Attest(f, f.image, scanType, predicate, o)
}

func (f *fixture) signatures(a images.Attestor) error {
	statements, err := f.verifier.Signatures(f.Context(), f.client, f.image, &a)
	assert.Equal(f, err == nil, len(statements) > 0)
	return err
}

func (f *fixture) predicates(a images.Attestor) ([]string, error) {
	statements, err := f.verifier.Attestations(f.Context(), f.client, f.image, &a, scanType)
	var predicates []string
	for _, text := range statements {
		var statement struct{ Predicate json.RawMessage }
		require.NoError(f, json.Unmarshal(text, &statement))
		predicates = append(predicates, string(statement.Predicate))
	}
	return predicates, err
}

func (f *fixture) attestations(a images.Attestor) error {
	_, err := f.predicates(a)
	return err
}

func (f *fixture) passes(err error) {
	f.Helper()
	assert.NoError(f, err)
}

func (f *fixture) fails(err error, reason string) {
	f.Helper()
	assert.ErrorContains(f, err, reason)
	assert.False(f, registry.IsOutage(err), "an outage: %v", err)
}

func (f *fixture) errs(err error, reason string) {
	f.Helper()
	assert.ErrorContains(f, err, reason)
	assert.True(f, registry.IsOutage(err), "not an outage: %v", err)
}

func keyOf(signer *cosignsigner.Signer) images.Attestor {
	return images.Attestor{Key: signer.PublicKey, IgnoreTlog: true}
}

func keylessAt(s *cosignsigner.Sigstore) images.Attestor {
	return images.Attestor{IsKeyless: true, Roots: s.Roots, RekorKey: s.RekorKey, CTLogKey: s.CTLogKey}
}
