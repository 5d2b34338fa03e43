package jobs

import (
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

// term is a leader with one policy, whose only work is to read each trigger.
type term struct {
	*leader
	t       *testing.T
	dropped chan string
}

var onlyPolicy = engine.PolicyID{Name: "p"}

func lead(t *testing.T, server kubetest.Server) term {
	client, dropped := kubetest.Connect(t, server), make(chan string, 10)
	c := New(Config{Interval: time.Hour, Env: &work.Env{
		Client: client, Discovery: kube.NewDiscovery(client), Policies: store.New(store.Config{}),
		Dropped: func(what string) { dropped <- what }, Log: slog.New(slog.DiscardHandler),
	}})
	c.table.policies[onlyPolicy] = &policy{id: onlyPolicy}
	go c.Lead(t.Context(), nil)
	synctest.Wait()
	return term{c.leader.Load(), t, dropped}
}

// see hands over a trigger, as a watch does.
func (l term) see(number int) {
	name := fmt.Sprint(number)
	trigger := kube.Reference{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: name, UID: name}
	l.putAfter(l.t.Context(), 0, taskKey{onlyPolicy, name}, task{trigger: trigger, causes: created})
}

func TestAFullQueueOfTriggersHoldsUpTheWatchAndLosesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const atOnce, waiting, total = 4, 2000, 2010
		var seen, read atomic.Int32
		release := make(chan struct{})
		l := lead(t, func(*http.Request) (int, string) {
			read.Add(1)
			<-release
			return http.StatusNotFound, `{"message": "configmaps \"a\" not found"}`
		})
		go func() {
			for i := range total {
				l.see(i)
				seen.Add(1)
			}
		}()
		synctest.Wait()
		assert.EqualValues(t, atOnce, read.Load())
		assert.EqualValues(t, atOnce+waiting, seen.Load())

		close(release)
		synctest.Wait()
		assert.EqualValues(t, total, read.Load())
		assert.Zero(t, l.Len())
		assert.Empty(t, l.dropped)
	})
}

func TestTriggersThatCannotWaitForAnotherTryAreLeftToASweep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const most = 5000
		l := lead(t, func(*http.Request) (int, string) { return http.StatusServiceUnavailable, "" })
		for i := range most {
			l.see(i)
		}
		synctest.Wait()
		require.Empty(t, l.dropped)
		assert.Zero(t, l.sweeps.Len())

		l.see(most)
		synctest.Wait()
		assert.Equal(t, most, l.delayed.Len())
		require.Len(t, l.dropped, 1)
		assert.Equal(t, "retries", <-l.dropped)
		var sweeps []sweep
		l.sweeps.Each(func(s sweep) { sweeps = append(sweeps, s) })
		assert.Equal(t, []sweep{{causes: recheck, catchesUp: true}}, sweeps)
	})
}

func TestWorkThatIsRefusedIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tries atomic.Int32
		l := lead(t, func(*http.Request) (int, string) {
			tries.Add(1)
			return http.StatusUnprocessableEntity, ""
		})
		l.see(0)
		time.Sleep(30 * time.Minute)
		assert.EqualValues(t, 9, tries.Load())
		require.Len(t, l.dropped, 1)
		assert.Equal(t, "failed_jobs", <-l.dropped)
	})
}
