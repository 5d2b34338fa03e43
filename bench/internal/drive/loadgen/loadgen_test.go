package loadgen

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/bench/internal/drive/floor"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// generatorFor serves handler on loopback. The server offers HTTP/2, as Stile does.
func generatorFor(t *testing.T, clients int, want workload.Decision, handler http.HandlerFunc) *Generator {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	trust := server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	trust.NextProtos = nil
	target := Target{URL: server.URL + "/validate", TLS: trust, Want: want, Clients: clients}
	for _, uid := range []string{"a", "bb", "ccc"} {
		target.Reviews = append(target.Reviews, workload.Review{UID: uid, Body: fmt.Appendf(nil, `{"request":{"uid":%q}}`, uid)})
	}
	generator, err := New(target)
	require.NoError(t, err)
	t.Cleanup(generator.Close)
	return generator
}

func TestRunsRotateReviewsOverKeptConnections(t *testing.T) {
	var mu sync.Mutex
	connections, bySize := map[string]bool{}, map[int64]int{}
	generator := generatorFor(t, 4, workload.Allowed, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "HTTP/1.1", r.Proto)
		mu.Lock()
		connections[r.RemoteAddr] = true
		bySize[r.ContentLength]++
		mu.Unlock()
		floor.Handler().ServeHTTP(w, r)
	})
	for range 2 {
		_, err := generator.Run(t.Context(), Plan{Requests: 90, Timeout: time.Minute})
		require.NoError(t, err)
	}
	assert.LessOrEqual(t, len(connections), 4)
	assert.Equal(t, map[int64]int{23: 60, 24: 60, 25: 60}, bySize)
}

// The next two tests assert only lower bounds on time, which a slow machine cannot break.

func TestFixedRateChargesAStallToTheRequestsBehindIt(t *testing.T) {
	var first sync.Once
	generator := generatorFor(t, 1, workload.Allowed, func(w http.ResponseWriter, r *http.Request) {
		first.Do(func() { time.Sleep(100 * time.Millisecond) })
		floor.Handler().ServeHTTP(w, r)
	})
	report, err := generator.Run(t.Context(), Plan{Requests: 20, Rate: 1000, Timeout: time.Minute})
	require.NoError(t, err)
	median, _ := report.Latency.At(stats.P50)
	assert.GreaterOrEqual(t, median, 80*time.Millisecond)
}

func TestFixedRateSendsNothingEarly(t *testing.T) {
	generator := generatorFor(t, 4, workload.Allowed, floor.Handler().ServeHTTP)
	report, err := generator.Run(t.Context(), Plan{Requests: 11, Rate: 100, Timeout: time.Minute})
	require.NoError(t, err)
	assert.GreaterOrEqual(t, report.Elapsed, 100*time.Millisecond)
}

func TestRunFails(t *testing.T) {
	few := Plan{Requests: 5, Timeout: time.Minute}
	allow := floor.Handler().ServeHTTP
	hang := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	for want, c := range map[string]struct {
		handler http.HandlerFunc
		plan    Plan
	}{
		"was allowed, not denied": {allow, few},
		"answered 404":            {http.NotFound, Plan{Requests: 5, Rate: 0.01, Timeout: time.Hour}},
		"not an AdmissionReview":  {func(http.ResponseWriter, *http.Request) {}, few},
		"did not finish":          {hang, Plan{Requests: 5, Timeout: 200 * time.Millisecond}},
		"number of requests":      {allow, Plan{Timeout: time.Minute}},
		"timeout must":            {allow, Plan{Requests: 5}},
		"rate must":               {allow, Plan{Requests: 5, Timeout: time.Minute, Rate: math.NaN()}},
		"do not fit":              {allow, Plan{Requests: 100, Timeout: time.Second, Rate: 1}},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := generatorFor(t, 2, workload.Denied, c.handler).Run(t.Context(), c.plan)
			assert.ErrorContains(t, err, want)
		})
	}
}
