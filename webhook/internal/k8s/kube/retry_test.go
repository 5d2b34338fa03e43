package kube

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type transport func() (*http.Response, error)

func (t transport) RoundTrip(*http.Request) (*http.Response, error) { return t() }

func answer(status int, retryAfter string) transport {
	return func() (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {retryAfter}}, Body: io.NopCloser(strings.NewReader("{}"))}, nil
	}
}

func failure(err error) transport { return func() (*http.Response, error) { return nil, err } }

func cutShort() (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))}, nil
}

var (
	served  = answer(http.StatusOK, "")
	refused = failure(&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED})
	reset   = failure(&net.OpError{Op: "read", Err: syscall.ECONNRESET})
)

// inTurn gives each call the next outcome, and then the last one for ever.
func inTurn(outcomes ...transport) (client *Client, calls *int) {
	calls = new(int)
	return clientOf(&http.Client{Transport: transport(func() (*http.Response, error) {
		*calls++
		return outcomes[min(*calls, len(outcomes))-1]()
	})}, "http://cluster"), calls
}

func TestWhatIsSafeToRepeatIsTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		first     transport
		get, post bool
	}{
		"429 with Retry-After":  {answer(429, "1"), true, true},
		"503 with Retry-After":  {answer(503, "1"), true, true},
		"500 alone":             {answer(500, ""), false, false},
		"403 with Retry-After":  {answer(403, "1"), false, false},
		"a wait past the limit": {answer(503, "3600"), false, false},
		"reset":                 {reset, true, false},
		"EOF":                   {failure(io.EOF), true, false},
		"cut short":             {cutShort, true, false},
		"refused":               {refused, true, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			for method, want := range map[string]bool{http.MethodGet: c.get, http.MethodPost: c.post} {
				client, _ := inTurn(served, c.first, served)
				require.NoError(t, client.Get(t.Context(), "/a", new(Object)))
				start := time.Now()
				_, err := client.Do(t.Context(), Call{Method: method, Path: "/a"})
				assert.Equal(t, want, err == nil, "%s, %s: %v", method, name, err)
				assert.LessOrEqual(t, time.Since(start), time.Second)
			}
		})
	}
}

func TestRetriesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, outcome := range []transport{answer(429, "0"), reset, cutShort} {
			client, calls := inTurn(outcome)
			assert.Error(t, client.Get(t.Context(), "/a", new(Object)))
			assert.Equal(t, 11, *calls)
		}
	})
}

func TestOnlyARestartIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wrongAddress, calls := inTurn(refused)
		require.ErrorIs(t, wrongAddress.Get(t.Context(), "/a", new(Object)), syscall.ECONNREFUSED)
		assert.Equal(t, 1, *calls)

		client, calls := inTurn(served, refused)
		require.NoError(t, client.Get(t.Context(), "/a", new(Object)))
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		start := time.Now()
		require.ErrorIs(t, client.Get(ctx, "/a", new(Object)), syscall.ECONNREFUSED)
		assert.InDelta(t, 9.5, time.Since(start).Seconds(), 0.5)

		time.Sleep(time.Minute)
		before := *calls
		require.Error(t, client.Get(t.Context(), "/a", new(Object)))
		assert.Equal(t, before+1, *calls, "a long outage must hold nobody up")
	})
}

func TestAWatchTellsOfAnOutageAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, calls := inTurn(served, refused)
		require.NoError(t, client.Get(t.Context(), "/a", new(Object)))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		client.Watch(ctx, Selection{Resource: Namespaces}, Handler{Failed: func(error) { cancel() }}, silent)
		assert.Equal(t, 2, *calls)
	})
}
