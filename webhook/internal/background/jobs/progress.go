package jobs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/background/queue"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	progressVersion = 1
	// clockSlack covers a watch's lag, and a clock that is ahead of the API server's.
	clockSlack = 5 * time.Second
)

// progress is the note that a leader leaves on the Lease. It is a stored format.
type progress struct {
	Version int `json:"version"`
	// DoneUntil is the time before which every trigger and every change of a policy has been carried out.
	DoneUntil time.Time `json:"doneUntil"`
	// Generated are the resources of synchronized objects, each as group/version/plural.
	Generated []string `json:"generated,omitempty"`
}

func parseProgress(note string) (p progress, err error) {
	if note == "" {
		return p, nil
	}
	if err := json.Unmarshal([]byte(note), &p); err != nil {
		return progress{}, err
	}
	if p.Version != progressVersion {
		return progress{}, fmt.Errorf("it has version %d, and this release reads %d", p.Version, progressVersion)
	}
	return p, nil
}

// inherit takes the furthest of the notes.
func inherit(notes []string) (furthest progress, err error) {
	for _, note := range notes {
		p, failure := parseProgress(note)
		err = cmp.Or(err, failure)
		if p.DoneUntil.After(furthest.DoneUntil) {
			furthest = p
		}
	}
	return furthest, err
}

// Progress says how far the leader has come, or is "" if that is no further than the last note says.
func (c *Controller) Progress() string {
	l := c.leader.Load()
	if l == nil {
		return ""
	}
	p := progress{Version: progressVersion, DoneUntil: l.advance(), Generated: namesOf(l.index.Learned())}
	if p.DoneUntil.IsZero() {
		return ""
	}
	text, _ := json.Marshal(p) // It always encodes.
	return string(text)
}

// advance moves doneUntil up to the oldest write whose work is not done. What the ledger has
// does not count, or one policy that is stuck would make the next leader repeat the work of all.
func (l *leader) advance() time.Time {
	plan := &l.plan
	oldest := kube.StampAt(l.triggers.CurrentUntil())
	plan.mu.Lock()
	defer plan.mu.Unlock()
	for _, p := range l.table.list() {
		state := plan.policies[p.id]
		if state == nil || state.policy != p {
			return plan.doneUntil
		}
		for resource, since := range state.behind {
			if !l.Env.Granted().Forbids(resource, "list") || !l.noteCatchUp(p, since) {
				oldest = earlier(oldest, since)
			}
		}
	}
	// Work moves from each of these to the next before it leaves the one, and a failed task comes back.
	l.sweeps.Each(func(s sweep) { oldest = earlier(oldest, s.since) })
	for _, tasks := range []*queue.Queue[taskKey, task]{l.delayed, l.tasks, l.delayed} {
		tasks.Each(func(t task) { oldest = earlier(oldest, t.since) })
	}
	for id, state := range plan.policies {
		if len(state.behind) == 0 && !oldest.Time().Before(plan.doneUntil) {
			l.failed.Delete(ledger.Key{Policy: id, Name: owedCatchUp})
		}
	}
	if until := oldest.Time().Add(-clockSlack).UTC(); plan.isStarted && until.After(plan.doneUntil) && until.After(plan.floor) {
		plan.doneUntil = until
	}
	return plan.doneUntil
}

// noteCatchUp reports whether the ledger has it safe that a policy is still to see the writes since a time.
func (l *leader) noteCatchUp(p *policy, since kube.Stamp) bool {
	key := ledger.Key{Policy: p.id, Name: owedCatchUp}
	known, _ := l.failed.Get(key)
	return l.noteFailure(p.id.Namespace, key, lastingFailures, failure{Since: earlier(known.Since, since)})
}
