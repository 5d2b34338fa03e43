package rollcall

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// With two replicas behind a balancer that picks at random, a search misses one once in 65,000 times.
const searchConnections = 16

// behindURL finds the replicas by connecting to the URL over and over, and keeps a line to each that it has found.
type behindURL struct {
	config *Config

	mu    sync.Mutex
	lines map[string]*line // by identity
	// hasLead is set by a call from a replica to which there is no line.
	hasLead bool
}

func (u *behindURL) follow(ctx context.Context) {
	<-ctx.Done()
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, l := range u.lines {
		l.close()
	}
}

func (u *behindURL) heardFrom(identity string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.hasLead = u.hasLead || u.lines[identity] == nil
}

func (u *behindURL) callAll(ctx context.Context, c *call, isThorough bool) (members []member, missedNone bool) {
	u.mu.Lock()
	known, isSearch := u.lines, isThorough || u.hasLead
	u.hasLead = false
	u.mu.Unlock()

	var lines []*line
	for _, l := range known {
		lines = append(lines, l)
	}
	newLines := 1
	if isSearch {
		newLines = searchConnections
	}
	for range newLines {
		lines = append(lines, newLine(u.config, u.config.URL))
	}
	outcomes := make([]member, len(lines))
	var calls sync.WaitGroup
	for i, l := range lines {
		calls.Go(func() { outcomes[i].answer, outcomes[i].err = l.send(ctx, c) })
	}
	calls.Wait()

	kept := map[string]*line{}
	for i, m := range outcomes {
		_, isRefusal := errors.AsType[*kube.StatusError](m.err)
		switch identity := m.answer.Identity; {
		case m.err == nil && kept[identity] == nil:
			m.name = identity
			members = append(members, m)
			kept[identity] = lines[i]
			continue
		case isRefusal:
			m.name = "at " + u.config.URL // It has not said who it is.
			members = append(members, m)
		}
		lines[i].close()
	}

	u.mu.Lock()
	defer u.mu.Unlock()
	u.lines = kept
	for identity := range known {
		u.hasLead = u.hasLead || kept[identity] == nil // It may be gone, or only its connection.
	}
	// A replica that refuses has no line, and only another search shows whether it is still there.
	u.hasLead = u.hasLead || slices.ContainsFunc(members, func(m member) bool { return m.err != nil })
	return members, isSearch
}
