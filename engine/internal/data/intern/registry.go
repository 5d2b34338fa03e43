package intern

import (
	"crypto/sha256"
	"runtime"
	"sync"
	"weak"
)

// Registry has one value for each digest, for as long as something else uses that value.
// Unlike a [Table] it never forgets early, so a caller can count on the sharing. The zero Registry is ready.
type Registry[T any] struct {
	mu    sync.Mutex
	known map[[sha256.Size]byte]weak.Pointer[T]
}

// Get returns the value that is in use for a digest, or else registers fresh.
func (r *Registry[T]) Get(digest [sha256.Size]byte, fresh *T) (shared *T, isFresh bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.known[digest].Value(); known != nil {
		return known, false
	}
	if r.known == nil {
		r.known = map[[sha256.Size]byte]weak.Pointer[T]{}
	}
	r.known[digest] = weak.Make(fresh)
	runtime.AddCleanup(fresh, r.forget, digest)
	return fresh, true
}

func (r *Registry[T]) forget(digest [sha256.Size]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known[digest].Value() == nil {
		delete(r.known, digest)
	}
}
