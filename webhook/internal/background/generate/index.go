package generate

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"

	"github.com/stile-policy/stile/webhook/internal/background/metawatch"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// IndexConfig is what an [Index] needs.
type IndexConfig struct {
	Client *kube.Client
	Writer *work.Writer
	Exists RuleExists
	// Drifted hears of a member that someone else has written or deleted, and reports whether
	// its rule synchronizes. It may block.
	Drifted func(context.Context, Object) bool
	// Listed is called when the index first has a resource's objects, and Learned when it was given one of a new resource.
	Listed, Learned func()
	Log             *slog.Logger
}

// Index knows the generated objects of some resources, from watches of their
// metadata. It is safe for concurrent use, and a nil Index knows none.
type Index struct {
	config  IndexConfig
	watches metawatch.Group[kube.Resource]

	mu        sync.Mutex
	byPlace   map[work.Place]*entry
	byTrigger map[string]map[*entry]bool
	learned   []kube.Resource
}

// entry stays in byTrigger after its object has gone, until that is mended.
type entry struct {
	Object
	// content is the hash of what was asked for when the object was last found right.
	content uint64
}

// NewIndex starts with the resources that an earlier leader has learned.
func NewIndex(config IndexConfig, learned []kube.Resource) *Index {
	return &Index{config: config, byPlace: map[work.Place]*entry{}, byTrigger: map[string]map[*entry]bool{}, learned: learned}
}

// Watch watches these resources and no others. Only one goroutine may call it and [Index.Stop].
func (x *Index) Watch(ctx context.Context, resources []kube.Resource) {
	x.watches.Keep(ctx, resources, x.watch)
}

// Stop ends every watch.
func (x *Index) Stop() { x.watches.Stop() }

func (x *Index) watch(ctx context.Context, resource kube.Resource) {
	isListed := false
	disturb := func(e *entry) {
		if e != nil && (!isListed || !x.config.Drifted(ctx, e.Object)) {
			x.forgetIfLost(e)
		}
	}
	x.config.Client.Watch(ctx, kube.Selection{Resource: resource, LabelSelector: policyLabel, MetadataOnly: true}, kube.Handler{
		Upsert: func(meta *kube.Meta, _ json.RawMessage) {
			isOwn := x.config.Writer.Wrote(resource, meta)
			if current, displaced := x.put(resource, meta); !isOwn {
				disturb(displaced)
				disturb(current)
			} else {
				x.forgetIfLost(displaced)
			}
		},
		Delete: func(key kube.Key) { disturb(x.lose(work.PlaceOf(resource, key))) },
		Synced: func() {
			if !isListed {
				isListed = true
				x.config.Listed()
			}
		},
	}, x.config.Log)
	for _, m := range x.Where(func(m *Object) bool { return m.Resource == resource }) {
		x.Forget(m)
	}
}

// put records an object. displaced is what its place held for another rule or trigger.
func (x *Index) put(resource kube.Resource, meta *kube.Meta) (current, displaced *entry) {
	m, isGenerated := x.config.Exists.parse(resource, meta)
	place := work.PlaceOf(resource, m.Key)
	x.mu.Lock()
	defer x.mu.Unlock()
	displaced = x.byPlace[place]
	if delete(x.byPlace, place); !isGenerated || m.Trigger.UID == "" {
		return nil, displaced
	}
	current = &entry{Object: m}
	if same := x.entryAt(m.Owner, m.Trigger.UID, place, displaced); same != nil {
		if x.unlink(same); same.Version == m.Version {
			current.content = same.content
		}
		if same == displaced {
			displaced = nil
		}
	}
	if x.byPlace[place] = current; x.byTrigger[m.Trigger.UID] == nil {
		x.byTrigger[m.Trigger.UID] = map[*entry]bool{}
	}
	x.byTrigger[m.Trigger.UID][current] = true
	return current, displaced
}

// entryAt looks first at likely, which saves a trigger with many objects a search for each.
func (x *Index) entryAt(owner Owner, triggerUID string, place work.Place, likely *entry) *entry {
	if likely != nil && likely.Owner == owner && likely.Trigger.UID == triggerUID {
		return likely
	}
	for e := range x.byTrigger[triggerUID] {
		if e.Owner == owner && e.Place() == place {
			return e
		}
	}
	return nil
}

func (x *Index) unlink(e *entry) {
	if delete(x.byTrigger[e.Trigger.UID], e); len(x.byTrigger[e.Trigger.UID]) == 0 {
		delete(x.byTrigger, e.Trigger.UID)
	}
	if x.byPlace[e.Place()] == e {
		delete(x.byPlace, e.Place())
	}
}

func (x *Index) lose(place work.Place) *entry {
	x.mu.Lock()
	defer x.mu.Unlock()
	e := x.byPlace[place]
	delete(x.byPlace, place)
	return e
}

func (x *Index) forgetIfLost(e *entry) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if e != nil && x.byPlace[e.Place()] != e {
		x.unlink(e)
	}
}

// Forget drops a member whose object has been deleted for good.
func (x *Index) Forget(m Object) {
	x.withEntry(m.Owner, m.Trigger.UID, m.Place(), func(e *entry) { x.unlink(e) })
}

// ForgetIfDeleted drops a member if its object is gone, since nothing is going to bring that back.
func (x *Index) ForgetIfDeleted(m Object) {
	x.withEntry(m.Owner, m.Trigger.UID, m.Place(), func(e *entry) {
		if x.byPlace[m.Place()] != e {
			x.unlink(e)
		}
	})
}

func (x *Index) withEntry(owner Owner, triggerUID string, place work.Place, use func(*entry)) {
	if x == nil {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if e := x.entryAt(owner, triggerUID, place, x.byPlace[place]); e != nil {
		use(e)
	}
}

func (x *Index) find(options *Options, place work.Place) (found entry, ok bool) {
	x.withEntry(options.Owner, options.Trigger.UID, place, func(e *entry) { found, ok = *e, true })
	return found, ok
}

// settle records an object that is as it should be, ahead of the watch.
func (x *Index) settle(options *Options, resource kube.Resource, meta *kube.Meta, content uint64) {
	if x == nil {
		return
	}
	x.mu.Lock()
	isNew := !slices.Contains(x.learned, resource)
	if isNew {
		x.learned = append(x.learned, resource)
	}
	x.mu.Unlock()
	if isNew {
		x.config.Learned()
	}
	_, displaced := x.put(resource, meta)
	x.forgetIfLost(displaced)
	x.withEntry(options.Owner, options.Trigger.UID, work.PlaceOf(resource, meta.Key()), func(e *entry) { e.content = content })
}

// Learned lists the resources of which synchronized objects were generated. Expressions can decide those.
func (x *Index) Learned() []kube.Resource {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.learned)
}

// Of returns the members that one trigger has.
func (x *Index) Of(triggerUID string) (members []Object) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for e := range x.byTrigger[triggerUID] {
		members = append(members, e.Object)
	}
	return members
}

// Where returns the members that keep accepts. keep must not use the index.
func (x *Index) Where(keep func(*Object) bool) (members []Object) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, entries := range x.byTrigger {
		for e := range entries {
			if keep(&e.Object) {
				members = append(members, e.Object)
			}
		}
	}
	return members
}
