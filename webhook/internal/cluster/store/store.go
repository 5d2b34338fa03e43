// Package store keeps a cluster's policies, compiled. It keeps none of their source.
package store

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/cluster/share"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// Config is what a [Store] needs.
type Config struct {
	Client *kube.Client
	// Groups are those whose policies and exceptions are watched.
	Groups policygroup.Choice
	// ExceptionNamespaces may hold exceptions.
	ExceptionNamespaces policycheck.Namespaces
	// Shares bound the memory of namespaced policies. The zero value means the defaults.
	Shares share.Limits
	// NoStatuses is set if nothing writes the policies' statuses.
	NoStatuses bool
	// RequirementsChanged is called when [Store.Requirements] would give something else,
	// and RecordChanged when a policy's status may be out of date. Neither may block.
	RequirementsChanged func()
	RecordChanged       func(engine.PolicyID)
	// Replaced hears of each new version, once [Store.Current] has it. Either policy may be nil. It may not block.
	Replaced func(id engine.PolicyID, old, next *engine.Policy)
	Log      *slog.Logger
}

// Store is safe for concurrent use, and its readers take no lock.
type Store struct {
	config    Config
	published atomic.Pointer[Sets]

	// balanceMu is taken before tenantsMu, and that before mu.
	balanceMu, tenantsMu sync.Mutex
	unbalanced           loop.Signal
	// expiries has a timer for each exception with a time to live. tenantsMu guards it.
	expiries map[engine.PolicyID]*time.Timer

	mu           sync.Mutex
	all          *engine.Set
	moves        moves
	seenMoves    seenMoves
	setsByRoute  map[route]*engine.Set // made from all and moves
	records      map[engine.PolicyID]*Record
	requirements requirements
	unsynced     map[*Source]bool
	stale        map[*Source]bool
	ledger       *share.Ledger
}

// New returns a store that is empty until it runs.
func New(config Config) *Store {
	config.Shares = cmp.Or(config.Shares, share.Defaults)
	s := &Store{
		config: config, all: engine.NewSet(), moves: moves{}, setsByRoute: map[route]*engine.Set{}, records: map[engine.PolicyID]*Record{}, requirements: requirements{},
		unsynced: map[*Source]bool{&ClusterPolicies: true, &Policies: true}, stale: map[*Source]bool{},
		ledger: share.NewLedger(config.Shares), unbalanced: loop.NewSignal(), expiries: map[engine.PolicyID]*time.Timer{},
	}
	for _, source := range otherPolicies {
		s.unsynced[source] = true
	}
	if len(config.ExceptionNamespaces) > 0 {
		s.unsynced[&Exceptions], s.unsynced[&CELExceptions] = true, true
	}
	maps.DeleteFunc(s.unsynced, func(source *Source, _ bool) bool { return !config.Groups.Has(source.Resource.Group) })
	return s
}

// Groups says whose policies the store has. It knows nothing of the others, not even that they are gone.
func (s *Store) Groups() policygroup.Choice { return s.config.Groups }

// Run follows the cluster until ctx ends.
func (s *Store) Run(ctx context.Context) {
	var watches sync.WaitGroup
	for _, source := range slices.Collect(maps.Keys(s.unsynced)) {
		watches.Go(func() {
			s.config.Client.Watch(ctx, kube.Selection{Resource: source.Resource, OtherVersions: source.otherVersions()}, kube.Handler{
				Upsert: func(meta *kube.Meta, object json.RawMessage) { s.upsert(source, meta, object) },
				Delete: func(key kube.Key) { s.remove(source.id(key)) },
				Synced: func() {
					_ = s.rebalance(ctx) // keepBalanced tries again, and logs.
					s.synced(source)
				},
				Failed: func(err error) { s.failed(ctx, source, err) },
			}, s.config.Log)
		})
	}
	watches.Go(func() { s.keepBalanced(ctx) })
	watches.Wait()
}

// Current returns the policies, or nil until all of them are loaded.
func (s *Store) Current() *Sets { return s.published.Load() }

// Requirements returns what the policies ask of the cluster, each distinct requirement once.
func (s *Store) Requirements() []*Requirement {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requirements.list()
}

// Record returns a copy of a policy's record.
func (s *Store) Record(id engine.PolicyID) (record Record, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.records[id]; found != nil {
		return *found, true
	}
	return Record{}, false
}

// IDs lists the stored policies, the ones that do not compile included.
func (s *Store) IDs() []engine.PolicyID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.records))
}

// Broken counts the policies that do not run in full.
func (s *Store) Broken() (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, record := range s.records {
		if record.Problem != nil {
			count++
		}
	}
	return count
}

// Wrote notes a status write, so that it is not made again before the watch shows it.
func (s *Store) Wrote(id engine.PolicyID, uid string, ready Condition, permitted string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if record := s.records[id]; record != nil && record.UID == uid {
		record.Ready, record.Permitted = ready, permitted
	}
}

// StaleKinds counts the kinds whose watch is failing. Their last known policies stay in force.
func (s *Store) StaleKinds() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.stale)
}

func (s *Store) failed(ctx context.Context, source *Source, err error) {
	// The API server checks rights first, so it also forbids a kind that it does not have.
	if kube.IsUnauthorized(err) && s.isUninstalled(ctx, source) {
		s.synced(source)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !kube.IsNotFound(err) { // A kind that is not installed has no policies to miss.
		s.stale[source] = true
	}
}

// isUninstalled is false while the store has policies of the kind, which only a list may remove.
func (s *Store) isUninstalled(ctx context.Context, source *Source) bool {
	isOfSource := func(id engine.PolicyID) bool { return id.Group == source.Resource.Group && id.Kind == source.Kind }
	if slices.ContainsFunc(s.IDs(), isOfSource) {
		return false
	}
	definition := kube.CustomResources.Path("", source.Resource.Name+"."+source.Resource.Group)
	return kube.IsNotFound(s.config.Client.Get(ctx, definition, new(kube.Object)))
}

func (s *Store) synced(source *Source) {
	s.mu.Lock()
	wasLast := s.unsynced[source] && len(s.unsynced) == 1
	delete(s.unsynced, source)
	delete(s.stale, source)
	s.publish()
	count := len(s.records)
	s.mu.Unlock()
	if wasLast {
		s.config.Log.Info("the policies are loaded", "policies", count)
		s.unbalanced.Raise()
		s.config.RequirementsChanged()
	}
}

// publish hands requests the present set, once every kind has been listed.
func (s *Store) publish() {
	clear(s.setsByRoute)
	if len(s.unsynced) > 0 {
		return
	}
	sets := &Sets{All: s.all}
	if len(s.moves) > 0 {
		sets.OnRoute = s.onRoute
	}
	s.published.Store(sets)
}
