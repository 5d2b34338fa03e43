package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/base/egress"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

var (
	private = testregistry.Options{Username: "user", Password: "hunter2", UsesTokens: true}
	right   = authn.AuthConfig{Username: "user", Password: "hunter2"}
	wrong   = authn.AuthConfig{Username: "user", Password: "guess"}
)

func keychain(credentials ...authn.AuthConfig) Keychain {
	return func(context.Context, name.Repository) iter.Seq2[authn.AuthConfig, error] {
		return func(yield func(authn.AuthConfig, error) bool) {
			for _, credential := range credentials {
				if !yield(credential, nil) {
					return
				}
			}
		}
	}
}

func newClient(credentials ...authn.AuthConfig) *Client {
	return new(Pool).Client(keychain(credentials...), false)
}

// answer has handler answer the requests whose path contains part.
func answer(server *testregistry.Registry, part string, handler http.HandlerFunc) {
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		isMine := strings.Contains(r.URL.Path, part)
		if isMine {
			handler(w, r)
		}
		return isMine
	})
}

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func endless(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.oci.image.index.v1+json")
		w.WriteHeader(status)
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat(" ", 1<<16))
		}
	}
}

func assertFailure(t *testing.T, err error, part string) {
	t.Helper()
	assert.ErrorContains(t, err, part)
	assert.False(t, IsOutage(err), "%v", err)
}

func TestAWarmTagCostsOneRequest(t *testing.T) {
	for _, options := range []testregistry.Options{{}, {UsesTokens: true}, {Username: "user", Password: "hunter2"}, private} {
		server, pool := testregistry.Start(t, options), new(Pool)
		image := server.PushImage("app:v1")
		for range 2 {
			server.Reset()
			digest, err := pool.Client(keychain(right), false).Digest(t.Context(), server.Tag("app:v1"))
			require.NoError(t, err)
			assert.Equal(t, image.DigestStr(), digest.String())
		}
		assert.Equal(t, []string{"HEAD /v2/app/manifests/v1"}, server.Requests())
	}
}

func TestATagIsFetchedWhenAHeadGivesNoDigest(t *testing.T) {
	server := testregistry.Start(t, testregistry.Options{})
	image := server.PushImage("app:v1")
	server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool { return r.Method == http.MethodHead })
	digest, err := newClient().Digest(t.Context(), server.Tag("app:v1"))
	require.NoError(t, err)
	assert.Equal(t, image.DigestStr(), digest.String())
}

func TestCredentialsAreTriedInTurnAndATokenServesOnlyItsOwn(t *testing.T) {
	server, pool := testregistry.Start(t, private), new(Pool)
	image := server.PushImage("app:v1")
	_, err := pool.Client(keychain(wrong, right), false).Manifest(t.Context(), image)
	require.NoError(t, err)
	for _, other := range []Keychain{nil, keychain(wrong)} {
		_, err = pool.Client(other, false).Manifest(t.Context(), image)
		assertFailure(t, err, "access is denied (HTTP 401)")
	}
}

func TestARevokedTokenIsReplaced(t *testing.T) {
	server, client := testregistry.Start(t, private), newClient(right)
	image := server.PushImage("app:v1")
	for range 2 {
		_, err := client.Manifest(t.Context(), image)
		require.NoError(t, err)
		server.RevokeTokens()
	}
	assert.Equal(t, 2, server.Count("/token"))
}

func TestFetchedBytesMustHashToTheRequestedDigest(t *testing.T) {
	server, client := testregistry.Start(t, testregistry.Options{}), newClient()
	image := server.PushImage("app:v1")
	answer(server, "sha256:", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Docker-Content-Digest", image.DigestStr())
		fmt.Fprint(w, "{}")
	})
	_, err := client.Manifest(t.Context(), image)
	assertFailure(t, err, "does not hash")
	_, err = client.Digest(t.Context(), image)
	assertFailure(t, err, "does not hash")
	_, err = client.Blob(t.Context(), image.Repository, v1.Descriptor{Digest: hashOf([]byte("[]")), Size: 2})
	assertFailure(t, err, "does not hash")
	blob, err := client.Blob(t.Context(), image.Repository, v1.Descriptor{Digest: hashOf([]byte("{}")), Size: 2})
	assert.NoError(t, err)
	assert.Equal(t, "{}", string(blob))
}

