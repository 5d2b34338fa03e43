package replica

import (
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
)

func TestLookUpsPastTheirRateWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const perSecond, total = 500, 1200
		var calls atomic.Int32
		client := kubetest.Connect(t, func(*http.Request) (int, string) {
			calls.Add(1)
			return http.StatusOK, "{}"
		})
		r := New(t.Context(), Config{Client: client, Metrics: metrics.New(), Log: slog.New(slog.DiscardHandler)})
		go func() {
			for i := range total {
				_, err := r.host.Lookup(t.Context(), engine.Query{Type: engine.QueryAPICall, URL: fmt.Sprint("/api/v1/namespaces/", i)})
				assert.NoError(t, err)
			}
		}()
		for _, want := range []int{perSecond, 2 * perSecond, total} {
			synctest.Wait()
			assert.InDelta(t, want, calls.Load(), 1)
			time.Sleep(time.Second)
		}
	})
}
