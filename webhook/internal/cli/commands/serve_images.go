package commands

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/host"
	"github.com/stile-policy/stile/webhook/internal/serving/memory"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
)

// serveImageOptions say how a server verifies images.
type serveImageOptions struct {
	registry    registryFlags
	hasCache    bool
	cacheTTL    time.Duration
	cacheSize   int
	pullSecrets []images.SecretName
}

func (o *serveImageOptions) register(flags *pflag.FlagSet) {
	o.registry.register(flags, "default")
	flags.BoolVar(&o.hasCache, "image-cache", true, "keep what has been verified about an image's digest")
	flags.DurationVar(&o.cacheTTL, "image-cache-ttl", host.DefaultCacheTTL, "how long to keep that")
	flags.IntVar(&o.cacheSize, "image-cache-size", host.DefaultCacheSize, "the most `ENTRIES` to keep, each for a digest and an attestor")
}

func (o *serveImageOptions) check() error {
	switch {
	case o.cacheTTL < time.Second:
		return errors.New("--image-cache-ttl must be at least 1s")
	case o.cacheSize <= 0:
		return errors.New("--image-cache-size must be positive")
	}
	return o.registry.check()
}

func (o *serveImageOptions) hostConfig(counts *metrics.Metrics, log *slog.Logger) host.Config {
	config := o.registry.config
	config.NoCache, config.CacheTTL, config.CacheSize = !o.hasCache, o.cacheTTL, o.cacheSize
	config.MemoryLimit, config.Running = memory.VerifierHeap(), memory.ShareContainer
	config.Count, config.Log = imageCounter(counts), log
	return config
}

func imageCounter(counts *metrics.Metrics) func(host.Event) {
	series := counts.Counters("image_cache_total", "Questions about images, by whether a cache had the answer.", "result", host.CacheHit, host.CacheMiss)
	maps.Copy(series, counts.Counters("image_verifications_total", "Calls to stile-verifier, which many misses may share.", "result", host.Answered, host.Failed, host.Errored))
	series[host.Unanswered] = counts.Counter("image_unanswered_total", "Questions about images that ran out of time, or found the queue full.")
	series[host.Restarted] = counts.Counter("verifier_restarts_total", "Times that stile-verifier ended, and was started again.")
	return func(event host.Event) { series[event]() }
}

func parseSecretNames(texts []string) (names []images.SecretName, _ error) {
	for _, text := range texts {
		switch parts := strings.Split(text, "/"); {
		case len(parts) > 2 || slices.Contains(parts, ""):
			return nil, fmt.Errorf("%q is neither NAME nor NAMESPACE/NAME", text)
		case len(parts) == 2:
			names = append(names, images.SecretName{Namespace: parts[0], Name: parts[1]})
		default:
			names = append(names, images.SecretName{Name: text})
		}
	}
	return names, nil
}
