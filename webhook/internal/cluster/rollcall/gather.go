package rollcall

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	countsTimeout  = 5 * time.Second
	maxCountsBytes = 16 << 20
	// missedFor is how long a replica behind a URL is expected to answer, after it last did. Nothing there says that one is gone for good.
	missedFor = 5 * time.Minute
)

// Gathered is one replica's counts, or why there are none.
type Gathered struct {
	Name    string
	Counts  json.RawMessage
	Problem string
}

// Gather asks every replica for its [Config.Counts]. It gives each once, this one included, in the order of their names.
func (r *Roll) Gather(ctx context.Context) []Gathered {
	members := r.finder.gather(ctx, &call{Passwords: r.config.Passwords(), Identity: r.config.Identity, WantsCounts: true})
	has := func(identity string) bool {
		return slices.ContainsFunc(members, func(m member) bool { return m.name == identity || m.answer.Identity == identity })
	}
	if own := r.config.Identity; !has(own) {
		members = append(members, member{name: own, answer: answer{Identity: own, Counts: r.config.Counts()}})
	}
	if r.config.URL != "" {
		for _, identity := range r.remembered() {
			if !has(identity) {
				members = append(members, member{name: identity, err: errors.New("no connection reached it")})
			}
		}
	}
	gathered := make([]Gathered, len(members))
	for i, m := range members {
		gathered[i] = Gathered{Name: m.name, Counts: m.answer.Counts, Problem: m.lackOfCounts()}
	}
	slices.SortFunc(gathered, func(a, b Gathered) int { return cmp.Compare(a.Name, b.Name) })
	return gathered
}

// lackOfCounts says why the answer has none, or gives "".
func (m *member) lackOfCounts() string {
	switch {
	case m.err == nil && m.answer.Counts != nil:
		return ""
	case m.isOlderRelease(), m.err == nil && m.answer.IsServing:
		return "it runs an older release"
	case m.err == nil:
		return "it has not loaded the policies"
	case kube.HasCode(m.err, http.StatusForbidden):
		return "it does not have the newest path's Secret"
	}
	return "it does not answer: " + m.err.Error()
}

// limits bound the wait for a call's answer, and its size.
func (c *call) limits() (timeout time.Duration, maxBytes int64) {
	if c.WantsCounts {
		return countsTimeout, maxCountsBytes
	}
	return callTimeout, maxAnswerBytes
}

func (r *Roll) remember(identity string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastHeard[identity] = time.Now()
	r.forgetSilent()
}

func (r *Roll) remembered() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetSilent()
	return slices.Collect(maps.Keys(r.lastHeard))
}

func (r *Roll) forgetSilent() {
	maps.DeleteFunc(r.lastHeard, func(_ string, heard time.Time) bool { return time.Since(heard) > missedFor })
}

// gather also calls an endpoint that is not ready, since it may have served until now.
func (s *behindService) gather(ctx context.Context, c *call) []member {
	ways, isListed := s.newWays()
	if !isListed {
		return []member{{name: "any other behind the Service " + s.config.Service.String(), err: errors.New("the endpoints have not been listed")}}
	}
	members := make([]member, len(ways))
	var calls sync.WaitGroup
	for i, w := range ways {
		calls.Go(func() {
			defer w.line.close()
			members[i].name = cmp.Or(w.pod, w.address)
			members[i].answer, members[i].err = s.send(ctx, w, c)
		})
	}
	calls.Wait()
	return eachOnce(members)
}

// newWays gives one way to each Pod, which has an endpoint in each family of addresses.
func (s *behindService) newWays() (ways []*way, isListed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	byName := map[string]*way{}
	for _, slice := range s.slices {
		port := webhookPort(&slice)
		for _, endpoint := range slice.Endpoints {
			if port == "" || len(endpoint.Addresses) == 0 {
				continue
			}
			address, pod := net.JoinHostPort(endpoint.Addresses[0], port), endpoint.TargetRef.Name
			byName[cmp.Or(pod, address)] = &way{address: address, pod: pod, port: port, line: newLine(s.config, "https://"+address)}
		}
	}
	return slices.Collect(maps.Values(byName)), s.isListed
}

// gather first asks who is on each connection, so that each replica sends its counts once.
func (u *behindURL) gather(ctx context.Context, c *call) []member {
	greeting := *c
	greeting.WantsCounts = false
	members := make([]member, searchConnections)
	var asked sync.Map
	var calls sync.WaitGroup
	for i := range members {
		calls.Go(func() {
			m, l := &members[i], newLine(u.config, u.config.URL)
			defer l.close()
			heard, err := l.send(ctx, &greeting)
			if err != nil {
				m.name, m.err = "one at "+u.config.URL, err // It has not said who it is.
				return
			}
			_, isAsked := asked.LoadOrStore(heard.Identity, true)
			if isAsked {
				return
			}
			m.answer, m.err = l.send(ctx, c)
			m.name = cmp.Or(m.answer.Identity, heard.Identity)
		})
	}
	calls.Wait()
	return eachOnce(slices.DeleteFunc(members, func(m member) bool { return m.name == "" }))
}

// eachOnce keeps a replica that was reached in two ways from being counted twice.
func eachOnce(members []member) (kept []member) {
	seen := map[string]bool{}
	for _, m := range members {
		key := cmp.Or(m.answer.Identity, m.name)
		if !seen[key] {
			seen[key], kept = true, append(kept, m)
		}
	}
	return kept
}
