package rollcall

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// period, silence and grace add up to at most 12 s from a stall until the replica has left service.
	period = 2 * time.Second
	// spacing lets a burst of policies share a roll call, which may take many handshakes.
	spacing = 200 * time.Millisecond
)

// Config is what a [Roll] needs.
type Config struct {
	Client *kube.Client
	// Identity tells this replica from the others that run at the same time.
	Identity string
	// The replicas are behind URL if it is set, and else behind Service.
	URL     string
	Service kube.Key
	// ServerName is a name on the replicas' certificate, and CABundle gives its issuers.
	ServerName string
	CABundle   func() []byte
	// Passwords gives those that the replicas share, the newest first.
	Passwords func() []string

	// IsLoaded reports whether this replica has all that it needs to judge.
	IsLoaded   func() bool
	Positions  func() kube.Positions
	LastAnswer func() time.Time
	// Counts gives what this replica has counted, for [Roll.Gather], or nil if it has no policies yet.
	Counts func() json.RawMessage
	// Called hears of the end of each roll call, and must not block.
	Called func()
	Log    *slog.Logger
}

// finder reaches the replicas.
type finder interface {
	// follow keeps the finder current until ctx ends.
	follow(ctx context.Context)
	// callAll gives what each replica said. If isThorough, it takes pains to miss none.
	callAll(ctx context.Context, c *call, isThorough bool) (members []member, missedNone bool)
	// heardFrom takes the identity of a replica that has called.
	heardFrom(identity string)
	// gather calls every replica on connections of its own, so it may run beside callAll. It gives each replica once.
	gather(ctx context.Context, c *call) []member
}

// Roll calls the other replicas, and answers their calls. It is safe for concurrent use.
type Roll struct {
	config   Config
	finder   finder
	asked    loop.Signal
	isBehind atomic.Bool
	census   atomic.Pointer[census]

	mu       sync.Mutex
	standing standing
	// lastHeard is when each replica last called or answered, by its identity.
	lastHeard map[string]time.Time
}

// New makes no call.
func New(config Config) *Roll {
	r := &Roll{config: config, asked: loop.NewSignal(), lastHeard: map[string]time.Time{}}
	r.census.Store(new(census))
	if config.URL != "" {
		r.finder = &behindURL{config: &r.config}
	} else {
		r.finder = newBehindService(&r.config, r.Ask)
	}
	return r
}

// Ask has the roll called soon, and thoroughly. It never blocks.
func (r *Roll) Ask() { r.asked.Raise() }

// Run calls the roll until ctx ends.
func (r *Roll) Run(ctx context.Context) {
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { r.finder.follow(ctx) })
	for wasAsked := true; loop.Sleep(ctx, spacing); {
		next, cancel := context.WithTimeout(ctx, period-spacing)
		r.checkCaughtUp()
		if r.config.IsLoaded() {
			r.callRoll(ctx, wasAsked)
		}
		wasAsked = r.asked.Wait(next)
		cancel()
	}
}

func (r *Roll) callRoll(ctx context.Context, wasAsked bool) {
	last := r.census.Load()
	next := &census{searched: last.searched, searchedWith: last.searchedWith, sawOlderRelease: last.sawOlderRelease, anyAnswered: last.anyAnswered}
	started := time.Now()
	c := &call{Passwords: r.config.Passwords(), Identity: r.config.Identity, IsCurrent: r.isServing() && !r.isCutOff(), Positions: r.config.Positions()}
	if c.Passwords != nil {
		next.password = c.Passwords[0]
	}
	// A new key is worth a search of its own: one replica that is missed would answer 404.
	isSearchOld := started.Sub(last.searched) > searchLasts/2 || !maps.Equal(last.searchedWith, c.Positions)
	isThorough := next.password != last.password || (wasAsked && isSearchOld)

	var missedNone bool
	next.members, missedNone = r.finder.callAll(ctx, c, isThorough)
	if missedNone {
		next.searched, next.searchedWith = time.Now(), c.Positions
	}
	if next.anyAnswered.IsZero() || len(next.members) > 0 {
		next.anyAnswered = started
	}
	if r.config.URL != "" && next.members == nil && (last.members != nil || last.anyAnswered.IsZero()) {
		r.config.Log.Warn("no replica answers at --url from here, so one that falls behind is not noticed", "url", r.config.URL)
	}
	for _, m := range next.members {
		if m.err == nil {
			r.remember(m.answer.Identity)
		}
		if m.isOlderRelease() {
			next.sawOlderRelease = started
		}
	}
	r.census.Store(next)
	r.config.Called()
}
