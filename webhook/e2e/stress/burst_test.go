//go:build e2e && linux

package stress

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/serving/server"
	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

func configMap(namespace, name, members string) []byte {
	return review(name, namespace, "", "ConfigMap", fmt.Sprintf(`{"metadata":{"name":%q},%s}`, name, members))
}

func list(items int) string { return `"list":[` + strings.Repeat("0,", items-1) + `0]` }

// members are in no order, which is the hard case for finding a key twice.
func members(count, length int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, `"%x":"\n%s",`, i*7919%count, strings.Repeat("x", length))
	}
	return `"data":{` + text.String() + `"":""}`
}

// bystand sends ordinary reviews until it is stopped. Each must get its decision.
func (s stile) bystand() (stop func()) {
	var done atomic.Bool
	var bystander sync.WaitGroup
	client := reviews.NewClient(s.CA)
	bystander.Go(func() {
		defer client.CloseIdleConnections()
		for i := 0; i < 2 || !done.Load(); i++ {
			privileged := i%2 == 0
			got, err := reviews.Post(client, s.URL+"/validate?timeout=30s", review("web", "plain", "", "Pod", pod("web", "", privileged)))
			if !assert.NoError(s.t, err) || !assert.Equal(s.t, !privileged, got.Allowed, got.Status.Message) {
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
	})
	return func() {
		done.Store(true)
		bystander.Wait()
	}
}

func TestBurstsStayInsideTheChartsLimit(t *testing.T) {
	const largest = server.DefaultMaxBodyBytes - 1000
	s := serve(t, root+"/testdata/pss", "testdata/greedy.yaml", tenantPolicies(t))
	s.bystand()()
	warm := s.liveHeap()
	for _, burst := range []struct {
		name, path string
		clients    int
		review     func() []byte
		// want is in each reply that is a decision.
		want string
	}{
		{"the longest reviews", "/validate", 16, func() []byte {
			return configMap("plain", "bad-map", `"text":"`+strings.Repeat(`\u003c`, largest/6)+`"`)
		}, "named"},
		{"the most values", "/validate", 40, func() []byte { return configMap("plain", "bad-map", list(999_000)) }, "named"},
		{"both at once", "/validate", 6, func() []byte { return configMap("plain", "bad-map", members(999_000, 20)) }, "named"},
		{"the deepest nesting", "/validate", 800, func() []byte {
			return configMap("plain", "bad-map", `"a":`+strings.Repeat(`{"a":`, 990)+"0"+strings.Repeat("}", 990))
		}, "named"},
		{"exploding projections", "/validate", 30, func() []byte { return configMap("projections", "map", list(1000)) }, "evaluation stopped"},
		{"exploding CEL", "/validate", 30, func() []byte { return configMap("cel", "map", list(1000)) }, "evaluation stopped"},
		{"exploding patches", "/mutate", 20, func() []byte {
			return configMap("patches", "map", `"text":"`+strings.Repeat("x", 30_000)+`"`)
		}, "evaluation stopped"},
	} {
		t.Run(burst.name, func(t *testing.T) {
			s := stile{s.Server, t, s.metrics}
			body, stop := burst.review(), s.bystand()
			var clients sync.WaitGroup
			var decided atomic.Int64
			for range burst.clients {
				clients.Go(func() {
					// Past its deadline a request is refused, or cut off while it still sends.
					if got, err := reviews.Post(s.Client, s.URL+burst.path+"?timeout=10s", body); err == nil {
						decided.Add(1)
						assert.False(t, got.Allowed)
						assert.Contains(t, got.Status.Message, burst.want)
					}
				})
			}
			clients.Wait()
			stop()
			t.Logf("%d of %d were decided", decided.Load(), burst.clients)
			assert.Positive(t, decided.Load())
			s.requireInsideTheChartsLimit()
			s.Client.CloseIdleConnections()
			assert.Eventually(t, func() bool { return s.liveHeap() < warm+2*mib }, time.Minute, 100*time.Millisecond, "the memory must come back")
		})
	}
}

func TestStalledConnectionsStayInsideTheChartsLimit(t *testing.T) {
	s := serve(t, root+"/testdata/pss", tenantPolicies(t))
	secure := s.Client.Transport.(*http.Transport).TLSClientConfig
	headers := "POST /validate?timeout=30s HTTP/1.1\r\nHost: stile\r\nContent-Length: 100000\r\n"
	long, many := headers+"Long: "+strings.Repeat("x", 16_000)+"\r\n", headers
	for i := 0; len(many) < 16_000; i++ {
		many += fmt.Sprintf("%x:\r\n", i)
	}
	stalls := []string{long, many, long + "\r\n" + strings.Repeat(" ", 15_000)}
	for opened, start := 0, time.Now(); opened < 2*server.DefaultMaxConnections; {
		require.Less(t, time.Since(start), 3*time.Minute, "stalled connections must make room")
		conn, err := tls.Dial("tcp", strings.TrimPrefix(s.URL, "https://"), secure)
		if err != nil {
			time.Sleep(100 * time.Millisecond)
			continue
		}
		opened++
		t.Cleanup(func() { _ = conn.NetConn().Close() })
		fmt.Fprint(conn, stalls[opened%len(stalls)])
	}
	time.Sleep(2 * time.Second) // Only a client that has been silent for a second makes room.
	s.bystand()()
	assert.Less(t, s.goroutines(), server.DefaultMaxConnections+50)
	s.requireInsideTheChartsLimit()
}