func TestMalformedHugeOrEndlessAnswersAreFailures(t *testing.T) {
	server := testregistry.Start(t, testregistry.Options{UsesTokens: true})
	image := server.PushImage("app:v1")
	manifest := func() error { _, err := newClient().Manifest(t.Context(), server.Tag("app:v1")); return err }
	referrers := func() error { _, err := newClient().Referrers(t.Context(), image); return err }
	blob := func(descriptor v1.Descriptor) func() error {
		return func() error { _, err := newClient().Blob(t.Context(), image.Repository, descriptor); return err }
	}
	list := func(link, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/vnd.oci.image.index.v1+json")
			w.Header().Set("Link", link)
			fmt.Fprint(w, body)
		}
	}
	entry := `{"digest":"` + image.DigestStr() + `"}`
	for _, c := range []struct {
		part    string
		handler http.HandlerFunc
		call    func() error
		want    string
	}{
		{"manifests", text("private text"), manifest, "malformed"},
		{"manifests", text(strings.Repeat("[", 1<<20)), manifest, "malformed"},
		{"manifests", endless(http.StatusOK), manifest, "over the limit"},
		{"manifests", endless(http.StatusNotFound), manifest, "not found"},
		{"manifests", http.RedirectHandler("/v2/app/manifests/v1", http.StatusFound).ServeHTTP, manifest, "redirects more than"},
		{"manifests", http.RedirectHandler("file:///private", http.StatusFound).ServeHTTP, manifest, "malformed address"},
		{"token", text("private text"), manifest, "malformed"},
		{"token", text(`{"private":"text"}`), manifest, "malformed"},
		{"token", text(`{"token":"private\ntext"}`), manifest, "malformed"},
		{"token", endless(http.StatusOK), manifest, "malformed"},
		{"token", endless(http.StatusForbidden), manifest, "token service"},
		{"blobs", endless(http.StatusOK), blob(v1.Descriptor{Digest: hashOf(nil), Size: MaxBlobBytes}), "over the limit"},
		{"blobs", text(""), blob(v1.Descriptor{Digest: hashOf(nil), Size: MaxBlobBytes + 1}), "over the limit"},
		{"blobs", text(""), blob(v1.Descriptor{Digest: hashOf(nil), Size: 1}), "smaller"},
		{"blobs", text(""), blob(v1.Descriptor{Digest: hashOf(nil), Size: -1}), "malformed"},
		{"blobs", text(""), blob(v1.Descriptor{}), "malformed"},
		{"referrers", endless(http.StatusOK), referrers, "over the limit"},
		{"referrers", list("", `{"manifests":[{"digest":"private"}]}`), referrers, "malformed"},
		{"referrers", list("", `{"manifests":[{}]}`), referrers, "no digest"},
		{"referrers", list("", `{"manifests":[`+strings.Repeat(entry+",", MaxReferrers)+entry+`]}`), referrers, "more than 50"},
		{"referrers", list(`<?n=1>; rel="next"`, `{"manifests":[`+strings.Repeat(entry+",", 20)+entry+`]}`), referrers, "more than 50"},
		{"referrers", list(`<?n=1>; rel="next"`, `{}`), referrers, "more than 10 pages"},
	} {
		answer(server, c.part, c.handler)
		err := c.call()
		assertFailure(t, err, c.want)
		assert.NotContains(t, fmt.Sprint(err), "private")
	}
}

