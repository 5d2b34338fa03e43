package host

import (
	"container/list"
	"sync"
	"time"
)

// cache keeps values for a time. When it is full, the tenant that holds the most loses
// what it has used least lately, so that no tenant can push out another that holds less.
type cache[K comparable, V any] struct {
	ttl                  time.Duration
	maxEntries, maxBytes int

	mu         sync.Mutex
	entries    map[K]*entry[K, V]
	tenants    map[string]*holding
	bytes      int
	isSweepDue bool
}

type entry[K comparable, V any] struct {
	value   V
	expires time.Time
	bytes   int
	holder  *holding
	place   *list.Element
}

// holding is one tenant's part.
type holding struct {
	tenant string
	keys   list.List // the latest used first
	bytes  int
}

// entryBytes is about what an entry takes beside the texts of its key and value.
const entryBytes = 512

func newCache[K comparable, V any](ttl time.Duration, maxEntries, maxBytes int) *cache[K, V] {
	return &cache[K, V]{ttl: ttl, maxEntries: maxEntries, maxBytes: maxBytes, entries: map[K]*entry[K, V]{}, tenants: map[string]*holding{}}
}

func (c *cache[K, V]) get(key K) (value V, isKept bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := c.entries[key]
	if kept == nil || time.Until(kept.expires) <= 0 {
		return value, false
	}
	kept.holder.keys.MoveToFront(kept.place)
	return kept.value, true
}

func (c *cache[K, V]) put(tenant string, key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
	bytes += entryBytes
	if bytes > c.maxBytes/2 {
		return
	}
	if c.tenants[tenant] == nil {
		c.tenants[tenant] = &holding{tenant: tenant}
	}
	holder := c.tenants[tenant]
	c.entries[key] = &entry[K, V]{value, time.Now().Add(c.ttl), bytes, holder, holder.keys.PushFront(key)}
	holder.bytes += bytes
	c.bytes += bytes
	for c.bytes > c.maxBytes {
		c.evict(func(h *holding) int { return h.bytes })
	}
	for len(c.entries) > c.maxEntries {
		c.evict(func(h *holding) int { return h.keys.Len() })
	}
	c.sweepLater()
}

func (c *cache[K, V]) evict(amount func(*holding) int) {
	var largest *holding
	for _, holder := range c.tenants {
		if largest == nil || amount(holder) > amount(largest) {
			largest = holder
		}
	}
	oldest, _ := largest.keys.Back().Value.(K)
	c.remove(oldest)
}

func (c *cache[K, V]) remove(key K) {
	kept := c.entries[key]
	if kept == nil {
		return
	}
	delete(c.entries, key)
	kept.holder.keys.Remove(kept.place)
	kept.holder.bytes -= kept.bytes
	c.bytes -= kept.bytes
	if kept.holder.keys.Len() == 0 {
		delete(c.tenants, kept.holder.tenant)
	}
}

// sweepLater sees to it that what has expired, such as a credential, does not stay in memory.
func (c *cache[K, V]) sweepLater() {
	if !c.isSweepDue && len(c.entries) > 0 {
		c.isSweepDue = true
		time.AfterFunc(min(c.ttl, time.Minute), c.sweep)
	}
}

func (c *cache[K, V]) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for key, kept := range c.entries {
		if !kept.expires.After(now) {
			c.remove(key)
		}
	}
	c.isSweepDue = false
	c.sweepLater()
}
