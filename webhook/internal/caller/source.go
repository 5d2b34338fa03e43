// Package caller decides whether a connection comes from an API server.
//
// By default it goes by the source address, which must be shown to be an API
// server's. It is not enough that no tenant's Pod has it: a Pod runs before its
// address is stored, and can have others that no selector finds.
package caller

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/stile-policy/stile/webhook/internal/kube"
	"github.com/stile-policy/stile/webhook/internal/server"
)

const (
	// A verdict is short-lived, since Pods' addresses are reused. A connection keeps the one that it got.
	servedFor, refusedFor = 10 * time.Second, 2 * time.Second
	inquiryTimeout        = 5 * time.Second
	// recheckTimeout is how long a source that was served waits for a new verdict, before it goes by the last.
	recheckTimeout = 250 * time.Millisecond
	// maxSources bounds each table of addresses. A large cluster has a tunnel agent on every node.
	maxSources = 10_000
)

// Config is what [Sources] needs.
type Config struct {
	Client    *kube.Client
	Allowed   Allowed
	Challenge *Challenge
	// CanChallenge is false while the configurations are those of a release that had no challenge.
	CanChallenge func() bool
}

// Sources judges callers by their address. It is safe for concurrent use.
type Sources struct {
	config Config
	// apiServer is the address at which Stile calls the API server, if that is no name.
	apiServer netip.Addr
	inquiries singleflight.Group

	mu       sync.Mutex
	verdicts map[netip.Addr]verdict
}

type verdict struct {
	refusal *server.Stranger // nil if the source is served
	expires time.Time
}

// NewSources makes no call.
func NewSources(config Config) *Sources {
	apiServer, _ := netip.ParseAddr(config.Client.Host()) // The zero address is no caller's.
	return &Sources{config: config, apiServer: apiServer, verdicts: map[netip.Addr]verdict{}}
}

// Check returns nil for an API server, a [*server.Stranger] for anyone else, and any other error if it cannot tell.
func (s *Sources) Check(ctx context.Context, caller server.Caller) error {
	address := caller.Address
	if address == s.apiServer || s.config.Allowed.hasAddress(address) {
		return nil
	}
	s.mu.Lock()
	last, isKnown := s.verdicts[address]
	s.mu.Unlock()
	if isKnown && time.Now().Before(last.expires) {
		return last.err()
	}

	// Without an API server to ask, a replica goes on deciding for the callers that it knows.
	wasServed := isKnown && last.refusal == nil
	if wasServed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, recheckTimeout)
		defer cancel()
	}
	found, err := s.await(ctx, address)
	switch {
	case err == nil:
		return found.err()
	case wasServed:
		return nil
	}
	return err
}

func (v verdict) err() error {
	if v.refusal == nil {
		return nil
	}
	return v.refusal
}

// await shares one inquiry among a burst of connections. The inquiry outlives a caller that gives up.
func (s *Sources) await(ctx context.Context, address netip.Addr) (verdict, error) {
	answer := s.inquiries.DoChan(address.String(), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), inquiryTimeout)
		defer cancel()
		refusal, err := s.inquire(ctx, address)
		if err != nil {
			return verdict{}, err
		}
		return s.remember(address, refusal), nil
	})
	select {
	case result := <-answer:
		return result.Val.(verdict), result.Err
	case <-ctx.Done():
		return verdict{}, ctx.Err()
	}
}

// inquire returns nil if the address is an API server's, or that of something that calls for one.
func (s *Sources) inquire(ctx context.Context, address netip.Addr) (*server.Stranger, error) {
	isListed, err := s.isEndpointOf(ctx, kube.Key{Namespace: "default", Name: "kubernetes"}, address)
	if isListed || err != nil {
		return nil, err
	}
	anyPod, tenant, err := s.podsAt(ctx, address)
	if err != nil || (anyPod && tenant == nil) {
		return nil, err
	}

	// What is left is a NAT, a tunnel outside kube-system, or a stranger.
	var isProven bool
	switch {
	case !s.config.CanChallenge():
		isProven = tenant == nil
	case tenant == nil && s.config.Challenge.HasProven(address):
		isProven = true // An old proof does not hold against a Pod that may have got the address since.
	default:
		isProven, err = s.config.Challenge.Prove(ctx, address)
	}
	if isProven || err != nil {
		return nil, err
	}
	if tenant != nil {
		return &server.Stranger{
			Check:  server.ByAddress,
			Reason: fmt.Sprintf("the address is that of the Pod %s", tenant.Meta.Key()),
			Remedy: fmt.Sprintf("if it calls for an API server, add --allow-caller namespace/%s", tenant.Meta.Namespace),
		}, nil
	}
	return &server.Stranger{
		Check:  server.ByAddress,
		Reason: "no call of an API server was seen to come from the address",
		Remedy: fmt.Sprintf("if it is an API server's, add --allow-caller %s", address),
	}, nil
}

func (s *Sources) remember(address netip.Addr, refusal *server.Stranger) verdict {
	found := verdict{refusal, time.Now().Add(servedFor)}
	if refusal != nil {
		found.expires = time.Now().Add(refusedFor)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.verdicts) >= maxSources {
		s.forgetSome()
	}
	s.verdicts[address] = found
	return found
}

// forgetSome makes room. Refusals go first, so that strangers cannot push out the API servers.
func (s *Sources) forgetSome() {
	for address, v := range s.verdicts {
		if v.refusal != nil {
			delete(s.verdicts, address)
		}
	}
	if len(s.verdicts) >= maxSources {
		clear(s.verdicts)
	}
}
