package lookup

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// globals follows the GlobalContextEntries, and fills those that a policy refers to.
type globals struct {
	host *Host

	mu      sync.Mutex
	watch   *watch
	entries map[string]*globalEntry
	// named are the references of the policies. "" stands for one with variables.
	named map[string]bool
}

type globalEntry struct {
	uid        string
	generation int64
	spec       *entrySpec
	invalid    error
	filling    *filling // nil until it is needed
}

var errNoEntry = errors.New("it does not exist")

func (g *globals) need(queries []engine.Query) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.named = map[string]bool{}
	for _, query := range queries {
		if query.Type == engine.QueryGlobalContext {
			entry, _, _ := strings.Cut(query.Name, ".")
			g.named[query.Name], g.named[entry] = true, true
		}
	}
	for name, entry := range g.entries {
		g.adjust(name, entry)
	}
	if len(g.named) > 0 {
		g.start()
	} else if g.watch != nil {
		g.watch.stop()
		g.watch, g.entries = nil, nil
	}
}

// adjust fills an entry ahead of the first request, and lets go of one that nothing can refer to.
func (g *globals) adjust(name string, entry *globalEntry) {
	if g.named[name] {
		g.fill(entry)
	} else if !g.named[""] {
		entry.stop()
	}
}

func (g *globals) fill(entry *globalEntry) {
	if entry.filling == nil && entry.invalid == nil {
		entry.filling = g.host.startFilling(entry.spec)
	}
}

func (e *globalEntry) stop() {
	if e != nil && e.filling != nil {
		e.filling.stop()
		e.filling = nil
	}
}

func (g *globals) start() {
	if g.watch != nil {
		return
	}
	entries := map[string]*globalEntry{}
	g.entries = entries
	var own *watch
	own = g.host.startWatch(g.host.lifetime, kube.Selection{Resource: kube.GlobalContextEntries}, kube.Handler{
		Upsert: func(meta *kube.Meta, object json.RawMessage) {
			g.mu.Lock()
			defer g.mu.Unlock()
			old := entries[meta.Name]
			if g.watch != own || old != nil && old.uid == meta.UID && old.generation == meta.Generation {
				return
			}
			old.stop()
			entry := &globalEntry{uid: meta.UID, generation: meta.Generation}
			entry.spec, entry.invalid = parseEntry(object)
			entries[meta.Name] = entry
			g.adjust(meta.Name, entry)
		},
		Delete: func(key kube.Key) {
			g.mu.Lock()
			defer g.mu.Unlock()
			entries[key.Name].stop()
			delete(entries, key.Name)
		},
	})
	g.watch = own
}

// get takes "entry" or "entry.projection".
func (g *globals) get(ctx context.Context, reference string) (engine.Data, error) {
	g.mu.Lock()
	g.start()
	list := g.watch
	g.mu.Unlock()
	if err := list.await(ctx); err != nil {
		return engine.Data{}, err
	}
	filling, projection, err := g.find(reference)
	if err != nil {
		return engine.Data{}, err
	}
	data, err := filling.get(ctx, projection)
	if filling.spec.selection == nil {
		data = data.WithDoubles()
	}
	return data, err
}

func (g *globals) find(reference string) (_ *filling, projection string, _ error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	entry := g.entries[reference]
	if dot := strings.LastIndexByte(reference, '.'); entry == nil && dot >= 0 {
		entry, projection = g.entries[reference[:dot]], reference[dot+1:]
	}
	if entry == nil {
		return nil, "", errNoEntry
	}
	g.fill(entry)
	return entry.filling, projection, entry.invalid
}
