package kube

import (
	"maps"
	"strconv"
	"sync"
)

// Position is how far a watch has come, in resource versions. Those of one resource only grow, so two replicas can compare theirs.
type Position struct {
	// Reached is the version up to which the handler has seen everything.
	Reached uint64 `json:"reached"`
	// LastChange is the version of the last change. Reached also moves when nothing changes, and at other times for each watch.
	LastChange uint64 `json:"lastChange"`
}

// Positions has the position of each watch, by its resource's [Resource.FullName].
type Positions map[string]Position

// Misses names a resource in which other has seen a change that p has not, or gives "". A resource that p does not watch does not count.
func (p Positions) Misses(other Positions) string {
	for name, position := range p {
		if position.Reached < other[name].LastChange {
			return name
		}
	}
	return ""
}

// Tracker collects the positions of some watches. The zero Tracker is ready for use.
type Tracker struct {
	mu        sync.Mutex
	positions Positions
}

// Tracking returns a client whose watches, one for each resource, report to tracker.
func (c *Client) Tracking(tracker *Tracker) *Client {
	tracking := *c
	tracking.tracker = tracker
	return &tracking
}

// Positions returns a copy.
func (t *Tracker) Positions() Positions {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.positions)
}

func (t *Tracker) set(resource Resource, position Position) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.positions == nil {
		t.positions = Positions{}
	}
	t.positions[resource.FullName()] = position
}

// VersionNumber gives 0 for a resourceVersion that is no number, which only an aggregated API can have.
func VersionNumber(resourceVersion string) uint64 {
	number, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return number
}
