package rollcall

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

var policies = kube.Resource{Group: "kyverno.io", Version: "v1", Name: "clusterpolicies"}

// replica is a roll, with a state that a test sets between roll calls.
type replica struct {
	*Roll
	version   uint64
	passwords []string
	isLoading bool
	// cutOff is when the API server last answered, or zero while it does.
	cutOff time.Time
}

func newReplica(identity string, config Config) *replica {
	r := &replica{version: 10, passwords: []string{"first"}}
	config.Identity, config.Called, config.Log = identity, func() {}, slog.New(slog.DiscardHandler)
	config.Passwords = func() []string { return r.passwords }
	config.IsLoaded = func() bool { return !r.isLoading }
	config.Positions = func() kube.Positions {
		return kube.Positions{policies.FullName(): {Reached: r.version, LastChange: r.version}}
	}
	config.LastAnswer = func() time.Time {
		if r.cutOff.IsZero() {
			return time.Now()
		}
		return r.cutOff
	}
	r.Roll = New(config)
	return r
}

// inMemory reaches handlers with no socket, so that the clock can be faked.
type inMemory struct{ handlers map[string]http.Handler }

func (*inMemory) follow(context.Context) {}
func (*inMemory) heardFrom(string)       {}

func (m *inMemory) callAll(_ context.Context, c *call, _ bool) (members []member, missedNone bool) {
	body, _ := json.Marshal(c) // This type always encodes.
	for name, handler := range m.handlers {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, Route, bytes.NewReader(body)))
		found := member{name: name, err: &kube.StatusError{Code: reply.Code}}
		if reply.Code == http.StatusOK {
			found.err = json.Unmarshal(reply.Body.Bytes(), &found.answer)
		}
		members = append(members, found)
	}
	return members, true
}

// pair is two replicas behind a URL.
type pair struct {
	inMemory
	a, b *replica
}

func withPair(t *testing.T, test func(*testing.T, *pair)) {
	synctest.Test(t, func(t *testing.T) {
		p := &pair{a: newReplica("a", Config{URL: "memory"}), b: newReplica("b", Config{URL: "memory"})}
		p.handlers = map[string]http.Handler{"a": p.a, "b": p.b}
		p.a.finder, p.b.finder = p, p
		test(t, p)
	})
}

// run takes the steps of [Roll.Run] for both, in turn, so that nothing runs beside the test.
func (p *pair) run(duration time.Duration) {
	for range duration / period {
		time.Sleep(period)
		for _, r := range []*replica{p.a, p.b} {
			r.checkCaughtUp()
			r.callRoll(context.Background(), true)
		}
	}
}

func TestAReplicaThatIsBehindLeavesServiceUntilItCatchesUp(t *testing.T) {
	for name, stall := range map[string]func(*pair){
		"it misses a change": func(p *pair) { p.a.version++ },
		"it is cut off":      func(p *pair) { p.b.cutOff = time.Now() },
		"it misses a key":    func(p *pair) { p.b.cutOff, p.a.passwords = time.Now(), []string{"second", "first"} },
	} {
		withPair(t, func(t *testing.T, p *pair) {
			stall(p)
			p.run(grace)
			assert.False(t, p.b.IsBehind(), "%s: it has time to catch up", name)
			p.run(12*time.Second - grace)
			assert.True(t, p.b.IsBehind(), name)
			assert.False(t, p.a.IsBehind(), name)

			p.b.version, p.b.cutOff = p.a.version, time.Time{}
			clear(p.handlers)
			p.run(period)
			assert.False(t, p.b.IsBehind(), "%s: it needs no other replica to come back", name)
		})
	}
}

func TestWhoStaysInService(t *testing.T) {
	for name, step := range map[string]func(*pair){
		"all are cut off": func(p *pair) {
			p.a.version, p.a.cutOff, p.b.cutOff = 11, time.Unix(1, 0), time.Unix(1, 0)
		},
		"one that trails a stream of changes": func(p *pair) { p.b.version, p.a.version = p.a.version, p.a.version+1 },
		"the one ahead is still loading":      func(p *pair) { p.a.version, p.a.isLoading = 11, true },
		"the one ahead has a wrong password":  func(p *pair) { p.a.version, p.a.passwords = 11, []string{"guess"} },
		"the one ahead has a retired key":     func(p *pair) { p.a.version, p.b.passwords = 11, []string{"second", "first"} },
		"neither has a password":              func(p *pair) { p.a.version, p.a.passwords, p.b.passwords = 11, []string{""}, nil },
	} {
		withPair(t, func(t *testing.T, p *pair) {
			for range 30 {
				step(p)
				p.run(period)
				assert.False(t, p.a.IsBehind() || p.b.IsBehind(), name)
			}
		})
	}
}

func TestAWrongPasswordRevealsNothing(t *testing.T) {
	r := newReplica("stile-abc", Config{URL: "memory"})
	for body, want := range map[string]int{`{"passwords": ["guess"]}`: http.StatusForbidden, `{}`: http.StatusForbidden, `{`: http.StatusBadRequest} {
		reply := httptest.NewRecorder()
		r.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, Route, bytes.NewBufferString(body)))
		assert.Equal(t, want, reply.Code, body)
		assert.NotContains(t, reply.Body.String(), "stile-abc")
	}
}
