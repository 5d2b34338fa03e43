package kube

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// scripted answers each call with the next step: faults that a real server gives only rarely.
func scripted(t *testing.T, steps ...func(http.ResponseWriter)) *Client {
	next := make(chan func(http.ResponseWriter), len(steps))
	for _, step := range steps {
		next <- step
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case step := <-next:
			step(w)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return (&Client{http: server.Client(), server: server.URL}).WithRate(1000, 1000)
}

func body(text string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) { fmt.Fprint(w, text) }
}

func TestARelistReportsWhatWasMissedAndNothingElse(t *testing.T) {
	const a, b, c = `{"metadata": {"name": "a", "resourceVersion": "1"}}`, `{"metadata": {"name": "b", "resourceVersion": "2"}}`, `{"metadata": {"name": "c", "resourceVersion": "3"}}`
	client := scripted(t,
		body(`{"metadata": {"continue": "x"}, "items": [`+a+`]}`),
		body(`{"metadata": {"resourceVersion": "2"}, "items": [`+b+`]}`),
		body(`{"type": "ERROR", "object": {"code": 410}}`),
		body(`{"metadata": {"resourceVersion": "3"}, "items": [`+c+`]`), // cut short, so a must not seem deleted
		body(`{"metadata": {"resourceVersion": "3"}, "items": [`+a+`,`+c+`]}`),
	)
	heard := make(chan string, 100)
	go client.Watch(t.Context(), Selection{Resource: Namespaces}, Handler{
		Upsert: func(meta *Meta, _ json.RawMessage) { heard <- "+" + meta.Name },
		Delete: func(key Key) { heard <- "-" + key.Name },
		Synced: func() { heard <- "synced" },
		Failed: func(error) { heard <- "failed" },
	}, slog.New(slog.DiscardHandler))
	for _, want := range []string{"+a", "+b", "synced", "+c", "failed", "-b", "synced"} {
		require.Equal(t, want, <-heard)
	}
}

func TestACallThatIsThrottledIsTriedAgain(t *testing.T) {
	throttle := func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	assert.NoError(t, scripted(t, throttle, body("{}")).Get(t.Context(), "/a", new(Object)))
	err := scripted(t, throttle, throttle, throttle, throttle).Get(t.Context(), "/a", new(Object))
	assert.True(t, HasCode(err, http.StatusTooManyRequests))
}

func TestANameStaysOneStepOfAPath(t *testing.T) {
	for name, want := range map[string]string{"..": "%252E", "a/../b": "a%252F..%252Fb", "a?b": "a%3Fb"} {
		assert.Equal(t, "/api/v1/namespaces/shop/configmaps/"+want, ConfigMaps.Path("shop", name))
	}
}
