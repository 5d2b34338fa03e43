package rollcall

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// counting has its own name for counts.
func counting(r *replica) *replica {
	r.config.Counts = func() json.RawMessage { return []byte(strconv.Quote(r.config.Identity)) }
	return r
}

func countsOf(name, identity string) Gathered {
	return Gathered{Name: name, Counts: []byte(strconv.Quote(identity))}
}

func TestCountsAreGatheredBehindAService(t *testing.T) {
	b := counting(newReplica("b", Config{URL: "memory"}))
	loading, older, stranger := newReplica("b", Config{URL: "memory"}), newReplica("b", Config{URL: "memory"}), newReplica("b", Config{URL: "memory"})
	none := func() json.RawMessage { return nil }
	loading.isLoading, loading.config.Counts, older.config.Counts, stranger.passwords = true, none, none, []string{"other"}
	absent := &kube.StatusError{Code: http.StatusNotFound, Message: `pods "stile-b" not found`}
	for name, test := range map[string]struct {
		*endpoint
		want Gathered
	}{
		"directly":      {&endpoint{handler: b, isReady: true}, countsOf("stile-b", "b")},
		"by proxy":      {&endpoint{handler: b, isReady: true, isBlocked: true}, countsOf("stile-b", "b")},
		"loading":       {&endpoint{handler: loading}, Gathered{Name: "stile-b", Problem: "it has not loaded the policies"}},
		"older":         {&endpoint{handler: older}, Gathered{Name: "stile-b", Problem: "it runs an older release"}},
		"another key":   {&endpoint{handler: stranger}, Gathered{Name: "stile-b", Problem: "it does not have the newest path's Secret"}},
		"not answering": {&endpoint{isBlocked: true, refusal: absent}, Gathered{Name: "stile-b", Problem: "it does not answer: " + absent.Message}},
	} {
		assert.Equal(t, []Gathered{countsOf("a", "a"), test.want}, counting(test.watchedBy(t)).Gather(t.Context()), name)
	}
}

func TestAReplicaBehindAURLIsCountedOnceAndMissed(t *testing.T) {
	balancer, config := listen(t, counting(newReplica("b", Config{URL: "memory"})))
	config.URL = balancer.URL
	a := counting(newReplica("a", config))
	a.remember("c")
	a.lastHeard["long-gone"] = time.Now().Add(-2 * missedFor)
	missed := Gathered{Name: "c", Problem: "it does not answer: no connection reached it"}
	assert.Equal(t, []Gathered{countsOf("a", "a"), countsOf("b", "b"), missed}, a.Gather(t.Context()))
}

func TestCountsNeedThePassword(t *testing.T) {
	reply := httptest.NewRecorder()
	request := httptest.NewRequest(http.MethodPost, Route, strings.NewReader(`{"wantsCounts": true, "passwords": ["wrong"]}`))
	counting(newReplica("b", Config{URL: "memory"})).ServeHTTP(reply, request)
	assert.Equal(t, http.StatusForbidden, reply.Code)
	assert.NotContains(t, reply.Body.String(), `"b"`)
}

func (*pair) gather(context.Context, *call) []member { return nil }
