package metawatch

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

const configMaps = "/api/v1/configmaps"

func object(uid string, version, generation int, more string) string {
	return fmt.Sprintf(`{"metadata": {"namespace": "shop", "name": "a", "uid": %q, "resourceVersion": "%d", "generation": %d, "creationTimestamp": "2000-01-01T00:00:00Z"%s}}`,
		uid, version, generation, more)
}

// watch starts with the object "first". heard gives what the handler has been told since the last call.
func watch(t *testing.T) (cluster *kubetest.Watched, w *Watcher, heard func() []string) {
	cluster, client := kubetest.ConnectWatched(t, nil)
	cluster.Put(configMaps, object("first", 1, 1, ""))
	calls := make(chan string, 10)
	w = New(client, Handler{
		Changed: func(_ context.Context, _ *kube.Served, o Object, _ *kube.Meta, isNew bool) {
			calls <- map[bool]string{true: "new ", false: "changed "}[isNew] + o.UID
		},
		Gone:   func(_ context.Context, _ *kube.Served, o Object) { calls <- "gone " + o.UID },
		Listed: func(r kube.Resource) { calls <- "listed " + r.Name },
	}, slog.New(slog.DiscardHandler))
	w.Watch(t.Context(), []kube.Served{{Resource: kube.ConfigMaps, Verbs: []string{"watch"}}, {Resource: kube.Secrets}})
	heard = func() (all []string) {
		synctest.Wait()
		for len(calls) > 0 {
			all = append(all, <-calls)
		}
		return all
	}
	assert.Equal(t, []string{"listed configmaps"}, heard(), "neither the first objects, nor a kind without a watch")
	return cluster, w, heard
}

func TestEveryChangeButOneOfTheStatusIsHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, _, heard := watch(t)
		for _, step := range []struct {
			object string
			want   []string
		}{
			{object("first", 2, 1, ""), nil},
			{object("first", 3, 2, ""), []string{"changed first"}},
			{object("first", 4, 2, `, "labels": {"a": "b"}`), []string{"changed first"}},
			{object("second", 5, 1, ""), []string{"gone first", "new second"}},
			{object("second", 6, 1, `, "deletionTimestamp": "2000-01-01T00:00:00Z"`), []string{"gone second"}},
			{object("third", 7, 1, ""), []string{"new third"}},
		} {
			cluster.Put(configMaps, step.object)
			assert.Equal(t, step.want, heard(), step.object)
		}
		cluster.Delete(configMaps)
		assert.Equal(t, []string{"gone third"}, heard())
	})
}

func TestObjectsAreKnownOnlyWhileTheyAreWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, w, _ := watch(t)
		key, _ := w.Find(kube.ConfigMaps, "first")
		assert.Equal(t, kube.Key{Namespace: "shop", Name: "a"}, key)
		for since, count := range map[time.Duration]int{-time.Second: 1, time.Second: 0} {
			objects, isListed := w.WrittenAfter(kube.ConfigMaps, kube.StampAt(time.Now().Add(since)))
			assert.True(t, isListed)
			assert.Len(t, objects, count)
		}
		w.Watch(t.Context(), nil)
		_, isFound := w.Find(kube.ConfigMaps, "first")
		_, isListed := w.WrittenAfter(kube.ConfigMaps, kube.Stamp{})
		assert.False(t, isFound || isListed)
	})
}

func TestABrokenWatchIsBehindUntilItResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, w, heard := watch(t)
		broke := time.Now()
		cluster.Put(configMaps, `"not an object"`)
		time.Sleep(time.Millisecond)
		assert.Equal(t, broke, w.CurrentUntil())

		time.Sleep(time.Minute)
		assert.Equal(t, time.Now(), w.CurrentUntil())
		cluster.Put(configMaps, object("first", 2, 2, ""))
		assert.Equal(t, []string{"changed first"}, heard())
	})
}

func TestAGroupRunsEachWantedKeyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var group Group[string]
		log := make(chan string, 10)
		run := func(ctx context.Context, key string) {
			log <- "+" + key
			<-ctx.Done()
			log <- "-" + key
		}
		for _, wanted := range [][]string{{"a", "a"}, {"a", "b"}, {"b"}, nil} {
			group.Keep(t.Context(), wanted, run)
			synctest.Wait()
		}
		assert.Len(t, log, 4)
		assert.Equal(t, "+a+b-a-b", <-log+<-log+<-log+<-log)
	})
}
