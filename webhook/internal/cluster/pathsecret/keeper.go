package pathsecret

import (
	"crypto/subtle"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Config is what a [Keeper] needs.
type Config struct {
	Client *kube.Client
	Secret kube.Key
	// Configurations selects each of Stile's webhook configurations.
	Configurations []kube.Selection
	// IsOurs tells a configuration from that of another installation with the same name.
	IsOurs func(*kube.Meta) bool
	// Overlap is how long a path is still taken once it is no longer registered, for API servers that lag.
	Overlap time.Duration
	// Changed is called after each change, and must not block.
	Changed func()
	Log     *slog.Logger
}

// Keeper knows which paths a replica takes. It is safe for concurrent use.
type Keeper struct {
	config  Config
	taken   atomic.Pointer[[]takenPrefix] // nil until everything is listed
	changed loop.Signal

	mu sync.Mutex
	// secret is the Secret's metadata, and zero while there is none.
	secret kube.Meta
	// isIntact is false while the Secret is missing, or has no key.
	isIntact bool
	// The keys outlive the Secret, so that deleting it breaks nothing.
	newest, previous key
	registered       map[string]registration // by the configuration's name
	unlisted         map[string]bool
}

// open is the prefix of the paths that have no secret. They are taken only while the
// configurations have them, which is until an upgrade from a release without secrets is over.
const open = ""

type takenPrefix struct {
	prefix string
	// until is zero while the Secret or a configuration has the prefix.
	until time.Time
}

// New makes no call.
func New(config Config) *Keeper {
	k := &Keeper{config: config, changed: loop.NewSignal(), registered: map[string]registration{}, unlisted: map[string]bool{config.Secret.Name: true}}
	for _, selection := range config.Configurations {
		k.unlisted[selection.Name] = true
	}
	return k
}

// IsLoaded reports whether it is known which paths to take.
func (k *Keeper) IsLoaded() bool { return k.taken.Load() != nil }

// Strip returns a path without its secret, if the secret is one to take.
func (k *Keeper) Strip(path string) (route string, ok bool) {
	taken := k.taken.Load()
	if taken == nil {
		return "", false
	}
	for _, t := range *taken {
		if hasSecretPrefix(path, t.prefix) && (t.until.IsZero() || time.Now().Before(t.until)) {
			return path[len(t.prefix):], true
		}
	}
	return "", false
}

// hasSecretPrefix takes the same time wherever the first difference is.
func hasSecretPrefix(path, prefix string) bool {
	return len(path) >= len(prefix) && subtle.ConstantTimeCompare([]byte(path[:len(prefix)]), []byte(prefix)) == 1
}

// change edits the state under the lock, and publishes what follows from it.
func (k *Keeper) change(edit func()) {
	k.mu.Lock()
	edit()
	if len(k.unlisted) == 0 {
		k.publish()
	}
	k.mu.Unlock()
	k.changed.Raise()
	k.config.Changed()
}

func (k *Keeper) publish() {
	inUse := k.registeredPrefixes()
	if k.newest != nil && !slices.Contains(inUse, k.newest.prefix()) {
		inUse = append(inUse, k.newest.prefix())
	}
	var taken []takenPrefix
	for _, prefix := range inUse {
		taken = append(taken, takenPrefix{prefix: prefix})
	}
	if before := k.taken.Load(); before != nil {
		taken = append(taken, retiring(*before, inUse, k.config.Overlap)...)
	}
	// Every path starts with the open prefix, so it must come last.
	slices.SortStableFunc(taken, func(a, b takenPrefix) int { return len(b.prefix) - len(a.prefix) })
	k.taken.Store(&taken)
}

// retiring gives the prefixes that are no longer in use, and whose time is not yet up.
func retiring(before []takenPrefix, inUse []string, overlap time.Duration) (kept []takenPrefix) {
	now := time.Now()
	for _, t := range before {
		if t.until.IsZero() {
			t.until = now.Add(overlap)
		}
		if t.until.After(now) && !slices.Contains(inUse, t.prefix) {
			kept = append(kept, t)
		}
	}
	return kept
}

// Prefixes gives the Secret's prefix, and one that the configurations have, which is the Secret's if any has that. Either may be "".
func (k *Keeper) Prefixes() (newest, registered string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.newest != nil {
		newest = k.newest.prefix()
	}
	for _, prefix := range k.registeredPrefixes() {
		if prefix != open && (registered == "" || prefix == newest) {
			registered = prefix
		}
	}
	return newest, registered
}

// IsOpen reports whether the configurations still have paths without a secret.
func (k *Keeper) IsOpen() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Contains(k.registeredPrefixes(), open)
}

// Passwords gives what this replica shows to another, the newest first. One that is cut off may know only the second.
func (k *Keeper) Passwords() (passwords []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, known := range []key{k.newest, k.previous} {
		if known != nil {
			passwords = append(passwords, known.password())
		}
	}
	return passwords
}
