package kube

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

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
	return clientOf(server.Client(), server.URL)
}

func clientOf(client *http.Client, server string) *Client {
	return (&Client{http: client, server: server, outage: new(outage), answered: new(atomic.Pointer[time.Time])}).WithRate(1000, 1000)
}

var silent = slog.New(slog.DiscardHandler)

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
	}, silent)
	for _, want := range []string{"+a", "+b", "synced", "+c", "failed", "-b", "synced"} {
		require.Equal(t, want, <-heard)
	}
}

func TestAKindWithoutAWatchIsPolled(t *testing.T) {
	list := func(listVersion, version, usage string) func(http.ResponseWriter) {
		return body(fmt.Sprintf(`{"metadata": {"resourceVersion": %q}, "items": [{"metadata": {"name": "a", "resourceVersion": %q}, "usage": %q}]}`, listVersion, version, usage))
	}
	notAllowed := func(w http.ResponseWriter) { w.WriteHeader(http.StatusMethodNotAllowed) }
	empty := body(`{"items": []}`)
	for name, steps := range map[string][]func(http.ResponseWriter){
		"no versions":      {list("", "", "1"), list("", "", "1"), list("", "", "2"), empty},
		"watch is refused": {list("1", "", "1"), notAllowed, list("1", "", "2"), notAllowed, empty},
		"watch is ignored": {list("1", "", "1"), list("1", "", "1"), list("1", "", "2"), list("1", "", "2"), empty},
		"a fixed version":  {list("", "1", "1"), list("", "1", "2"), empty},
	} {
		heard := make(chan string, 100)
		go scripted(t, steps...).Watch(t.Context(), Selection{Resource: Namespaces}, Handler{
			Upsert: func(_ *Meta, object json.RawMessage) { heard <- string(object) },
			Delete: func(Key) { heard <- "deleted" },
			Failed: func(error) { heard <- "failed" },
		}, silent)
		for _, want := range []string{`"usage": "1"`, `"usage": "2"`, "deleted"} {
			require.Contains(t, <-heard, want, name)
		}
	}
}

func TestItemsWithoutNamesAreAnErrorAndNoEmptyList(t *testing.T) {
	heard := make(chan string, 100)
	go scripted(t, body(`{"items": [{"value": 1}, {"value": 2}]}`)).Watch(t.Context(), Selection{Resource: Namespaces}, Handler{
		Synced: func() { heard <- "synced" },
		Failed: func(err error) { heard <- err.Error() },
	}, silent)
	assert.Contains(t, <-heard, "has no name")
}

func TestACallThatIsThrottledIsTriedAgain(t *testing.T) {
	throttle := func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	assert.NoError(t, scripted(t, throttle, body("{}")).Get(t.Context(), "/a", new(Object)))
}

func TestANameStaysOneStepOfAPath(t *testing.T) {
	for name, want := range map[string]string{"..": "%252E", "a/../b": "a%252F..%252Fb", "a?b": "a%3Fb"} {
		assert.Equal(t, "/api/v1/namespaces/shop/configmaps/"+want, ConfigMaps.Path("shop", name))
	}
}
