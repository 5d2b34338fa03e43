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
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// IndexConfig is what an [Index] needs.
type IndexConfig struct {
	Client *kube.Client
	Writer *work.Writer
	Exists RuleExists
	Groups policygroup.Choice
	// Drifted hears of an object that someone else has written or deleted, and reports whether
	// its rule synchronizes. It may block.
	Drifted func(context.Context, Object) bool
	// Listed is called when the index first has a resource's objects, and Learned when it was given one of a new resource.
	Listed, Learned func()
	Log             *slog.Logger
}

// Index knows the synchronized objects, by their place and by their trigger, from watches of their
// metadata. It is safe for concurrent use.
type Index struct {
	config  IndexConfig
	watches metawatch.Group[kube.Resource]

	mu        sync.Mutex
	byPlace   map[work.Place]*entry
	byTrigger map[string]map[*entry]bool
	learned   []kube.Resource
	listed    map[kube.Resource]bool
}

// entry stays in byTrigger after its object has gone, until that is restored.
type entry struct {
	Object
	// content is the hash of what was asked for when the object was last found right.
	content uint64
}

// NewIndex starts with the resources that an earlier leader has learned.
func NewIndex(config IndexConfig, learned []kube.Resource) *Index {
	return &Index{config: config, byPlace: map[work.Place]*entry{}, byTrigger: map[string]map[*entry]bool{}, learned: learned, listed: map[kube.Resource]bool{}}
}

// Watch watches these resources and no others. Only one goroutine may call it and [Index.Stop].
func (x *Index) Watch(ctx context.Context, resources []kube.Resource) {
	x.watches.Keep(ctx, resources, x.watch)
}

// Stop ends every watch.
func (x *Index) Stop() { x.watches.Stop() }

func (x *Index) watch(ctx context.Context, resource kube.Resource) {
	isListed := false
	// An object that nothing is going to restore is dropped.
	drift := func(e *entry) {
		if e != nil && (!isListed || !x.config.Drifted(ctx, e.Object)) {
			x.dropIfDeleted(e)
		}
	}
	x.config.Client.Watch(ctx, kube.Selection{Resource: resource, LabelSelector: selectorFor(x.config.Groups), MetadataOnly: true}, kube.Handler{
		Upsert: func(meta *kube.Meta, _ json.RawMessage) {
			isOwn := x.config.Writer.Wrote(resource, meta)
			current, displaced := x.put(resource, meta)
			if !isOwn {
				drift(displaced)
				drift(current)
			} else {
				x.dropIfDeleted(displaced)
			}
		},
		Delete: func(key kube.Key) { drift(x.markDeleted(work.PlaceOf(resource, key))) },
		Synced: func() {
			if !isListed {
				isListed = true
				x.setListed(resource, true)
				x.config.Listed()
			}
		},
	}, x.config.Log)
	x.setListed(resource, false)
	for _, o := range x.Where(func(o *Object) bool { return o.Resource == resource }) {
		x.Forget(o)
	}
}

func (x *Index) setListed(resource kube.Resource, isListed bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.listed[resource] = isListed
}

// HasListed reports whether the index has all the objects of these resources.
func (x *Index) HasListed(resources []kube.Resource) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return !slices.ContainsFunc(resources, func(r kube.Resource) bool { return !x.listed[r] })
}

// put records an object. displaced is what its place held for another rule or trigger.
func (x *Index) put(resource kube.Resource, meta *kube.Meta) (current, displaced *entry) {
	o, isGenerated := x.config.Exists.parse(resource, meta)
	place := work.PlaceOf(resource, o.Key)
	x.mu.Lock()
	defer x.mu.Unlock()
	displaced = x.byPlace[place]
	delete(x.byPlace, place)
	if !isGenerated || o.Trigger.UID == "" {
		return nil, displaced
	}
	current = &entry{Object: o}
	if same := x.entryAt(o.Owner, o.Trigger.UID, place, displaced); same != nil {
		x.unlink(same)
		if same.Version == o.Version {
			current.content = same.content
		}
		if same == displaced {
			displaced = nil
		}
	}
	x.byPlace[place] = current
	if x.byTrigger[o.Trigger.UID] == nil {
		x.byTrigger[o.Trigger.UID] = map[*entry]bool{}
	}
	x.byTrigger[o.Trigger.UID][current] = true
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
	delete(x.byTrigger[e.Trigger.UID], e)
	if len(x.byTrigger[e.Trigger.UID]) == 0 {
		delete(x.byTrigger, e.Trigger.UID)
	}
	if x.byPlace[e.Place()] == e {
		delete(x.byPlace, e.Place())
	}
}

func (x *Index) markDeleted(place work.Place) *entry {
	x.mu.Lock()
	defer x.mu.Unlock()
	e := x.byPlace[place]
	delete(x.byPlace, place)
	return e
}

func (x *Index) dropIfDeleted(e *entry) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if e != nil && x.byPlace[e.Place()] != e {
		x.unlink(e)
	}
}

// Forget drops an object that has been deleted for good.
func (x *Index) Forget(o Object) {
	x.withEntry(o.Owner, o.Trigger.UID, o.Place(), x.unlink)
}

// ForgetIfDeleted drops an object if the watch has seen it go. It is for one that is not to be restored.
func (x *Index) ForgetIfDeleted(o Object) {
	x.withEntry(o.Owner, o.Trigger.UID, o.Place(), func(e *entry) {
		if x.byPlace[o.Place()] != e {
			x.unlink(e)
		}
	})
}

func (x *Index) withEntry(owner Owner, triggerUID string, place work.Place, use func(*entry)) {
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

// record notes an object that is as it should be, ahead of the watch.
func (x *Index) record(options *Options, resource kube.Resource, meta *kube.Meta, content uint64) {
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
	x.dropIfDeleted(displaced)
	x.withEntry(options.Owner, options.Trigger.UID, work.PlaceOf(resource, meta.Key()), func(e *entry) { e.content = content })
}

// Learned lists the resources of which synchronized objects were generated. Expressions can decide those.
func (x *Index) Learned() []kube.Resource {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.learned)
}

// Of returns the objects that one trigger has.
func (x *Index) Of(triggerUID string) (objects []Object) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for e := range x.byTrigger[triggerUID] {
		objects = append(objects, e.Object)
	}
	return objects
}

// Where returns the objects that keep accepts. keep must not use the index.
func (x *Index) Where(keep func(*Object) bool) (objects []Object) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, entries := range x.byTrigger {
		for e := range entries {
			if keep(&e.Object) {
				objects = append(objects, e.Object)
			}
		}
	}
	return objects
}
