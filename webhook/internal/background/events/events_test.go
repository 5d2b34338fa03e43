package events

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// recorderFor has a server that answers each write with a status, and passes the Event on.
func recorderFor(t *testing.T, status int, dropped func(string)) (*Recorder, chan event) {
	written := make(chan event, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var e event
		body, _ := io.ReadAll(r.Body)
		assert.NoError(t, json.Unmarshal(body, &e))
		written <- e
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, "current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: %q}}]", server.URL), 0o600))
	client, err := kube.Connect(kubeconfig, "")
	require.NoError(t, err)
	return New(Config{Client: client, Name: "stile", Dropped: dropped, Log: slog.New(slog.DiscardHandler)}), written
}

func topicOf(name string) Topic {
	return Topic{About: kube.Reference{APIVersion: "v1", Kind: "Pod", Namespace: "shop", Name: name}, Component: "scan", Reason: Violation}
}

func TestRepeatsBecomeOneEvent(t *testing.T) {
	r, written := recorderFor(t, http.StatusCreated, func(string) { t.Error("dropped") })
	for range 5000 {
		r.Record(topicOf("web"), kube.Reference{}, strings.Repeat("é", 2000))
	}
	go r.Run(t.Context())
	e := <-written
	assert.Equal(t, 5000, e.Count)
	assert.Equal(t, "stile-scan", e.Component)
	assert.LessOrEqual(t, len(e.Message), 1024)

	r.Record(topicOf("web"), kube.Reference{}, "again")
	r.Record(topicOf("other"), kube.Reference{}, "new")
	assert.Equal(t, "new", (<-written).Message, "a repeat waits its minute")
}

func TestTheQueueIsBoundedAndNothingIsTriedTwice(t *testing.T) {
	dropped := make(chan string, 2*maxWaiting)
	r, written := recorderFor(t, http.StatusNotFound, func(what string) { dropped <- what })
	r.Record(topicOf("gone"), kube.Reference{}, "")
	idle, _ := recorderFor(t, http.StatusCreated, func(what string) { dropped <- what })
	go r.Run(t.Context())
	<-written
	<-dropped
	r.Record(topicOf("next"), kube.Reference{}, "")
	assert.Equal(t, "next", (<-written).About.Name)
	<-dropped

	const share = 1000
	for i := range share + 7 {
		idle.Record(topicOf(fmt.Sprint(i)), kube.Reference{}, "")
	}
	assert.Equal(t, share, idle.Len())
	idle.Record(Topic{About: kube.Reference{Kind: "ClusterPolicy", Name: "p"}}, kube.Reference{Namespace: "shop"}, "")
	idle.Record(Topic{About: kube.Reference{Kind: "ClusterPolicy", Name: "p"}}, kube.Reference{Namespace: "bank"}, "")
	assert.Equal(t, share+1, idle.Len())
	assert.Len(t, dropped, 8)
}

func TestEventsAreRateLimitedAndFewAreRemembered(t *testing.T) {
	r, written := recorderFor(t, http.StatusCreated, func(string) { t.Error("dropped") })
	for i := range maxRemembered {
		r.recent[topicOf(fmt.Sprint("earlier", i))] = r.last(Topic{})
	}
	start := time.Now()
	for i := range most + perSecond {
		r.handle(t.Context(), topicOf(fmt.Sprint(i)), occurrence{count: 1, at: time.Now()})
		<-written
	}
	assert.Greater(t, time.Since(start), 900*time.Millisecond)
	assert.Len(t, r.recent, most+perSecond)
}
