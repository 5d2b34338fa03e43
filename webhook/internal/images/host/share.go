package host

import (
	"context"
	"errors"
	"sync"

	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/base/flight"
)

// bounds are on the calls under way. A tenant chooses its registries, so neither one tenant nor one registry may take them all.
type bounds struct {
	inAll, perRegistry, perTenant, perTenantAndRegistry int
}

var (
	callsOfRequests = bounds{inAll: 96, perRegistry: 32, perTenant: 32, perTenantAndRegistry: 16}
	callsOfScans    = bounds{inAll: 16, perRegistry: 8, perTenant: 8, perTenantAndRegistry: 4}
)

// maxPending bounds the calls that wait or are under way. One tenant can have half.
const maxPending = 2048

var errQueueFull = errors.New("too many other questions about images are waiting")

// share is what one sort of work may take.
type share struct {
	flights                      flight.Group[key, answer]
	tenantsAtRegistries, tenants *fair.Lanes
	registries                   *fair.Limiter

	mu      sync.Mutex
	pending fair.Shares
}

func newShare(most bounds) *share {
	return &share{
		flights: flight.Group[key, answer]{Finishes: true}, pending: fair.Shares{Limit: maxPending},
		tenantsAtRegistries: fair.NewLanes(most.perTenantAndRegistry), tenants: fair.NewLanes(most.perTenant),
		registries: fair.NewLimiter(most.inAll, most.perRegistry),
	}
}

// run takes the narrowest place first, so that a call that waits holds none that others could use.
func (s *share) run(ctx context.Context, registry string, call func(context.Context)) error {
	tenant := fair.TenantOf(ctx)
	if !s.admit(tenant) {
		return errQueueFull
	}
	defer s.release(tenant)
	return s.tenantsAtRegistries.Run(ctx, tenant+"/"+registry, func() error {
		return s.tenants.Run(ctx, tenant, func() error {
			return s.registries.Run(ctx, registry, func() error {
				// The time in the queue does not count, or under load every call would be cut short.
				ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flight.Timeout)
				defer cancel()
				call(ctx)
				return nil
			})
		})
	})
}

func (s *share) admit(tenant string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	fits := s.pending.Fits(tenant, 1)
	if fits {
		s.pending.Add(tenant, 1)
	}
	return fits
}

func (s *share) release(tenant string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending.Add(tenant, -1)
}
