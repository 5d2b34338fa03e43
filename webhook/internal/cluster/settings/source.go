package settings

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync/atomic"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Source follows the ConfigMap. Without one, every key has its default.
type Source struct {
	Client    *kube.Client
	ConfigMap kube.Key
	// Changed is called after each change, and must not block.
	Changed func()
	Log     *slog.Logger

	current atomic.Pointer[Settings]
	used    map[string]string
}

// Current returns the settings, or nil until it is known whether there is a ConfigMap.
func (s *Source) Current() *Settings { return s.current.Load() }

// Run follows the ConfigMap until ctx ends.
func (s *Source) Run(ctx context.Context) {
	s.used = defaults
	s.Client.Watch(ctx, kube.Selection{Resource: kube.ConfigMaps, Namespace: s.ConfigMap.Namespace, Name: s.ConfigMap.Name}, kube.Handler{
		Upsert: func(_ *kube.Meta, object json.RawMessage) {
			var configMap struct{ Data map[string]string }
			_ = json.Unmarshal(object, &configMap) // The API server has checked its shape.
			s.set(configMap.Data)
		},
		Delete: func(kube.Key) { s.set(nil) },
		Synced: func() {
			if s.Current() == nil {
				s.set(nil)
			}
		},
	}, s.Log)
}

func (s *Source) set(data map[string]string) {
	settings, used, problems := parse(data, s.used)
	for _, problem := range problems {
		s.Log.Warn("a key of the ConfigMap is not applied", "configMap", s.ConfigMap.String(), "key", problem.Key, "error", problem.Err)
	}
	s.used = used
	s.current.Store(settings)
	s.Log.Info("the settings are loaded", "configMap", s.ConfigMap.String(), "keys", len(data))
	s.Changed()
}
