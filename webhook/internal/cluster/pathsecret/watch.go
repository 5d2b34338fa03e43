package pathsecret

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Watch follows the Secret and the webhook configurations until ctx ends.
func (k *Keeper) Watch(ctx context.Context) {
	var watches sync.WaitGroup
	defer watches.Wait()
	watch := func(selection kube.Selection, handler kube.Handler) {
		handler.Synced = func() { k.change(func() { delete(k.unlisted, selection.Name) }) }
		watches.Go(func() { k.config.Client.Watch(ctx, selection, handler, k.config.Log) })
	}
	watch(kube.Selection{Resource: kube.Secrets, Namespace: k.config.Secret.Namespace, Name: k.config.Secret.Name}, kube.Handler{
		Upsert: func(_ *kube.Meta, object json.RawMessage) { k.change(func() { k.readSecret(object) }) },
		Delete: func(kube.Key) { k.change(func() { k.secret, k.isIntact = kube.Meta{}, false }) },
	})
	for _, selection := range k.config.Configurations {
		watch(selection, kube.Handler{
			Upsert: func(meta *kube.Meta, object json.RawMessage) {
				var found registration
				if k.config.IsOurs(meta) {
					found = readRegistration(object)
				}
				k.change(func() { k.registered[selection.Name] = found })
			},
			Delete: func(kube.Key) { k.change(func() { delete(k.registered, selection.Name) }) },
		})
	}
}

// readSecret keeps the last good key in place of one that cannot be used.
func (k *Keeper) readSecret(object []byte) {
	var found secret
	_ = json.Unmarshal(object, &found) // The API server has checked its shape.
	k.secret = found.Meta
	k.isIntact = len(found.Data.Key) >= keyBytes
	if k.isIntact && !bytes.Equal(found.Data.Key, k.newest) {
		k.newest, k.previous = found.Data.Key, k.newest
	}
}

// registration is how the webhooks of one configuration call Stile.
type registration struct {
	prefixes []string
	caBundle []byte
}

func readRegistration(object []byte) (found registration) {
	var configuration struct {
		Webhooks []struct {
			ClientConfig struct {
				URL      string
				Service  struct{ Path string }
				CABundle []byte
			}
		}
	}
	_ = json.Unmarshal(object, &configuration) // The API server has checked its shape.
	for _, webhook := range configuration.Webhooks {
		found.caBundle = webhook.ClientConfig.CABundle
		if prefix := prefixPattern.FindString(webhook.ClientConfig.URL + webhook.ClientConfig.Service.Path); prefix != "" {
			found.prefixes = append(found.prefixes, prefix)
		}
	}
	// One edited webhook among others must not open the paths.
	if found.prefixes == nil && len(configuration.Webhooks) > 0 {
		found.prefixes = []string{open}
	}
	return found
}

func (k *Keeper) registeredPrefixes() (prefixes []string) {
	for _, found := range k.registered {
		prefixes = append(prefixes, found.prefixes...)
	}
	slices.Sort(prefixes)
	return slices.Compact(prefixes)
}

// RegisteredCA returns what the API server trusts when it calls Stile, or nil.
func (k *Keeper) RegisteredCA() []byte {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, selection := range k.config.Configurations {
		if bundle := k.registered[selection.Name].caBundle; bundle != nil {
			return bundle
		}
	}
	return nil
}
