// Package work has what all background work shares.
package work

import (
	"context"
	"encoding/json"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/events"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/cluster/settings"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// evaluationTimeout bounds the look-ups and the rules for one object.
const evaluationTimeout = time.Minute

// Env is the cluster as a controller sees it. Use it only once the replica is ready.
type Env struct {
	// Client holds each write to the write rate.
	Client    *kube.Client
	Discovery *kube.Discovery
	Policies  *store.Store
	Settings  func() *settings.Settings
	// Granted is nil while it is not known.
	Granted func() *rbac.Granted
	// Host is a [LimitedHost].
	Host    engine.Host
	Limits  *Limits
	Events  *events.Recorder
	Dropped func(what string)
	// Metrics may be nil.
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// Stage is one of the methods of [engine.Set].
type Stage func(*engine.Set, context.Context, *engine.Request, engine.Options, *engine.Result)

// Evaluate runs the policies that options choose, within the limits. ctx must be from [Limits.Hold].
// If options has no host, it gets the cluster's. An error says that the results have found no room.
func (e *Env) Evaluate(ctx context.Context, stage Stage, request *engine.Request, options engine.Options) ([]engine.RuleResult, error) {
	if e.Metrics == nil {
		return e.Repeat(ctx, stage, request, options)
	}
	return e.Repeat(ctx, e.counted(stage), request, options)
}

func (e *Env) counted(stage Stage) Stage {
	return func(set *engine.Set, ctx context.Context, request *engine.Request, options engine.Options, result *engine.Result) {
		var stopwatch server.Stopwatch
		stopwatch.Attach(&options, result, e.Metrics.Tally.BackgroundWeight(&options))
		stage(set, ctx, request, options, result)
		e.Metrics.Tally.Evaluated(request, result, &stopwatch)
	}
}

// Repeat is [Env.Evaluate] for what admission has already counted.
func (e *Env) Repeat(ctx context.Context, stage Stage, request *engine.Request, options engine.Options) (rules []engine.RuleResult, err error) {
	a := accountOf(ctx)
	a.enter(ctx, a.limits.quick)
	defer a.leave()
	options.Limiter = a
	e.run(ctx, e.Policies.Current().All, stage, request, options, func(result *engine.Result) { rules, err = a.copyOut(ctx, result) })
	return rules, err
}

// Match is [engine.Set.Match]. It takes no turn, since a watch or a reply may be waiting for it.
func (e *Env) Match(ctx context.Context, set *engine.Set, request *engine.Request, options engine.Options) (rules []engine.RuleResult) {
	e.run(ctx, set, (*engine.Set).Match, request, options, func(result *engine.Result) { rules = result.Rules() })
	return rules
}

func (e *Env) run(ctx context.Context, set *engine.Set, stage Stage, request *engine.Request, options engine.Options, read func(*engine.Result)) {
	ctx, cancel := context.WithTimeout(ctx, evaluationTimeout)
	defer cancel()
	registry := e.Settings().Options
	options.DefaultRegistry, options.KeepRegistryEmpty = registry.DefaultRegistry, registry.KeepRegistryEmpty
	if options.Host == nil {
		options.Host = e.Host
	}
	result := results.Get().(*engine.Result)
	stage(set, ctx, request, options, result)
	read(result)
	result.Reset()
	results.Put(result)
}

var results = sync.Pool{New: func() any { return new(engine.Result) }}

// IsFiltered reports whether the ConfigMap's resourceFilters keep an object from every policy.
func (e *Env) IsFiltered(request *engine.Request) bool {
	return e.Settings().Exemptions.CoverObject(request)
}

// Listable drops the resources that Stile may not list.
func (e *Env) Listable(resources []kube.Served) []kube.Served {
	return slices.DeleteFunc(resources, func(s kube.Served) bool { return e.Granted().Forbids(s.Resource, "list") })
}

// Fetch reads an object. It gives nil if that is gone, is going, or has another uid than the one given, if any.
func (e *Env) Fetch(ctx context.Context, resource kube.Resource, key kube.Key, uid string) ([]byte, *kube.Meta, error) {
	var object kube.Object
	text, err := e.Client.Do(ctx, kube.Call{Path: resource.Path(key.Namespace, key.Name)})
	if err == nil {
		err = json.Unmarshal(text, &object)
	}
	isAnother := uid != "" && object.Meta.UID != uid
	if kube.IsAbsent(err) || (err == nil && (isAnother || object.Meta.DeletionTimestamp != "")) {
		return nil, nil, nil
	}
	return text, &object.Meta, err
}

// Served finds the resource of an apiVersion and a kind.
func (e *Env) Served(ctx context.Context, apiVersion, kind string) (*kube.Served, error) {
	found, err := e.Discovery.Find(ctx, apiVersion, kind)
	if err != nil {
		return nil, err
	}
	return &found[0], nil
}

// RequestFor presents a stored object as the request that could have made it so.
func RequestFor(served *kube.Served, operation engine.Operation, object []byte) (*engine.Request, error) {
	attributes := engine.Attributes{Operation: operation, Object: object, Resource: served.Name}
	if operation != engine.Create {
		attributes.OldObject = object
	}
	return engine.NewRequest(attributes)
}

// Outline is an object of which only the metadata is known.
func Outline(served *kube.Served, meta *kube.Meta) []byte {
	text, _ := json.Marshal(struct { // Strings always encode.
		APIVersion string     `json:"apiVersion"`
		Kind       string     `json:"kind"`
		Meta       *kube.Meta `json:"metadata"`
	}{served.APIVersion(), served.Kind, meta})
	return text
}

// What Stile makes has Kyverno's mark, so that either can take over from the other.
const (
	ManagedByLabel = "app.kubernetes.io/managed-by"
	ManagedBy      = "kyverno"
	// ManagedApart is the mark while a Kyverno serves the other group, and is to keep its hands off.
	ManagedApart = "stile"
)

// Recover is to be deferred around each piece of work, so that a fault in it cannot take the webhook down.
func (e *Env) Recover() {
	if cause := recover(); cause != nil {
		e.Dropped("panics")
		e.Log.Error("background work panicked", "panic", cause, "stack", string(debug.Stack()))
	}
}
