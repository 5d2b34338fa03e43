package lookup

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// Those of one namespace can take half of each.
	maxConfigMaps     = 256
	maxConfigMapBytes = 16 << 20
	// configMapIdle is how long one that is not asked for keeps its place when another wants it.
	configMapIdle = 5 * time.Minute
)

// configMaps watches, one by one, those that were asked for lately. A cluster
// may have many thousands that no policy reads.
type configMaps struct {
	host *Host

	mu      sync.Mutex
	needed  bool
	watched map[kube.Key]*configMap
	// places and bytes go by the ConfigMap's namespace, the only one that a tenant's policy can read.
	places, bytes fair.Shares
}

type configMap struct {
	watch *watch
	asked time.Time
	data  engine.Data
	// bytes is 0 if it does not exist, or did not fit.
	bytes int
}

func (c *configMaps) need(needed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.needed = needed; !needed {
		c.evict(time.Now())
	}
}

func (c *configMaps) evict(askedBefore time.Time) {
	for key, entry := range c.watched {
		if !entry.asked.After(askedBefore) {
			entry.watch.stop()
			c.places.Add(key.Namespace, -1)
			c.bytes.Add(key.Namespace, -entry.bytes)
			delete(c.watched, key)
		}
	}
}

// get believes the watch only about a ConfigMap that it has: a missing one may have just been made.
func (c *configMaps) get(ctx context.Context, asker engine.PolicyID, key kube.Key) (engine.Data, error) {
	c.mu.Lock()
	var cached configMap
	if entry := c.watched[key]; entry != nil {
		entry.asked = time.Now()
		cached = *entry
	}
	c.mu.Unlock()
	if cached.bytes > 0 && cached.watch.current.Load() {
		return cached.data, nil
	}
	if key.Name == "" {
		return engine.Data{}, engine.ErrNotFound // The path would be that of the list.
	}
	data, err := c.host.calls.call(ctx, engine.Query{Type: engine.QueryAPICall, Policy: asker, URL: kube.ConfigMaps.Path(key.Namespace, key.Name)})
	if kube.IsNotFound(err) {
		return data, engine.ErrNotFound
	}
	if err == nil && cached.watch == nil {
		c.follow(key)
	}
	return data, err
}

func (c *configMaps) follow(key kube.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evict(time.Now().Add(-configMapIdle))
	if !c.needed || c.watched[key] != nil {
		return
	}
	if !c.places.Fits(key.Namespace, 1) {
		c.host.config.Dropped("configmaps")
		return
	}
	if c.watched == nil {
		c.watched = map[kube.Key]*configMap{}
	}
	entry := &configMap{asked: time.Now()}
	c.watched[key] = entry
	c.places.Add(key.Namespace, 1)
	entry.watch = c.host.startWatch(c.host.lifetime, kube.Selection{Resource: kube.ConfigMaps, Namespace: key.Namespace, Name: key.Name}, kube.Handler{
		Upsert: func(_ *kube.Meta, object json.RawMessage) { c.store(key, entry, object) },
		Delete: func(kube.Key) { c.store(key, entry, nil) },
	})
}

func (c *configMaps) store(key kube.Key, entry *configMap, object []byte) {
	data, err := engine.ParseData(object)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watched[key] != entry {
		return
	}
	c.bytes.Add(key.Namespace, -entry.bytes)
	entry.data, entry.bytes = engine.Data{}, 0
	if !c.bytes.Fits(key.Namespace, data.Size()) {
		c.host.config.Dropped("configmaps")
	} else if err == nil {
		entry.data, entry.bytes = data, data.Size()
		c.bytes.Add(key.Namespace, entry.bytes)
	}
}
