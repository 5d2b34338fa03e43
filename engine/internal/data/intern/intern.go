// Package intern stores equal parts of different policies once.
//
// Its tables have a fixed size and forget on a collision. Forgetting only
// costs a second copy, and nothing has to be released when a policy goes.
package intern

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/maphash"
	"strings"
	"sync/atomic"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

const (
	slots = 2048
	// maxBytes bounds one entry, and so what a table can keep alive.
	maxBytes = 2048
)

var (
	seed  = maphash.MakeSeed()
	texts [4 * slots]atomic.Pointer[string]
)

// String returns a copy of s that is independent of it and probably shared.
func String(s string) string {
	if s == "" || len(s) > maxBytes {
		return strings.Clone(s)
	}
	slot := &texts[maphash.String(seed, s)%uint64(len(texts))]
	if known := slot.Load(); known != nil && *known == s {
		return *known
	}
	fresh := strings.Clone(s)
	slot.Store(&fresh)
	return fresh
}

// Value returns a copy of v that is independent of it, with shared strings.
func Value(v value.Value) value.Value { return value.DetachWith(v, String) }

// Table shares what is compiled from equal sources. The zero Table is ready,
// and safe for concurrent use.
type Table[T any] struct {
	// Thousands of policies that each have a constant of their own would keep pushing the parts that
	// they share out of recent. The copies would then spread a request's work over the whole heap.
	recent, popular [slots]atomic.Pointer[entry[T]]
}

// popularHits is more than one policy has of one part.
const popularHits = 32

type entry[T any] struct {
	key      [sha256.Size]byte
	compiled T
	hits     atomic.Uint32
}

// Get returns what an earlier call built for an equal source, or else calls
// build. build also says whether its result may be shared.
func (t *Table[T]) Get(source value.Value, build func() (compiled T, shareable bool)) T {
	return t.get(source, build, func(T) bool { return true })
}

func (t *Table[T]) get(source value.Value, build func() (T, bool), isUsable func(T) bool) T {
	if value.Weight(source, maxBytes) > maxBytes {
		compiled, _ := build()
		return compiled
	}
	key := sha256.Sum256(value.AppendJSON(make([]byte, 0, maxBytes), source))
	slot, safeSlot := &t.recent[binary.LittleEndian.Uint32(key[:])%slots], &t.popular[binary.LittleEndian.Uint32(key[4:])%slots]
	if known := safeSlot.Load(); known != nil && known.key == key && isUsable(known.compiled) {
		return known.compiled
	}
	if known := slot.Load(); known != nil && known.key == key && isUsable(known.compiled) {
		if known.hits.Add(1)%popularHits == 0 {
			safeSlot.Store(known)
		}
		return known.compiled
	}
	compiled, shareable := build()
	if shareable {
		slot.Store(&entry[T]{key: key, compiled: compiled})
	}
	return compiled
}
