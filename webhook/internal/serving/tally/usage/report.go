// Package usage is what Stile and `stile top` say to each other: the pass that lets a reader ask, and the report that answers.
package usage

import (
	"slices"
	"time"
)

// Version is that of a [Report]'s form. A field may be added within one version.
const Version = 1

// Report has the sums of the replicas' counts.
type Report struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// IsComplete is set if every replica answered, and there are no Problems.
	IsComplete bool `json:"complete"`
	// IsBehindURL is set if the replicas were found by connecting to a URL, which does not list them.
	IsBehindURL bool      `json:"behindURL"`
	IsShadow    bool      `json:"shadow"`
	Replicas    []Replica `json:"replicas"`
	// Problems say what else the report lacks.
	Problems []string `json:"problems,omitempty"`
	// Total is the number of policies before any was filtered out, and Selected the number before a limit.
	Total    int      `json:"total"`
	Selected int      `json:"selected"`
	Policies []Policy `json:"policies"`
}

// Replica has either Since, when it began to count, or the Problem for which its counts are missing.
type Replica struct {
	Name    string    `json:"name"`
	Since   time.Time `json:"since,omitzero"`
	Problem string    `json:"problem,omitempty"`
}

// HasEveryReplica reports whether the sums lack no replica's counts.
func (r *Report) HasEveryReplica() bool {
	return !slices.ContainsFunc(r.Replicas, func(replica Replica) bool { return replica.Problem != "" })
}

// ID names a policy or an exception.
type ID struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String returns "name" or "namespace/name".
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Name
	}
	return id.Namespace + "/" + id.Name
}

// Counts are those of one policy.
type Counts struct {
	Matches    uint64    `json:"matches"`
	Failures   uint64    `json:"failures"`
	Errors     uint64    `json:"errors"`
	WouldDeny  uint64    `json:"wouldDeny"`
	LastMatch  time.Time `json:"lastMatch,omitzero"`
	CPUSeconds float64   `json:"cpuSeconds"`
}

// Add adds another replica's counts.
func (c *Counts) Add(other Counts) {
	c.Matches += other.Matches
	c.Failures += other.Failures
	c.Errors += other.Errors
	c.WouldDeny += other.WouldDeny
	c.CPUSeconds += other.CPUSeconds
	if other.LastMatch.After(c.LastMatch) {
		c.LastMatch = other.LastMatch
	}
}

// Policy is one row of a report.
type Policy struct {
	ID
	State State `json:"state"`
	// Changed is when it was created, or its spec last written.
	Changed time.Time `json:"changed"`
	Counts
	// CPUShare is its part of all the policies' time, from 0 to 1.
	CPUShare float64 `json:"cpuShare"`
	// CountedSince is when counting began, or else Changed if that is later.
	CountedSince time.Time `json:"countedSince,omitzero"`
	// Problem says why it does not run in full.
	Problem    string      `json:"problem,omitempty"`
	Exceptions []Exception `json:"exceptions,omitempty"`
}

// State says whether a policy has matched and, if not, what that shows.
type State string

// The states. Only Dead says that nothing keeps a policy from matching.
const (
	Active State = "active"
	Dead   State = "dead"
	// Background has work outside admission, which is not counted.
	Background State = "background"
	Broken     State = "broken"
	// Unknown may have matched on a replica that did not answer.
	Unknown State = "unknown"
)

// Exception is a PolicyException that names a policy.
type Exception struct {
	ID
	// Expires is the earlier of its two ends, and ExpiresBy names that field or label.
	Expires   time.Time `json:"expires,omitzero"`
	ExpiresBy string    `json:"expiresBy,omitempty"`
	HasEnded  bool      `json:"ended"`
	// Problem says why it does not apply, whatever the time.
	Problem string `json:"problem,omitempty"`
}

// Applies reports whether the exception is in force.
func (e *Exception) Applies() bool { return !e.HasEnded && e.Problem == "" }
