// Package replica puts together what a replica needs to serve a cluster's
// policies: the watches that every replica runs, and the writers that only the
// leader does.
package replica

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/manager"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/lookup"
	"github.com/stile-policy/stile/webhook/internal/cluster/pathsecret"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/cluster/policystatus"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration"
	"github.com/stile-policy/stile/webhook/internal/cluster/replica/usageserver"
	"github.com/stile-policy/stile/webhook/internal/cluster/rollcall"
	"github.com/stile-policy/stile/webhook/internal/cluster/settings"
	"github.com/stile-policy/stile/webhook/internal/cluster/share"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/images/host"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
	"github.com/stile-policy/stile/webhook/internal/serving/caller"
	"github.com/stile-policy/stile/webhook/internal/serving/certs"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// Role is the part of the work that a replica takes.
type Role string

// The roles.
const (
	RoleAll        Role = "all"
	RoleWebhook    Role = "webhook"
	RoleBackground Role = "background"
)

// Config is what a [Replica] needs.
type Config struct {
	Client *kube.Client
	Target registration.Target
	// Identity tells this replica from the others that run at the same time.
	Identity  string
	ConfigMap string
	// Files, if set, is the certificate. Otherwise it is kept in Secret.
	Files              *certs.Files
	Secret             string
	CertificateOverlap time.Duration

	Groups              policygroup.Choice
	ExceptionNamespaces policycheck.Namespaces
	Shares              share.Limits
	AllowedCallers      caller.Allowed
	ServiceTokenFile    string
	Images              *host.Host
	OwnerClusterRole    string
	Shadow              bool
	FailsOpen           bool
	Role                Role
	Background          manager.Options
	Metrics             *metrics.Metrics
	Log                 *slog.Logger
}

// Replica is one server's view of the cluster.
type Replica struct {
	config     Config
	discovery  *kube.Discovery
	host       *lookup.Host
	settings   *settings.Source
	policies   *store.Store
	managed    *certs.Managed // nil with files
	registrar  *registration.Registrar
	statuses   *policystatus.Writer
	admitter   policycheck.Admitter
	background *manager.Manager
	isOwnWrite func(ctx context.Context, fieldManager, username string) bool

	paths     *pathsecret.Keeper
	prefix    *prefixChoice
	challenge *caller.Challenge
	sources   *caller.Sources
	roll      *rollcall.Roll
	usage     *usageserver.Server

	needsChanged loop.Signal
	ready        chan struct{}
	readyAt      time.Time
	leads        atomic.Bool
}

// New makes no call. Each kind of work has its own rate, so that none can starve another.
func New(ctx context.Context, config Config) *Replica {
	config.Client.OnCall = config.Metrics.CalledAPIServer
	config.Client.Redact = pathsecret.Redact // A refusal quotes the URL of a webhook that failed.
	client, log := config.Client, config.Log
	r := &Replica{config: config, discovery: kube.NewDiscovery(client), needsChanged: loop.NewSignal(), ready: make(chan struct{})}
	client.OnRequest = func(call *http.Request) { config.Metrics.Queried(call.Method, call.URL, r.discovery.Current()) }
	changed := func() {
		r.registrar.Changed()
		r.needsChanged.Raise()
	}
	positions := new(kube.Tracker)
	tracked := client.Tracking(positions)
	r.addCallers(positions, changed)
	r.host = lookup.New(ctx, lookup.Config{
		Client: client.WithRate(500, 500), Discovery: r.discovery, ServiceTokenFile: config.ServiceTokenFile, Dropped: config.Metrics.Dropped, Log: log,
		Images: config.Images,
	})
	identity := new(kube.Identity)
	r.isOwnWrite = func(ctx context.Context, fieldManager, username string) bool {
		isOwn, _ := identity.Wrote(ctx, client, fieldManager, username) // In doubt, every policy runs.
		return isOwn
	}
	r.statuses = policystatus.New(client.WithRate(400, 400), func() *rbac.Check { return r.background.Rights() }, r.roll, log)
	r.settings = &settings.Source{Client: tracked, ConfigMap: kube.Key{Namespace: config.Target.Namespace, Name: config.ConfigMap}, Changed: changed, Log: log}
	r.policies = store.New(store.Config{
		Client: tracked, Groups: config.Groups, ExceptionNamespaces: config.ExceptionNamespaces, Shares: config.Shares, NoStatuses: config.Shadow,
		RequirementsChanged: changed, RecordChanged: r.statuses.Changed, Log: log,
		Replaced: func(id engine.PolicyID, old, next *engine.Policy) {
			config.Metrics.Tally.Replaced(old, next)
			r.background.Replaced(id, old, next)
		},
	})
	r.background = manager.New(manager.Config{
		Options: config.Background, Client: client, Discovery: r.discovery, Policies: r.policies, Settings: r.settings.Current, Host: r.host, NeedsChanged: r.statuses.Changed,
		MarkKey: func() string { return append(r.paths.Passwords(), "")[0] },
		Name:    config.Target.Name, Namespace: config.Target.Namespace, Identity: config.Identity, Metrics: config.Metrics, Log: log,
	})
	if config.Files == nil {
		r.managed = certs.NewManaged(certs.ManagedConfig{
			Client: client, Secret: kube.Key{Namespace: config.Target.Namespace, Name: config.Secret},
			Hosts: config.Target.Hosts(), Overlap: config.CertificateOverlap, Changed: changed, Log: log,
		})
	} else {
		config.Files.Changed = changed
	}
	r.registrar = registration.New(registration.Config{
		Client: client, Discovery: r.discovery, Target: config.Target, Owner: config.OwnerClusterRole, Shadow: config.Shadow,
		FailsOpen: config.FailsOpen, Groups: config.Groups,
		Placements: r.policies.Registration, Scope: func() registration.Scope { return r.settings.Current().Scope },
		Prefix: r.prefix.choose, CABundle: r.caBundle, Applied: r.applied, Log: log,
	})
	r.admitter = policycheck.Admitter{
		ExceptionNamespaces: config.ExceptionNamespaces, CheckEntry: lookup.CheckEntry, CheckWebhook: r.registrar.CheckWebhook,
		CheckShare: r.policies.CheckShare, Catalog: r.discovery.Current, RefreshCatalog: r.discovery.Refresh,
		Client: client.WithRate(50, 100), Shadow: config.Shadow,
	}
	r.addUsage()
	r.addGauges()
	return r
}

