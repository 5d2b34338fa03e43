// Package host answers the engine's questions about images. It reads Secrets, keeps what has been
// verified, and leaves the rest to stile-verifier, so that stile links none of that program's libraries.
package host

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
)

// The defaults of a [Config].
const (
	DefaultCacheTTL    = time.Hour
	DefaultCacheSize   = 1000
	DefaultMemoryLimit = 1 << 30
)

const (
	maxAnswerCacheBytes = 16 << 20
	// A failure or an error is kept only long enough to spare the registry a storm of retries.
	setbackTTL                    = 5 * time.Second
	maxSetbacks, maxSetbacksBytes = 1000, 2 << 20
)

// Config is what a [Host] needs. The zero Config reaches public registries.
type Config struct {
	// Secrets is nil where there is no cluster. Namespace is that of a Secret that is named without one.
	Secrets   SecretReader
	Namespace string
	// PullSecrets and Providers serve every policy that is not namespaced, after its own.
	PullSecrets   []images.SecretName
	Providers     []string
	AllowInsecure bool
	Settings      protocol.Settings

	// NoCache keeps no success. CacheTTL and CacheSize have defaults.
	NoCache   bool
	CacheTTL  time.Duration
	CacheSize int

	// Program is the verifier's path. By default it is beside this program, or else on PATH.
	Program string
	// MemoryLimit bounds the verifier's heap. It has a default.
	MemoryLimit int64
	// Running hears when the verifier comes to be wanted, and when it ceases to be. It, Count and Log may be nil.
	Running func(isRunning bool)
	Count   func(Event)
	Log     *slog.Logger
}

// Host is an [engine.Host] for [engine.QueryImages]. It is safe for concurrent use.
type Host struct {
	config   Config
	verifier verifier
	secrets  *secrets
	// answers has the successes, and setbacks the rest, which thus cannot push them out.
	answers, setbacks *cache[key, answer]
	requests, scans   *share
}

// verifier is a [supervisor], except in tests.
type verifier interface {
	ask(context.Context, protocol.Question) ([]byte, error)
	need(isNeeded bool)
	close()
}

// New starts nothing: the first query does, or [Host.Need].
func New(config Config) *Host {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if config.Count == nil {
		config.Count = func(Event) {}
	}
	if config.Running == nil {
		config.Running = func(bool) {}
	}
	return &Host{
		config: config, verifier: &supervisor{config: config}, secrets: newSecrets(config.Secrets),
		answers:  newCache[key, answer](cmp.Or(config.CacheTTL, DefaultCacheTTL), cmp.Or(config.CacheSize, DefaultCacheSize), maxAnswerCacheBytes),
		setbacks: newCache[key, answer](setbackTTL, maxSetbacks, maxSetbacksBytes),
		requests: newShare(callsOfRequests), scans: newShare(callsOfScans),
	}
}

// Need starts the verifier ahead of the first request if one of the queries is about images, and otherwise ends it.
func (h *Host) Need(queries []engine.Query) {
	h.verifier.need(slices.ContainsFunc(queries, func(q engine.Query) bool { return q.Type == engine.QueryImages }))
}

// Close ends the verifier for good, and waits for that.
func (h *Host) Close() { h.verifier.close() }

// Lookup implements [engine.Host].
func (h *Host) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	return h.lookUp(ctx, h.requests, query)
}

// ForScans returns a host with the same caches and limits of its own. Background work then cannot hold up a request.
func (h *Host) ForScans() engine.Host { return scanHost{h} }

type scanHost struct{ *Host }

func (s scanHost) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	return s.lookUp(ctx, s.scans, query)
}

func (h *Host) lookUp(ctx context.Context, calls *share, query engine.Query) (engine.Data, error) {
	if query.Type != engine.QueryImages {
		return engine.Data{}, engine.ErrNoHost
	}
	from := askerOf(query)
	found := make([]engine.Data, len(query.Images))
	var missed []int
	for i, image := range query.Images {
		kept, isKept := h.recall(key{image, from}, h.secrets.areKept)
		if isKept {
			found[i] = kept.data
			h.config.Count(CacheHit)
		} else {
			missed = append(missed, i)
			h.config.Count(CacheMiss)
		}
	}
	if missed != nil {
		pending := batch{host: h, calls: calls, tenant: cmp.Or(query.Policy.Namespace, fair.TenantOf(ctx), query.Namespace), from: from}
		if err := pending.fill(ctx, query.Images, missed, found); err != nil {
			return engine.Data{}, err
		}
	}
	return engine.ListOf(found...), nil
}

// seek looks in the caches again: the Secrets have now been read, and another call may have ended meanwhile.
func (h *Host) seek(ctx context.Context, wanted key) answer {
	kept, isKept := h.recall(wanted, func(versions []secretVersion) bool { return h.secrets.areCurrent(ctx, versions) })
	if isKept {
		return kept
	}
	got := h.ask(ctx, wanted)
	h.config.Count(got.outcome)
	h.keep(fair.TenantOf(ctx), wanted, got)
	return got
}

func (h *Host) ask(ctx context.Context, wanted key) answer {
	prepared, err := h.prepare(ctx, wanted)
	if err != nil {
		return errorAnswer(err)
	}
	text, err := h.verifier.ask(ctx, prepared.Question)
	if err != nil {
		return errorAnswer(err)
	}
	got := parseAnswer(text, prepared.unread)
	got.secrets, got.fetched = prepared.keyVersions, time.Now()
	if got.outcome != Answered || !wanted.isVerification() {
		got.secrets = slices.Concat(prepared.keyVersions, prepared.credentialVersions)
	}
	return got
}

func (h *Host) recall(wanted key, areCurrent func([]secretVersion) bool) (answer, bool) {
	if wanted.SkipsCache {
		return answer{}, false
	}
	kept, isKept := h.answers.get(wanted.ofSuccess())
	isTooOld := wanted.WantsRecent && time.Since(kept.fetched) > setbackTTL
	if isKept && !isTooOld && areCurrent(kept.secrets) {
		return kept, true
	}
	kept, isKept = h.setbacks.get(wanted)
	return kept, isKept && areCurrent(kept.secrets)
}

func (h *Host) keep(tenant string, wanted key, got answer) {
	bytes := wanted.size() + got.size()
	switch {
	case wanted.SkipsCache:
	case got.outcome != Answered:
		h.setbacks.put(tenant, wanted, got, bytes)
	case !h.config.NoCache && wanted.isByDigest():
		h.answers.put(tenant, wanted.ofSuccess(), got, bytes)
	}
}
