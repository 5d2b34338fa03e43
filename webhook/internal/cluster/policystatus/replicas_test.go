package policystatus

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/rollcall"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// others lacks every version above reached.
type others struct {
	reached uint64
	lag     error
	asked   int
}

func (o *others) Ask() { o.asked++ }

func (o *others) Lacking(_ kube.Resource, version uint64) error {
	if version > o.reached {
		return o.lag
	}
	return nil
}

var (
	errLag   = errors.New("the replica b does not have it yet")
	policyID = engine.PolicyID{Name: "p"}
	readyNow = store.Condition{Type: "Ready", Status: "True", Reason: "Succeeded", ObservedGeneration: 2}
)

// leading returns a leader's writer, and a policy that was Ready before its last edit.
func leading(o *others) (*Writer, *store.Record) {
	w := &Writer{replicas: o, wake: loop.NewSignal(), pending: map[engine.PolicyID]bool{}, waiting: map[engine.PolicyID]time.Time{}}
	return w, &store.Record{Source: &store.ClusterPolicies, Generation: 2, SeenAt: 20, Ready: store.Condition{Status: "True", ObservedGeneration: 1}}
}

func TestAPolicyIsReadyOnlyOnceEveryReplicaHasIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := &others{reached: 19, lag: errLag}
		w, record := leading(o)
		_, isSettled := w.forEveryReplica(policyID, record, readyNow)
		assert.False(t, isSettled, "a short lag is worth no write")
		assert.Equal(t, 1, o.asked)
		w.ReplicasAnswered()
		assert.True(t, w.pending[policyID])

		time.Sleep(patience)
		record.Ready, isSettled = w.forEveryReplica(policyID, record, readyNow)
		assert.True(t, isSettled)
		assert.Equal(t, store.Condition{Type: "Ready", Status: "False", Reason: "ReplicaBehind", Message: errLag.Error(), ObservedGeneration: 2}, record.Ready)
		assert.Contains(t, w.waiting, policyID, "the next roll call must bring it up again")

		o.lag = rollcall.ErrNotYetKnown
		_, isSettled = w.forEveryReplica(policyID, record, readyNow)
		assert.False(t, isSettled, "the status must go on naming the replica")

		o.reached = 20
		got, isSettled := w.forEveryReplica(policyID, record, readyNow)
		assert.True(t, isSettled)
		assert.Equal(t, readyNow, got)
		assert.Empty(t, w.waiting)
	})
}

func TestWhatDoesNotWaitForAReplica(t *testing.T) {
	w, record := leading(&others{lag: errLag})
	broken := store.Condition{Status: "False", Reason: "Invalid", ObservedGeneration: 2}
	got, isSettled := w.forEveryReplica(policyID, record, broken)
	assert.True(t, isSettled)
	assert.Equal(t, broken, got)

	record.Ready = readyNow
	got, isSettled = w.forEveryReplica(policyID, record, readyNow)
	assert.True(t, isSettled)
	assert.Equal(t, readyNow, got, "every replica has had it")
}
