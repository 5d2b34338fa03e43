package jobs

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Past maxSourceWatches of one resource, one watch of all its metadata takes their place.
const maxSourceWatches = 32

// sources knows what each trigger's synchronized objects were made from.
type sources struct {
	// changes counts what the watches of sources have shown.
	changes atomic.Uint64

	mu      sync.Mutex
	readers map[taskKey]reader
	counts  map[source]int
}

type reader struct {
	trigger kube.Reference
	read    []source
}

// set reports whether other sources than before are to be watched.
func (s *sources) set(key taskKey, trigger kube.Reference, read []source) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, each := range read {
		s.counts[each]++
		changed = changed || s.counts[each] == 1
	}
	for _, each := range s.readers[key].read {
		s.counts[each]--
		if s.counts[each] == 0 {
			delete(s.counts, each)
			changed = true
		}
	}
	delete(s.readers, key)
	if read != nil {
		s.readers[key] = reader{trigger, read}
	}
	return changed
}

// has reports whether a trigger is already known to read just these.
func (s *sources) has(key taskKey, read []source) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Equal(s.readers[key].read, read) || len(read) == 0
}

// with gives what a trigger is known to read, and these.
func (s *sources) with(key taskKey, more []source) []source {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.readers[key].read
	return slices.Concat(known, slices.DeleteFunc(more, func(each source) bool { return slices.Contains(known, each) }))
}

func (s *sources) readersWhere(keep func(taskKey, []source) bool) map[taskKey]kube.Reference {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := map[taskKey]kube.Reference{}
	for key, r := range s.readers {
		if keep(key, r.read) {
			found[key] = r.trigger
		}
	}
	return found
}

func (s *sources) toWatch() []source {
	s.mu.Lock()
	defer s.mu.Unlock()
	watched, perResource := slices.Collect(maps.Keys(s.counts)), map[kube.Resource]int{}
	for _, each := range watched {
		perResource[each.Resource]++
	}
	for i, each := range watched {
		if perResource[each.Resource] > maxSourceWatches {
			watched[i].Key = kube.Key{}
		}
	}
	return watched
}

func (l *leader) watchSource(ctx context.Context, watched source) {
	rerun := func(affects func(source) bool) {
		for key, trigger := range l.sources.readersWhere(func(_ taskKey, read []source) bool { return slices.ContainsFunc(read, affects) }) {
			t := task{trigger: trigger, causes: sourceChanged}
			if key.policy.Namespace == "" {
				l.tasks.PutLast(ctx, key, t)
			} else {
				l.put(ctx, key, t)
			}
		}
	}
	isListed := false
	changed := func(key kube.Key) {
		if isListed {
			l.sources.changes.Add(1)
			rerun(func(read source) bool { return read.covers(watched.Resource, key) })
		}
	}
	selection := kube.Selection{Resource: watched.Resource, Namespace: watched.Key.Namespace, Name: watched.Key.Name, MetadataOnly: true}
	l.Env.Client.Watch(ctx, selection, kube.Handler{
		Upsert: func(meta *kube.Meta, _ json.RawMessage) { changed(meta.Key()) },
		Delete: changed,
		Synced: func() {
			if !isListed { // A source may have changed between its reading and now.
				isListed = true
				rerun(func(read source) bool { return watched.covers(read.Resource, read.Key) })
			}
		},
	}, l.Env.Log)
}
