package jobs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/stile-policy/stile/webhook/internal/background/queue"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	progressVersion = 1
	// clockSlack covers a watch's lag, and a clock that is ahead of the API server's.
	clockSlack = 5 * time.Second
	// longestCatchUp keeps a long break, or a policy that was never ready, from acting on all that has happened since.
	longestCatchUp = 24 * time.Hour
	// Work that has failed this often, for half an hour, must not make the next leader repeat all that came after it.
	stuckFailures = 16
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

// inherit takes the furthest of the notes, and goes back no more than longestCatchUp.
func inherit(notes []string, now time.Time) (furthest progress, err error) {
	for _, note := range notes {
		p, failure := parseProgress(note)
		err = cmp.Or(err, failure)
		if p.DoneUntil.After(furthest.DoneUntil) {
			furthest = p
		}
	}
	if limit := now.Add(-longestCatchUp); !furthest.DoneUntil.IsZero() && furthest.DoneUntil.Before(limit) {
		furthest.DoneUntil = limit
	}
	return furthest, err
}

func (p *progress) resources() (resources []kube.Resource) {
	for _, text := range p.Generated {
		if parts := strings.Split(text, "/"); len(parts) == 3 {
			resources = append(resources, kube.Resource{Group: parts[0], Version: parts[1], Name: parts[2]})
		}
	}
	return resources
}

// Progress says how far the leader has come, or is "" if that is no further than the last note says.
func (c *Controller) Progress() string {
	l := c.leader.Load()
	if l == nil {
		return ""
	}
	p := progress{Version: progressVersion, DoneUntil: l.advance()}
	for _, resource := range l.index.Learned() {
		p.Generated = append(p.Generated, resource.Group+"/"+path.Join(resource.Version, resource.Name))
	}
	if p.DoneUntil.IsZero() {
		return ""
	}
	text, _ := json.Marshal(p) // It always encodes.
	return string(text)
}

// advance moves doneUntil up to the oldest write whose work is not done. What waits for a
// permission does not count: the policy's status tells the next leader of that.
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
			if !l.Env.Granted().Forbids(resource, "list") {
				oldest = earlier(oldest, since)
			}
		}
	}
	hold := func(since kube.Stamp, failures int, isBlocked bool) {
		if !isBlocked && failures < stuckFailures {
			oldest = earlier(oldest, since)
		}
	}
	// Work moves from each of these to the next before it leaves the one, and a failed task comes back.
	l.sweeps.Each(func(s sweep) { hold(s.since, s.failures, s.isBlocked) })
	for _, tasks := range []*queue.Queue[taskKey, task]{l.delayed, l.tasks, l.delayed} {
		tasks.Each(func(t task) { hold(t.since, t.failures, t.isBlocked) })
	}
	if until := oldest.Time().Add(-clockSlack).UTC(); plan.isStarted && until.After(plan.doneUntil) && until.After(plan.floor) {
		plan.doneUntil = until
	}
	return plan.doneUntil
}
