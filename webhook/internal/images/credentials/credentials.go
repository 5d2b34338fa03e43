// Package credentials finds the ways into a registry: in pull Secrets, and from the clouds' helpers.
package credentials

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/stile-policy/stile/webhook/internal/images/memo"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

const (
	maxProviderTime = 5 * time.Second
	// maxEntriesTried keeps a Secret of many matching entries from causing as many logins.
	maxEntriesTried = 16
)

// Source keeps what providers gave. It is ready for use when zero.
type Source struct {
	given memo.SlowCache[providerKey, authn.AuthConfig]
}

type providerKey struct{ provider, resource string }

// Keychain offers the matching entries of the Docker configs, and then the credentials of the named providers.
// A provider is not asked until all before it have been denied.
func (s *Source) Keychain(configs []json.RawMessage, providerNames []string) registry.Keychain {
	entries, malformed := parseConfigs(configs)
	return func(ctx context.Context, repository name.Repository) iter.Seq2[authn.AuthConfig, error] {
		return func(yield func(authn.AuthConfig, error) bool) {
			offer := func(credential authn.AuthConfig, err error) bool {
				return credential == authn.AuthConfig{} && err == nil || yield(credential, err)
			}
			for _, e := range matching(entries, repository) {
				if !offer(e.decode()) {
					return
				}
			}
			for _, providerName := range providerNames {
				if !offer(s.ask(ctx, providerName, repository)) {
					return
				}
			}
			offer(authn.AuthConfig{}, malformed)
		}
	}
}

func matching(entries []entry, repository name.Repository) (found []entry) {
	for _, e := range entries {
		if len(found) < maxEntriesTried && e.matches(repository) {
			found = append(found, e)
		}
	}
	return found
}

// ask drops a provider's own error, which may name the host's identity or quote a token.
func (s *Source) ask(ctx context.Context, providerName string, repository name.Repository) (authn.AuthConfig, error) {
	p, isKnown := providers[providerName]
	if !isKnown {
		return authn.AuthConfig{}, fmt.Errorf("there is no credential provider %q", providerName)
	}
	if !p.serves(repository.RegistryStr()) {
		return authn.AuthConfig{}, nil
	}
	var resource authn.Resource = repository.Registry
	if p.isPerRepository {
		resource = repository
	}
	credential, err := s.given.Get(ctx, providerKey{providerName, resource.String()}, maxProviderTime, p.life,
		func(ctx context.Context) (authn.AuthConfig, error) { return p.get(ctx, resource) })
	switch {
	case err == nil:
		return credential, nil
	case errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil:
		return credential, registry.Outage(fmt.Errorf("the provider %s did not answer in time", providerName))
	}
	return credential, fmt.Errorf("the provider %s has no credential", providerName)
}
