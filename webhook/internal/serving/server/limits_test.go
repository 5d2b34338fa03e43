package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/http1"
)

// heldHost answers look-ups once it is let go.
type heldHost struct{ asked, letGo chan struct{} }

func (h heldHost) Lookup(ctx context.Context, _ engine.Query) (engine.Data, error) {
	h.asked <- struct{}{}
	select {
	case <-h.letGo:
		return engine.ParseData([]byte(`{}`))
	case <-ctx.Done():
		return engine.Data{}, ctx.Err()
	}
}

func (h heldHost) serve(c *Config) {
	book := c.Rulebook()
	book.Options.Host = h
	c.Rulebook = func() Rulebook { return book }
}

func TestAtTheConnectionLimitAStalledClientMakesRoom(t *testing.T) {
	for name, stall := range map[string]func(fixture) net.Conn{
		"before the handshake": func(f fixture) net.Conn {
			conn, err := net.Dial("tcp", f.address)
			require.NoError(t, err)
			return conn
		},
		"in the headers": func(f fixture) net.Conn {
			conn, err := tls.Dial("tcp", f.address, f.transport().TLSClientConfig)
			require.NoError(t, err)
			fmt.Fprint(conn, "POST /validate HTTP/1.1\r\nHo")
			return conn
		},
		"in the body": func(f fixture) net.Conn {
			conn, _ := f.begin("/validate?timeout=30s", 100)
			return conn
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, func(c *Config) { c.MaxConnections = 1 })
			stalled := stall(f)
			require.Eventually(t, func() bool {
				got, err := f.post("/validate", podReview("shop", "web", 0))
				return err == nil && got.Allowed
			}, headerTimeout*3/4, 100*time.Millisecond, "it must not take the stalled client's own timeout")
			_, err := stalled.Read(make([]byte, 1))
			require.Error(t, err)
			_ = stalled.Close()
		})
	}
}

func TestAtTheConnectionLimitARequestInProgressIsKept(t *testing.T) {
	host, dropped := heldHost{make(chan struct{}, 9), make(chan struct{})}, new(atomic.Int32)
	f := start(t, host.serve, func(c *Config) { c.MaxConnections, c.OnDropConnection = 1, func() { dropped.Add(1) } })
	answered := make(chan error)
	go func() {
		_, err := f.post("/validate?timeout=30s", podReview("selected", "web", 0))
		answered <- err
	}()
	<-host.asked
	time.Sleep(1200 * time.Millisecond) // Longer than a stalled client is spared.
	_, err := tls.Dial("tcp", f.address, f.transport().TLSClientConfig)
	require.Error(t, err)
	close(host.letGo)
	require.NoError(t, <-answered)
	assert.Eventually(t, func() bool { return dropped.Load() == 1 }, time.Minute, time.Millisecond)
}

func TestAClientThatVanishesFreesItsMemory(t *testing.T) {
	host := heldHost{make(chan struct{}, 9), nil}
	// Each request overdraws, so one that stayed would keep the last from being answered.
	f := start(t, host.serve, func(c *Config) { c.MaxInFlightBytes = 1 })
	review := podReview("selected", "web", 100_000)
	for _, sent := range []int{0, len(review) / 2, len(review)} {
		conn, _ := f.begin("/validate?timeout=30s", len(review))
		_, err := conn.Write(review[:sent])
		require.NoError(t, err)
		if sent == len(review) {
			<-host.asked
		}
		require.NoError(t, conn.(*tls.Conn).NetConn().Close())
	}
	got, err := f.post("/validate?timeout=15s", podReview("shop", "web", 0))
	require.NoError(t, err)
	assert.True(t, got.Allowed)
}

func TestAClientThatDoesNotReadLosesItsMemoryAtTheDeadline(t *testing.T) {
	decided := make(chan struct{}, 2)
	f := start(t, func(c *Config) { c.MaxInFlightBytes, c.Observers = 1, []Observer{signalling(decided)} })
	review := podReview("shop", strings.Repeat("n", 8<<20), 0) // The reply has the name too, and fills the socket.
	conn, _ := f.begin("/mutate?timeout=6s", len(review))
	_, err := conn.Write(review)
	require.NoError(t, err)
	<-decided
	got, err := f.post("/validate?timeout=20s", podReview("shop", "web", 0))
	require.NoError(t, err)
	assert.True(t, got.Allowed)
}

type signalling chan struct{}

func (s signalling) Decided(Decision) { s <- struct{}{} }
func (s signalling) Refused(int)      { s <- struct{}{} }

func TestLongHeadersAreRefused(t *testing.T) {
	f := start(t)
	for length, want := range map[int]int{http1.MaxHeadBytes - 200: http.StatusOK, 2 * http1.MaxHeadBytes: http.StatusRequestHeaderFieldsTooLarge} {
		request, err := http.NewRequest(http.MethodGet, "https://"+f.address+"/livez", nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", strings.Repeat("x", length))
		response, err := f.client.Do(request)
		require.NoError(t, err)
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		assert.Equal(t, want, response.StatusCode)
	}
}

func TestManyHeadersAreRefused(t *testing.T) {
	f := start(t)
	for count, want := range map[int]string{90: "200 OK", 200: "431 Request Header", 1500: "431 Request Header"} {
		conn, err := tls.Dial("tcp", f.address, f.transport().TLSClientConfig)
		require.NoError(t, err)
		headers := "GET /livez HTTP/1.1\r\nHost: stile\r\nConnection: close\r\n"
		for i := range count {
			headers += fmt.Sprintf("%x:\r\n", i)
		}
		fmt.Fprint(conn, headers+"\r\n")
		reply, _ := io.ReadAll(conn) // It may be reset, after the reply.
		assert.Contains(t, string(reply), want)
		_ = conn.Close()
	}

	// The lines of a body, and those of earlier requests, do not count.
	pretty := bytes.ReplaceAll(podReview("shop", "web", 9000), []byte(`,"`), []byte(","+strings.Repeat("\n", 50)+`"`))
	for range 30 {
		_, err := f.post("/validate", pretty)
		require.NoError(t, err)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAReviewIsChargedForItsParsedForm(t *testing.T) {
	var members strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&members, `"%d":0,`, i)
	}
	for name, object := range map[string]string{
		"items":   `{"a":[` + strings.Repeat("0,", 100_000) + `0]}`,
		"members": `{` + members.String() + `"a":0}`,
		"nested":  `{"a":[` + strings.Repeat(`{"":{"":[0]}},`, 50_000) + `0]}`,
		"escapes": `{"a":[` + strings.Repeat(`"\n`+strings.Repeat("x", 5000)+`",`, 1000) + `0]}`,
	} {
		body := bytes.Replace(podReview("shop", "web", 0), []byte(`"annotations":{"a":""}`), []byte(`"annotations":`+object), 1)
		var request engine.Request
		before := liveHeap()
		require.NoError(t, request.ParseReview(body), name)
		const blocks = 2 << 20 // The arena's last blocks are part empty.
		assert.Less(t, liveHeap()-before, bytesToRead(body, route{})+blocks, name)

		request.Reset()
		assert.Less(t, liveHeap()-before, int64(12<<20), "%s: what is pooled", name)
		require.NoError(t, request.ParseReview(podReview("shop", "web", 0)))
		request.Reset()
		assert.Less(t, liveHeap()-before, int64(4<<20), "%s: what is pooled after an ordinary review", name)
		runtime.KeepAlive(&request)
		runtime.KeepAlive(body)
	}
}
