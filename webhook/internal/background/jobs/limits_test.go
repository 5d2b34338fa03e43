package jobs

import (
	"fmt"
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
	c, p := New(Config{Env: new(work.Env), NeedsChanged: func(engine.PolicyID) {}}), new(policy)
	for i := range maxNeeds + 1 {
		c.refused(p, rbac.Need{Resource: fmt.Sprint(i)})
	}
	assert.Len(t, p.needs, maxNeeds)
}