// Run follows the cluster, and leads if it is chosen to, until ctx ends.
func (r *Replica) Run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { r.settings.Run(ctx) })
	group.Go(func() { r.policies.Run(ctx) })
	group.Go(func() { r.discovery.Follow(ctx, r.kindsChanged, r.config.Log) })
	group.Go(func() { r.elect(ctx) })
	group.Go(func() { r.background.Run(ctx) })
	if r.config.Role != RoleBackground {
		group.Go(func() { r.watchCertificate(ctx) })
		group.Go(func() { r.paths.Watch(ctx) })
		group.Go(func() { r.roll.Run(ctx) })
	}
	for r.needsChanged.Wait(ctx) {
		if r.Rulebook().Policies == nil {
			continue
		}
		queries := slices.Clone(r.settings.Current().Queries)
		for _, requirement := range r.policies.Requirements() {
			queries = append(queries, requirement.Queries...)
		}
		r.host.Need(queries)
		if r.readyAt.IsZero() {
			r.readyAt = time.Now()
			close(r.ready)
			r.config.Log.Info("ready")
		}
	}
}

func (r *Replica) watchCertificate(ctx context.Context) {
	if r.managed == nil {
		r.config.Files.Watch(ctx, r.config.Log)
		return
	}
	r.managed.Watch(ctx)
}

func (r *Replica) kindsChanged() {
	r.registrar.Changed()
	r.background.ClusterChanged()
	r.statuses.RightsChanged()
}

// Observer must hear of each decision. It is nil in shadow, where nothing is written.
func (r *Replica) Observer() server.Observer {
	if r.config.Shadow {
		return nil
	}
	return r.background
}

// Recorder must hear of each request before it is admitted, if there is an [Replica.Observer].
func (r *Replica) Recorder() server.Recorder { return r.background.Recorder() }

// Rulebook has no policies until the replica has all that it needs to judge.
func (r *Replica) Rulebook() server.Rulebook {
	current, sets := r.settings.Current(), r.policies.Current()
	canBeCalled := r.config.Role == RoleBackground || (r.Certificate() != nil && r.paths.IsLoaded())
	if current == nil || sets == nil || !canBeCalled {
		return server.Rulebook{}
	}
	book := server.Rulebook{Policies: sets.All, OnRoute: sets.OnRoute, Exemptions: current.Exemptions, Options: current.Options}
	book.Options.Host, book.Options.IsOwnWrite = r.host, r.isOwnWrite
	return book
}

// CheckPolicy answers the review of a policy that is being written.
func (r *Replica) CheckPolicy(ctx context.Context, review []byte) ([]byte, error) {
	return r.admitter.Review(ctx, review)
}

// Certificate is nil until there is one that the API server can be told to trust.
func (r *Replica) Certificate() *tls.Certificate {
	if r.managed == nil {
		return r.config.Files.Current()
	}
	return r.managed.Current()
}

func (r *Replica) caBundle() []byte {
	if r.managed == nil {
		return r.config.Files.CABundle()
	}
	return r.managed.CABundle()
}

func (r *Replica) addGauges() {
	m := r.config.Metrics
	m.Gauge("broken_policies", "Stored policies that do not run in full.", r.policies.Broken)
	m.Gauge("tenant_policy_bytes", "The memory that namespaced policies are charged, against --max-tenant-policy-bytes.", r.policies.TenantBytes)
	m.Gauge("tenant_policy_limit_bytes", "The value of --max-tenant-policy-bytes.", func() int { return int(r.config.Shares.All) })
	m.Gauge("stale_policy_kinds", "Kinds of policy whose watch is failing, so that changes to them are not seen.", r.policies.StaleKinds)
	asNumber := map[bool]int{true: 1}
	m.Gauge("behind", "1 while this replica is out of service, because another has seen more.", func() int { return asNumber[r.roll.IsBehind()] })
	m.Gauge("leader", "1 on the replica that writes.", func() int { return asNumber[r.leads.Load()] })
	m.Gauge("registered", "1 on the leader while the webhook configurations are as they should be.", func() int { return asNumber[r.registrar.IsCurrent()] })
}
