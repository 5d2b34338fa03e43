// Package store keeps a cluster's policies, compiled. It keeps none of their source.
package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Source is a kind of policy, and its resource.
type Source struct {
	Kind     string
	Resource kube.Resource
}

// The kinds that the store watches.
var (
	ClusterPolicies = Source{"ClusterPolicy", kube.Resource{Group: "kyverno.io", Version: "v1", Name: "clusterpolicies"}}
	Policies        = Source{"Policy", kube.Resource{Group: "kyverno.io", Version: "v1", Name: "policies"}}
	Exceptions      = Source{"PolicyException", kube.Resource{Group: "kyverno.io", Version: "v2", Name: "policyexceptions"}}
	CELExceptions   = Source{"PolicyException", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "policyexceptions"}}

	otherPolicies = []*Source{
		{"ClusterCleanupPolicy", kube.Resource{Group: "kyverno.io", Version: "v2", Name: "clustercleanuppolicies"}},
		{"CleanupPolicy", kube.Resource{Group: "kyverno.io", Version: "v2", Name: "cleanuppolicies"}},
		{"GeneratingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "generatingpolicies"}},
		{"NamespacedGeneratingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "namespacedgeneratingpolicies"}},
		{"DeletingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "deletingpolicies"}},
		{"NamespacedDeletingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "namespaceddeletingpolicies"}},
		{"ValidatingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "validatingpolicies"}},
		{"NamespacedValidatingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "namespacedvalidatingpolicies"}},
		{"MutatingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "mutatingpolicies"}},
		{"NamespacedMutatingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "namespacedmutatingpolicies"}},
		// These cannot run. They are watched so that a stored one follows its failure policy.
		{"ImageValidatingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "imagevalidatingpolicies"}},
		{"NamespacedImageValidatingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "namespacedimagevalidatingpolicies"}},
	}
)

// CELGroup is the API group of Kyverno's kinds that are written in CEL.
const CELGroup = "policies.kyverno.io"

// IsException reports whether the source's objects are exceptions, which have no status.
func (s *Source) IsException() bool { return s.Kind == "PolicyException" }

// otherVersions are those that other releases of Kyverno's CRDs serve.
func (s *Source) otherVersions() []string {
	if s.Resource.Group == CELGroup {
		return []string{"v1", "v1alpha1"}
	}
	return []string{"v2beta1", "v2alpha1"}
}

func (s *Source) id(key kube.Key) engine.PolicyID {
	return engine.PolicyID{Group: s.Resource.Group, Kind: s.Kind, Namespace: key.Namespace, Name: key.Name}
}

// Record is what is known of one stored policy.
type Record struct {
	Source *Source
	Key    kube.Key
	// Version is the one in which it was read.
	Version    string
	UID        string
	Generation int64
	// SeenAt is the resourceVersion at which this replica compiled it. A replica whose watch has come that far has it too.
	SeenAt uint64
	// Requirement is nil if nothing of the policy can run.
	Requirement *Requirement
	// Problem is set if the policy does not run in full.
	Problem *policycheck.Problem
	// Ready is the condition as the cluster has it.
	Ready Condition
	// Permitted is the message of the condition RBACPermissionsGranted, which the CEL kinds have.
	Permitted string
	// Policy is nil if nothing of it can run.
	Policy *engine.Policy
	// Created is when it came, and Changed when its spec was last written.
	Created, Changed kube.Stamp
	// LastRun is when a cleanup last ran, in Unix seconds.
	LastRun int64
	// Unreported is set by the label that keeps a policy out of reports.
	Unreported bool

	digest [sha256.Size]byte
}

// ReplicaBehind is the reason of a policy that some replica does not have.
const ReplicaBehind = "ReplicaBehind"

// hasArrived reports whether the status shows that this generation is registered, and that every replica has it.
func (r *Record) hasArrived() bool {
	return r.Ready.ObservedGeneration == r.Generation && r.Ready.Reason != ReplicaBehind
}

// Path is where the API server has the policy.
func (r *Record) Path() string {
	resource := r.Source.Resource
	resource.Version = r.Version
	return resource.Path(r.Key.Namespace, r.Key.Name)
}

// Reference names the policy in an Event.
func (r *Record) Reference() kube.Reference {
	return kube.Reference{APIVersion: r.Source.Resource.Group + "/" + r.Version, Kind: r.Source.Kind, Namespace: r.Key.Namespace, Name: r.Key.Name, UID: r.UID}
}

// Condition is a policy's Ready condition.
type Condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Reason             string `json:"reason"`
	Message            string `json:"message"`
	ObservedGeneration int64  `json:"observedGeneration"`
}

// Config is what a [Store] needs.
type Config struct {
	Client *kube.Client
	// ExceptionNamespaces may hold exceptions.
	ExceptionNamespaces policycheck.Namespaces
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

	mu           sync.Mutex
	all          *engine.Set
	moves        moves
	seenMoves    seenMoves
	views        map[view]*engine.Set // made from all and moves
	records      map[engine.PolicyID]*Record
	requirements requirements
	unsynced     map[*Source]bool
	stale        map[*Source]bool
}

// New returns a store that is empty until it runs.
func New(config Config) *Store {
	s := &Store{
		config: config, all: engine.NewSet(), moves: moves{}, views: map[view]*engine.Set{}, records: map[engine.PolicyID]*Record{}, requirements: requirements{},
		unsynced: map[*Source]bool{&ClusterPolicies: true, &Policies: true}, stale: map[*Source]bool{},
	}
	for _, source := range otherPolicies {
		s.unsynced[source] = true
	}
	if len(config.ExceptionNamespaces) > 0 {
		s.unsynced[&Exceptions], s.unsynced[&CELExceptions] = true, true
	}
	return s
}

// Run follows the cluster until ctx ends.
func (s *Store) Run(ctx context.Context) {
	var watches sync.WaitGroup
	for _, source := range slices.Collect(maps.Keys(s.unsynced)) {
		watches.Go(func() {
			s.config.Client.Watch(ctx, kube.Selection{Resource: source.Resource, OtherVersions: source.otherVersions()}, kube.Handler{
				Upsert: func(meta *kube.Meta, object json.RawMessage) { s.upsert(source, meta, object) },
				Delete: func(key kube.Key) { s.replace(source.id(key), nil, nil) },
				Synced: func() { s.synced(source) },
				Failed: func(err error) { s.failed(ctx, source, err) },
			}, s.config.Log)
		})
	}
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

// Counts returns how many policies run in full, and how many do not.
func (s *Store) Counts() (whole, troubled int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, record := range s.records {
		if record.Problem != nil {
			troubled++
		}
	}
	return len(s.records) - troubled, troubled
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
		s.config.RequirementsChanged()
	}
}

func (s *Store) publish() {
	clear(s.views)
	if len(s.unsynced) > 0 {
		return
	}
	sets := &Sets{All: s.all}
	if len(s.moves) > 0 {
		sets.OnRoute = s.onRoute
	}
	s.published.Store(sets)
}