func TestOutagesAreToldFromFailuresAndNotRetried(t *testing.T) {
	server := testregistry.Start(t, testregistry.Options{UsesTokens: true})
	image := server.PushImage("app:v1")
	for status, isOutage := range map[int]bool{400: false, 403: false, 404: false, 408: true, 429: true, 500: true, 503: true} {
		for _, part := range []string{"manifests", "token"} {
			server.Reset()
			answer(server, part, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "private text", status) })
			_, err := newClient().Manifest(t.Context(), image)
			require.Error(t, err)
			assert.Equal(t, isOutage, IsOutage(err), "%v", err)
			assert.Equal(t, status == 404 && part == "manifests", errors.Is(err, ErrNotFound), "%v", err)
			assert.NotContains(t, err.Error(), "private")
			assert.Equal(t, 1, server.Count(part))
		}
	}
}

func TestABrokenConnectionIsAnOutageThatQuotesNothing(t *testing.T) {
	server := testregistry.Start(t, testregistry.Options{})
	for _, sent := range []string{"private text\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nprivate"} {
		answer(server, "manifests", func(w http.ResponseWriter, _ *http.Request) {
			connection, _, err := http.NewResponseController(w).Hijack()
			if assert.NoError(t, err) {
				fmt.Fprint(connection, sent)
				assert.NoError(t, connection.Close())
			}
		})
		_, err := newClient().Manifest(t.Context(), server.Tag("app:v1"))
		assert.True(t, IsOutage(err))
		assert.EqualError(t, err, server.Host+"/app:v1: the connection failed")
	}
}

func TestASilentRegistryIsGivenUpWithTheContext(t *testing.T) {
	server := testregistry.Start(t, testregistry.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	answer(server, "manifests", func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err := newClient().Manifest(ctx, server.Tag("app:v1"))
	assert.True(t, IsOutage(err))
}

func TestImagesAreFetchedInParallelAfterOnePing(t *testing.T) {
	server, client := testregistry.Start(t, private), newClient(right)
	var arrived, done sync.WaitGroup
	arrived.Add(5)
	server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "manifests") {
			arrived.Done()
			arrived.Wait() // None is answered until all have come.
		}
		return false
	})
	for i := range 5 {
		image := server.PushImage(fmt.Sprintf("app:v%d", i))
		done.Go(func() {
			_, err := client.Manifest(t.Context(), image)
			assert.NoError(t, err)
		})
	}
	done.Wait()
	assert.Len(t, server.Requests(), 1+1+5, "a ping, a token and the manifests")
}

// waiting tells when a caller has joined a shared call, which is when it first listens for its context's end.
type waiting struct {
	context.Context
	joined func()
}

func (w waiting) Done() <-chan struct{} {
	w.joined()
	return w.Context.Done()
}

func TestABurstSharesOneFetch(t *testing.T) {
	server, pool := testregistry.Start(t, testregistry.Options{}), new(Pool)
	image := server.PushImage("app:v1")
	var joined, done sync.WaitGroup
	joined.Add(20)
	server.Intercept(func(http.ResponseWriter, *http.Request) bool { joined.Wait(); return false })
	for range 20 {
		done.Go(func() {
			_, err := pool.Client(nil, false).Manifest(waiting{t.Context(), sync.OnceFunc(joined.Done)}, image)
			assert.NoError(t, err)
		})
	}
	done.Wait()
	assert.Equal(t, 1, server.Count("manifests"))
}

func TestCredentialsDoNotFollowARedirect(t *testing.T) {
	mirror := testregistry.Start(t, testregistry.Options{UsesTokens: true})
	image := mirror.PushImage("app:v1")
	var seen sync.Map
	mirror.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		seen.Store(strings.Split(r.Header.Get("Authorization"), " ")[0], true)
		return false
	})
	server := testregistry.Start(t, testregistry.Options{Username: "user", Password: "hunter2"})
	answer(server, "manifests", http.RedirectHandler("http://"+mirror.Host+"/v2/app/manifests/v1", http.StatusTemporaryRedirect).ServeHTTP)
	manifest, err := newClient(right).Manifest(t.Context(), server.Tag("app:v1"))
	require.NoError(t, err)
	assert.Equal(t, image.DigestStr(), manifest.Digest.String())
	_, sawPassword := seen.Load("Basic")
	assert.False(t, sawPassword)
}

