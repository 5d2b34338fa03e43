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

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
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
	// basis is set if a challenge proved the address, and tells which Pod had it then, if any.
	basis string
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
	if isKnown && last.refusal == nil {
		briefly, cancel := context.WithTimeout(ctx, recheckTimeout)
		defer cancel()
		found, err := s.await(briefly, address)
		if err == nil {
			return found.err()
		}
		if s.isStillServed(address) {
			return nil
		}
	}
	found, err := s.await(ctx, address)
	if err != nil {
		return err
	}
	return found.err()
}

func (s *Sources) isStillServed(address netip.Addr) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, isKnown := s.verdicts[address]
	return isKnown && last.refusal == nil
}

// forgetUnless drops a verdict that had another basis, because the address may have changed hands since.
func (s *Sources) forgetUnless(address netip.Addr, basis string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.verdicts[address].basis != basis {
		delete(s.verdicts, address)
	}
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
		found, err := s.inquire(ctx, address)
		if err != nil {
			return verdict{}, err
		}
		return s.remember(address, found), nil
	})
	select {
	case result := <-answer:
		return result.Val.(verdict), result.Err
	case <-ctx.Done():
		return verdict{}, ctx.Err()
	}
}

// inquire gives no refusal if the address is an API server's, or that of something that calls for one.
func (s *Sources) inquire(ctx context.Context, address netip.Addr) (verdict, error) {
	isListed, err := s.isEndpointOf(ctx, kube.Key{Namespace: "default", Name: "kubernetes"}, address)
	if isListed || err != nil {
		return verdict{}, err
	}
	anyPod, tenant, err := s.podsAt(ctx, address)
	if err != nil || (anyPod && tenant == nil) {
		return verdict{}, err
	}

	// What is left is a NAT, a tunnel outside kube-system, or a stranger.
	basis := "a challenge"
	if tenant != nil {
		basis += " to the Pod " + tenant.Meta.UID
	}
	var isProven bool
	switch {
	case !s.config.CanChallenge():
		isProven, basis = tenant == nil, ""
	case tenant == nil && s.config.Challenge.HasProven(address):
		isProven = true // An old proof does not hold against a Pod that may have got the address since.
	default:
		s.forgetUnless(address, basis)
		isProven, err = s.config.Challenge.Prove(ctx, address)
	}
	if isProven || err != nil {
		return verdict{basis: basis}, err
	}
	return verdict{refusal: strangerAt(address, tenant)}, nil
}

func strangerAt(address netip.Addr, tenant *pod) *server.Stranger {
	if tenant != nil {
		return &server.Stranger{
			Check:  server.ByAddress,
			Reason: fmt.Sprintf("the address is that of the Pod %s", tenant.Meta.Key()),
			Remedy: fmt.Sprintf("if it calls for an API server, add --allow-caller namespace/%s", tenant.Meta.Namespace),
		}
	}
	return &server.Stranger{
		Check:  server.ByAddress,
		Reason: "no call of an API server was seen to come from the address",
		Remedy: fmt.Sprintf("if it is an API server's, add --allow-caller %s", address),
	}
}

func (s *Sources) remember(address netip.Addr, found verdict) verdict {
	found.expires = time.Now().Add(servedFor)
	if found.refusal != nil {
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
