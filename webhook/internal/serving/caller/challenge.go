package caller

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

const (
	// With three API servers, 24 tries miss one of them once in 17,000 rounds, and the caller's next try starts another round.
	triesPerRound, triesAtOnce = 24, 4
	// roundPause bounds the load that strangers who know the path can put on the API server.
	roundPause = 2 * time.Second
	provenFor  = 24 * time.Hour
)

// Challenge finds out from which addresses the API servers' calls arrive, whatever lies between.
//
// It asks an API server for a dry run of a Lease with a random name, which one of
// Stile's webhooks intercepts. Only an API server can bring that name back, so the
// address that it comes from is proven.
type Challenge struct {
	client    *kube.Client
	namespace string
	labels    map[string]string
	rounds    singleflight.Group
	pace      *rate.Limiter

	mu sync.Mutex
	// pending has the names that are out, and for each whether it has come back.
	pending map[string]bool
	proven  map[netip.Addr]time.Time
}

// NewChallenge makes no call. The webhook selects the Leases of namespace that have labels.
func NewChallenge(client *kube.Client, namespace string, labels map[string]string) *Challenge {
	return &Challenge{
		client: client.OnNewConnections().WithRate(100, triesPerRound), namespace: namespace, labels: labels,
		pace: rate.NewLimiter(rate.Every(roundPause), 4), pending: map[string]bool{}, proven: map[netip.Addr]time.Time{},
	}
}

// HasProven reports whether a challenge has lately come back from the address.
func (c *Challenge) HasProven(address netip.Addr) bool {
	return c.provenSince(address, time.Now().Add(-provenFor))
}

func (c *Challenge) provenSince(address netip.Addr, since time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.proven[address].After(since)
}

// Prove sends challenges until one comes back from the address, or a whole round has not.
// It gives an error if none comes back at all, since that says nothing of the address.
func (c *Challenge) Prove(ctx context.Context, address netip.Addr) (bool, error) {
	asked := time.Now()
	isProven := func() bool { return c.provenSince(address, asked) }
	for {
		// A round that is under way is another caller's: it may be nearly over, or stop early for that one.
		wholeSince, err, _ := c.rounds.Do("", func() (any, error) { return c.round(ctx, isProven) })
		if isProven() {
			return true, nil
		}
		if err != nil || !wholeSince.(time.Time).Before(asked) {
			return false, err
		}
	}
}

// round returns when its tries began, or the zero time if it did not make them all.
func (c *Challenge) round(ctx context.Context, isEnough func() bool) (wholeSince time.Time, err error) {
	if err := c.pace.Wait(ctx); err != nil {
		return time.Time{}, err
	}
	began := time.Now()
	for range triesPerRound / triesAtOnce {
		if err := c.trySome(ctx); err != nil {
			return time.Time{}, err
		}
		if isEnough() {
			return time.Time{}, nil
		}
	}
	return began, nil
}

// trySome fails only if every try does.
func (c *Challenge) trySome(ctx context.Context) error {
	failures := make([]error, triesAtOnce)
	var tries sync.WaitGroup
	for i := range failures {
		tries.Go(func() { failures[i] = c.try(ctx) })
	}
	tries.Wait()
	for _, err := range failures {
		if err == nil {
			return nil
		}
	}
	return fmt.Errorf("the API server did not answer a challenge: %w", failures[0])
}

func (c *Challenge) try(ctx context.Context) error {
	name := "challenge-" + strings.ToLower(rand.Text())
	c.mu.Lock()
	c.pending[name] = false
	c.mu.Unlock()

	lease := kube.Object{Meta: kube.Meta{Name: name, Labels: c.labels}}
	err := c.client.Send(ctx, http.MethodPost, kube.Leases.Path(c.namespace, "")+"?dryRun=All", lease, nil)

	c.mu.Lock()
	defer c.mu.Unlock()
	cameBack := c.pending[name]
	delete(c.pending, name)
	if cameBack {
		return nil
	}
	return cmp.Or(err, errors.New("its webhook did not call this replica"))
}

// ServeHTTP answers the review of a challenge.
func (c *Challenge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// On a new connection, the next try can reach another replica, by another tunnel.
	w.Header().Set("Connection", "close")
	var review struct {
		Request struct{ UID, Name string }
	}
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, "malformed AdmissionReview", http.StatusBadRequest)
		return
	}
	if !c.cameBack(review.Request.Name, server.AddressOf(r)) {
		w.Header().Set("Retry-After", "0") // The API server tries again, up to ten times.
		http.Error(w, "this challenge is another replica's", http.StatusTooManyRequests)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{ // It fails only if nobody is left to tell.
		"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
		"response": map[string]any{"uid": review.Request.UID, "allowed": true},
	})
}

// cameBack takes each name once, so that it proves one address.
func (c *Challenge) cameBack(name string, from netip.Addr) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if isBack, isOut := c.pending[name]; !isOut || isBack {
		return false
	}
	c.pending[name] = true
	if len(c.proven) >= maxSources {
		clear(c.proven)
	}
	c.proven[from] = time.Now()
	return true
}
