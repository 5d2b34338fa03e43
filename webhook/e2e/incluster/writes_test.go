//go:build e2e

package incluster

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// histories has a summary of each version of some objects, by name.
type histories map[string][]string

// writeLog is what a watch has seen of some objects.
type writeLog struct {
	c         cluster
	selection kube.Selection

	mu       sync.Mutex
	seen     histories
	versions map[string]string
}

func configMapsIn(namespace string) kube.Selection {
	return kube.Selection{Resource: kube.ConfigMaps, Namespace: namespace}
}

// logWrites watches until the end of the test.
func (c cluster) logWrites(selection kube.Selection) *writeLog {
	w := &writeLog{c: c, selection: selection, seen: histories{}, versions: map[string]string{}}
	ctx, stop := context.WithCancel(background)
	var watcher sync.WaitGroup
	c.t.Cleanup(func() { stop(); watcher.Wait() })
	handler := kube.Handler{
		Upsert: func(meta *kube.Meta, object json.RawMessage) {
			w.note(meta.Name, meta.ResourceVersion, summarize(object))
		},
		Delete: func(key kube.Key) { w.note(key.Name, "", "deleted") },
	}
	listed := make(chan struct{})
	handler.Synced = sync.OnceFunc(func() { close(listed) })
	watcher.Go(func() { c.client.Watch(ctx, selection, handler, slog.New(slog.DiscardHandler)) })
	<-listed
	return w
}

// summarize gives a ConfigMap's data, or a RoleBinding's subjects.
func summarize(text json.RawMessage) string {
	var object struct {
		Data     map[string]string
		Subjects []struct{ Name string }
	}
	if err := json.Unmarshal(text, &object); err != nil {
		return err.Error()
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(object.Data)) {
		parts = append(parts, key+"="+object.Data[key])
	}
	for _, subject := range object.Subjects {
		parts = append(parts, subject.Name)
	}
	return strings.Join(parts, " ")
}

func (w *writeLog) note(name, version, summary string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen[name], w.versions[name] = append(w.seen[name], summary), version
}

// awaitAll waits until each object has been written as often as it should be, or until no more are.
func (w *writeLog) awaitAll(t *testing.T, want histories) {
	t.Helper()
	missing := awaitNone(glance, func() (missing int) {
		w.mu.Lock()
		defer w.mu.Unlock()
		for name, history := range want {
			missing += max(0, len(history)-len(w.seen[name]))
		}
		return missing
	})
	assert.Zero(t, missing, "writes are missing")
}

// all returns every write that was made before the call.
func (w *writeLog) all() histories {
	stored, err := w.c.client.ListMeta(background, w.selection, func(*kube.Meta) bool { return true })
	require.NoError(w.c.t, err)
	w.c.await("", func() string {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, meta := range stored {
			if kube.VersionNumber(w.versions[meta.Name]) < kube.VersionNumber(meta.ResourceVersion) {
				return "the watch has not seen the last write to " + meta.Name
			}
		}
		return ""
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.seen)
}

// differences returns the names whose histories differ, in order.
func (want histories) differences(got histories) []string {
	both := maps.Clone(want)
	maps.Copy(both, got)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool { return slices.Equal(want[name], got[name]) })
}

// check reports the first few differences. explain may be nil, or say more about an object.
func (want histories) check(t *testing.T, got histories, explain func(name string) string) {
	t.Helper()
	const mostShown = 10
	names := want.differences(got)
	var report strings.Builder
	for _, name := range names[:min(len(names), mostShown)] {
		fmt.Fprintf(&report, "%s: want the writes %q, got %q\n", name, want[name], got[name])
		if explain != nil {
			report.WriteString(explain(name))
		}
	}
	assert.Zero(t, len(names), "objects are wrong, missing or extra, where %d are due:\n%s", len(want), &report)
}
