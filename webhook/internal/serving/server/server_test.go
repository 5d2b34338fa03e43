package server

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestPathsChooseThePolicies(t *testing.T) {
	f := start(t)
	for suffix, runs := range map[string]map[string]bool{
		"":        {"strict": true, "lenient": true},
		"/fail":   {"strict": true, "lenient": false},
		"/ignore": {"strict": false, "lenient": true},
	} {
		review := podReview("shop", "bad-pod", 0)
		validated, err := f.post("/validate"+suffix, review)
		require.NoError(t, err)
		mutated, err := f.post("/mutate"+suffix+"?timeout=10s", review)
		require.NoError(t, err)

		assert.False(t, validated.Allowed)
		assert.Nil(t, validated.Patch)
		assert.True(t, mutated.Allowed)
		for policy, want := range runs {
			assert.Equal(t, want, strings.Contains(validated.Status.Message, policy), "%s at /validate%s", policy, suffix)
			assert.Equal(t, want, bytes.Contains(mutated.Patch, []byte(policy)), "%s at /mutate%s", policy, suffix)
		}
	}
}

func TestRefusalsGiveAReason(t *testing.T) {
	f := start(t, func(c *Config) { c.MaxBodyBytes = 1000 })
	good, large := string(podReview("shop", "web", 0)), string(podReview("shop", "web", 1000))
	for _, c := range []struct {
		method, path string
		body         io.Reader
		status       int
		reason       string
	}{
		{"POST", "/validate", nil, 400, "malformed AdmissionReview: "},
		{"POST", "/validate", strings.NewReader(good[:100]), 400, "malformed AdmissionReview: "},
		{"POST", "/mutate", strings.NewReader(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"}`), 400, "request"},
		{"POST", "/validate?timeout=soon", strings.NewReader(good), 400, "timeout"},
		{"POST", "/validate", strings.NewReader(large), 413, "1000 bytes"},
		{"POST", "/validate", io.MultiReader(strings.NewReader(large)), 413, "1000 bytes"}, // chunked
		{"GET", "/validate", nil, 405, "POST"},
		{"POST", "/validate/other", strings.NewReader(good), 404, "no such path"},
	} {
		got := f.do(c.method, c.path, c.body)
		assert.Equal(t, c.status, got.status, got.body)
		assert.Contains(t, got.body, c.reason)
	}
}

func TestRepliesHaveALength(t *testing.T) {
	f := start(t)
	for _, size := range []int{1, 300, 500, 1000, 100_000} {
		got := f.do("POST", "/mutate", bytes.NewReader(podReview("shop", strings.Repeat("n", size), 0)))
		assert.Equal(t, http.StatusOK, got.status)
		assert.EqualValues(t, len(got.body), got.length)
	}
}

func TestConcurrentRequestsQueueAndKeepApart(t *testing.T) {
	f := start(t, func(c *Config) { c.MaxInFlightBytes = 100 << 10 })
	var clients sync.WaitGroup
	for client := range 8 {
		clients.Go(func() {
			for i := range 20 {
				name := fmt.Sprintf("pod-%d-%d", client, i)
				got, err := f.post("/mutate", podReview("shop", name, i*20_000))
				assert.NoError(t, err)
				assert.Equal(t, "uid-"+name, got.UID)
				assert.Contains(t, string(got.Patch), `"`+name+`"`)
			}
		})
	}
	clients.Wait()
}

func TestTheDefaultLimitFitsAnEscapedUpdate(t *testing.T) {
	got, err := start(t).post("/validate", podReview("shop", "web", 13<<20))
	require.NoError(t, err)
	assert.True(t, got.Allowed)
}

func TestAStalledClientBlocksNobodyAndTimesOut(t *testing.T) {
	f := start(t)
	var stalled []func() answer
	for range 3 {
		_, next := f.begin("/validate?timeout=1s", DefaultMaxBodyBytes)
		stalled = append(stalled, next)
	}
	_, err := f.post("/validate", podReview("shop", "web", 0))
	require.NoError(t, err)
	for _, next := range stalled {
		assert.Equal(t, http.StatusRequestTimeout, next().status)
	}
}

// silentHost never answers.
type silentHost struct{}

func (silentHost) Lookup(ctx context.Context, _ engine.Query) (engine.Data, error) {
	<-ctx.Done()
	return engine.Data{}, ctx.Err()
}

func TestALookUpThatFailsFollowsTheFailurePolicy(t *testing.T) {
	for reason, host := range map[string]engine.Host{"deadline": silentHost{}, "no cluster": nil} {
		f := start(t, func(c *Config) {
			c.Rulebook = func() Rulebook { return Rulebook{Policies: testPolicies(t), Options: engine.Options{Host: host}} }
		})
		review := podReview("selected", "web", 0)

		got, err := f.post("/validate/fail?timeout=1s", review)
		require.NoError(t, err)
		assert.False(t, got.Allowed)
		assert.Contains(t, got.Status.Message, reason)

		got, err = f.post("/validate/ignore?timeout=1s", review)
		require.NoError(t, err)
		assert.True(t, got.Allowed)
	}
}

func TestAPanicFailsOneRequest(t *testing.T) {
	var log strings.Builder
	var first sync.Once
	var made int
	set := testPolicies(t)
	// So small a gate admits one request, and would show a claim that was not released.
	s := start(t, func(c *Config) {
		c.MaxInFlightBytes, c.Log = 1, slog.New(slog.NewTextHandler(&log, nil))
		c.Rulebook = func() Rulebook {
			first.Do(func() { panic("planted") })
			return Rulebook{Policies: set}
		}
	})
	s.exchanges.New = func() any { made++; return s.newExchange() }

	for _, want := range []int{http.StatusInternalServerError, http.StatusOK} {
		assert.Equal(t, want, s.do(http.MethodPost, "/validate", bytes.NewReader(podReview("shop", "web", 0))).status)
	}
	assert.Contains(t, log.String(), "panic=planted")
	assert.Equal(t, 2, made, "the memory of the request that panicked is not reused")
}

func TestNothingIsAdmittedBeforeThePoliciesAreLoaded(t *testing.T) {
	f := start(t, func(c *Config) { c.Rulebook = func() Rulebook { return Rulebook{} } })
	assert.Equal(t, http.StatusOK, f.do("GET", "/livez", nil).status)
	assert.Equal(t, http.StatusServiceUnavailable, f.do("GET", "/readyz", nil).status)
	_, err := f.post("/validate", podReview("shop", "web", 0))
	assert.ErrorContains(t, err, "503")
}

func TestDrainAndShutdownLoseNoRequest(t *testing.T) {
	f := start(t)
	review := podReview("shop", "web", 0)
	assert.Equal(t, answer{200, "ok\n", 3, false}, f.do("GET", "/readyz", nil))

	f.Drain()
	assert.Equal(t, http.StatusServiceUnavailable, f.do("GET", "/readyz", nil).status)
	assert.Equal(t, http.StatusOK, f.do("GET", "/livez", nil).status)
	got := f.do("POST", "/validate", bytes.NewReader(review))
	assert.Equal(t, http.StatusOK, got.status)
	assert.True(t, got.closes)

	conn, next := f.begin("/validate", len(review))
	stopped := make(chan error)
	go func() { stopped <- f.Shutdown(t.Context()) }()
	require.Eventually(t, func() bool {
		late, err := net.Dial("tcp", f.address)
		if err == nil {
			_ = late.Close()
		}
		return err != nil
	}, time.Minute, time.Millisecond, "it stops listening")
	_, err := conn.Write(review)
	require.NoError(t, err)
	assert.Equal(t, http.StatusOK, next().status)
	assert.NoError(t, <-stopped)
}

func TestHugeBuffersAreNotPooled(t *testing.T) {
	s := New(Config{})
	assert.Nil(t, s.reusable(make([]byte, maxPooledBytes+1)))
	assert.Equal(t, maxPooledBytes, cap(s.reusable(make([]byte, maxPooledBytes))))
}

func TestTimeAllowed(t *testing.T) {
	for query, want := range map[string]time.Duration{
		"":                       8900 * time.Millisecond,
		"timeout=1s":             500 * time.Millisecond,
		"xtimeout=1s&timeout=5s": 3900 * time.Millisecond,
		"timeout=1h":             28900 * time.Millisecond,
		"timeout=0s":             0,
		"timeout=":               0,
	} {
		got, err := timeAllowed(query)
		assert.Equal(t, want, got, query)
		assert.Equal(t, want == 0, err != nil, query)
	}
}

func TestConnectionErrorsAreLoggedAtABoundedRate(t *testing.T) {
	var log strings.Builder
	c := &throttledLog{log: slog.New(slog.NewTextHandler(&log, nil))}
	for range 100 {
		c.warn("a TLS handshake failed", func() []any { return nil })
	}
	c.last = c.last.Add(-logInterval)
	c.warn("a TLS handshake failed", func() []any { return nil })
	assert.Equal(t, 2, strings.Count(log.String(), "\n"))
	assert.Contains(t, log.String(), "unlogged=99")
}
