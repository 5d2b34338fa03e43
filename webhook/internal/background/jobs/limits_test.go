package jobs

import (
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func TestRequestsThatWaitAreBoundedInNumberAndSizeForEachNamespace(t *testing.T) {
	for size, most := range map[int]int{1: 2000, 4 << 20: 4} {
		var dropped []string
		c := New(Config{Env: &work.Env{Dropped: func(what string) { dropped = append(dropped, what) }, Log: slog.New(slog.DiscardHandler)}})
		review := make([]byte, size)
		for i := range most + 1 {
			c.await(engine.RequestSummary{UID: fmt.Sprint(i), Namespace: "greedy", Operation: engine.Update}, review, nil)
		}
		assert.Equal(t, most, c.Len())

		c.await(engine.RequestSummary{UID: "other", Namespace: "shop", Operation: engine.Update}, review, nil)
		assert.Equal(t, most+1, c.Len())
		assert.Equal(t, []string{"requests"}, dropped)
	}
}

func TestOnlyWhatTheClusterCanMendIsTriedForEver(t *testing.T) {
	refusal, outage := &kube.StatusError{Code: http.StatusUnprocessableEntity}, &kube.StatusError{Code: http.StatusServiceUnavailable}
	assert.Equal(t, 32*time.Second, retryDelay(refusal, 8))
	assert.Zero(t, retryDelay(refusal, 9))
	assert.Equal(t, 5*time.Minute, retryDelay(outage, 1000))
}

func TestAFightOverOneObjectIsDamped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d throttle
		fought := work.Place{Resource: "secrets"}
		for range 10 {
			require.Zero(t, d.delay(fought))
		}
		assert.Equal(t, 30*time.Second, d.delay(fought))
		assert.Zero(t, d.delay(work.Place{Resource: "configmaps"}))
		time.Sleep(time.Minute + time.Second)
		assert.Zero(t, d.delay(fought))
	})
}

func TestManySourcesShareOneWatch(t *testing.T) {
	s := sources{readers: map[taskKey]reader{}, counts: map[source]int{}}
	add := func(name string) {
		s.set(taskKey{triggerUID: name}, kube.Reference{}, []source{{kube.Secrets, kube.Key{Name: name}}})
	}
	for i := range maxSourceWatches {
		add(fmt.Sprint(i))
	}
	assert.NotContains(t, s.toWatch(), source{Resource: kube.Secrets})
	add("one more")
	assert.Subset(t, []source{{Resource: kube.Secrets}}, s.toWatch())
}

func TestAPolicysNeedsAreBounded(t *testing.T) {
	c, p := New(Config{NeedsChanged: func(engine.PolicyID) {}}), new(policy)
	for i := range maxNeeds + 1 {
		c.refused(p, rbac.Need{Resource: fmt.Sprint(i)})
	}
	assert.Len(t, p.needs, maxNeeds)
}
