package rollcall

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// searchLasts is how long a search for replicas is taken to be complete.
	searchLasts = 2 * time.Second
	// drainTime outlasts the chart's shutdown delay. Behind a URL, a replica that drains has the API server's connections, and takes no new one.
	drainTime = 12 * time.Second
	// unreachableTime is how long Stile's own URL may give no answer, before this replica is taken to be the only one.
	unreachableTime = 30 * time.Second
)

// ErrNotYetKnown means that the roll must be called first.
var ErrNotYetKnown = errors.New("the replicas have not answered yet")

// member is what became of the call to one replica.
type member struct {
	name   string
	answer answer
	err    error
}

// isOlderRelease is true of a replica that knows neither the roll call nor a path with a secret.
func (m *member) isOlderRelease() bool { return kube.HasCode(m.err, http.StatusNotFound) }

// failure says why there is no answer, or is nil.
func (m *member) failure() error {
	switch {
	case m.err == nil:
		return nil
	case m.isOlderRelease():
		return fmt.Errorf("the replica %s runs an older release", m.name)
	case kube.HasCode(m.err, http.StatusForbidden):
		return m.lacksKey()
	}
	// The cause has ports that change, and this text goes into statuses.
	return fmt.Errorf("the replica %s does not answer", m.name)
}

func (m *member) lacksKey() error {
	return fmt.Errorf("the replica %s does not have the newest path's Secret", m.name)
}

// census is the outcome of a roll call. It does not change.
type census struct {
	members []member
	// password is the newest one that the call had.
	password string
	// searchedWith is how far this replica had come at the last call that missed no replica.
	searchedWith kube.Positions
	// These are the last times at which no replica was missed, one was of an older release, and any was found.
	searched, sawOlderRelease, anyAnswered time.Time
}

// Lacking says which replica that serves has not seen a version of a resource. It is nil if all have.
func (r *Roll) Lacking(resource kube.Resource, version uint64) error {
	c := r.census.Load()
	for _, m := range c.members {
		if err := m.failure(); err != nil {
			return err
		}
		isOther := m.answer.Identity != r.config.Identity
		if isOther && m.answer.IsServing && m.answer.Positions[resource.FullName()].Reached < version {
			return fmt.Errorf("the replica %s does not have it yet", m.name)
		}
	}
	// A search from before the version misses a replica that has joined since. Nor has it
	// told one that is behind of the version, and that one returns with what it was told of.
	if c.searchedWith[resource.FullName()].Reached < version || time.Since(c.searched) > searchLasts {
		return ErrNotYetKnown
	}
	return nil
}

// RefusingNewPath says which replica would answer 404 on the path of the newest key. It is nil if all take it.
// If isFirst, no path is registered, so it does no harm to be wrong about replicas that cannot be reached.
func (r *Roll) RefusingNewPath(isFirst bool) error {
	c := r.census.Load()
	passwords := r.config.Passwords()
	if passwords == nil || passwords[0] != c.password {
		return ErrNotYetKnown
	}
	for _, m := range c.members {
		if isFirst && !isFromReplica(m.err) {
			continue
		}
		if err := m.failure(); err != nil {
			return err
		}
		if m.answer.IsServing && !m.answer.HasNewestKey {
			return m.lacksKey()
		}
	}
	if r.config.URL != "" && !isFirst {
		if time.Since(c.sawOlderRelease) < drainTime {
			return errors.New("a replica of an older release may still be draining")
		}
		if len(c.members) == 0 && time.Since(c.anyAnswered) < unreachableTime {
			return errors.New("no replica answers at --url")
		}
	}
	if time.Since(c.searched) > searchLasts {
		return ErrNotYetKnown
	}
	return nil
}