func TestNeitherATokenServiceNorADescriptorLeadsElsewhere(t *testing.T) {
	var calls atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer elsewhere.Close()
	server := testregistry.Start(t, testregistry.Options{UsesTokens: true})
	image := server.PushImage("app:v1")
	_, err := newClient().Blob(t.Context(), image.Repository, v1.Descriptor{Digest: hashOf(nil), URLs: []string{elsewhere.URL}})
	assert.ErrorIs(t, err, ErrNotFound)
	answer(server, "token", http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	_, err = newClient(authn.AuthConfig{IdentityToken: "hunter2"}).Manifest(t.Context(), image)
	assertFailure(t, err, "token service")
	assert.Zero(t, calls.Load())
}

func TestARelativeNameIsNotFetched(t *testing.T) {
	server := testregistry.Start(t, testregistry.Options{})
	_, err := newClient().Manifest(t.Context(), server.Tag("team/../other:v1"))
	assertFailure(t, err, "relative")
	assert.Empty(t, server.Requests())
}

func TestAnUntrustedCertificateIsNoReasonToDropTLS(t *testing.T) {
	server := httptest.NewTLSServer(text("{}"))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/app:v1")
	require.NoError(t, err)
	_, err = new(Pool).Client(nil, true).Manifest(t.Context(), tag)
	assert.ErrorIs(t, err, errCertificate)
}

// These are functions of the address alone, so nothing is dialled.
func TestWhereACallMayGo(t *testing.T) {
	parse := func(address string) *url.URL {
		target, err := url.Parse(address)
		require.NoError(t, err)
		return target
	}
	for _, c := range []struct {
		from site
		to   string
		want bool
	}{
		{site{"example.com", false}, "https://cdn.example.com", true},
		{site{"example.com", false}, "http://example.com", false},
		{site{"example.com", false}, "http://127.0.0.1", false},
		{site{"example.com", true}, "http://example.com", true},
		{site{"example.com", true}, "ftp://example.com", false},
		{site{"10.0.0.1:5000", false}, "http://10.0.0.1:5000", false},
		{site{"localhost.test", false}, "http://localhost.test", false},
		{site{"localhost:5000", false}, "http://localhost:5000", true},
		{site{"[::1]:5000", false}, "http://[::1]:5000", true},
		{site{"localhost:5000", false}, "http://example.com", false},
	} {
		assert.Equal(t, c.want, c.from.permits(parse(c.to)), c)
	}
	assert.True(t, namesMetadataAddress(parse("https://169.254.0.1/token")))
	assert.False(t, namesMetadataAddress(parse("https://192.0.2.1/token")))
	assert.True(t, isSameOrigin(parse("https://example.com"), parse("https://EXAMPLE.com:443/v2/")))
	assert.False(t, isSameOrigin(parse("https://example.com"), parse("http://example.com")))
	assertFailure(t, connectionError(fmt.Errorf("dial: %w", egress.ErrMetadataAddress)), "metadata address")
}

func TestTheHTTPClientIsBounded(t *testing.T) {
	server := testregistry.Start(t, testregistry.Options{})
	get := func() error {
		response, err := HTTPClient().Get("http://" + server.Host + "/log")
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, response.Body)
		return errors.Join(err, response.Body.Close())
	}
	answer(server, "log", endless(http.StatusOK))
	assertFailure(t, get(), "over the limit")
	answer(server, "log", http.RedirectHandler("/log", http.StatusFound).ServeHTTP)
	assertFailure(t, get(), "redirects more than")
}
