package replay

import (
	"cmp"
	"fmt"

	"github.com/stile-policy/stile/engine"
)

// Place is a line of an input.
type Place struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	order int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

func (p Place) compare(other Place) int { return cmp.Or(p.order-other.order, p.Line-other.Line) }

// Difference is one request that the two sides treat differently.
type Difference struct {
	Change Change `json:"change"`
	Place
	Operation engine.Operation `json:"operation"`
	Kind      string           `json:"kind"`
	Namespace string           `json:"namespace,omitempty"`
	Name      string           `json:"name,omitempty"`
	User      string           `json:"user,omitempty"`
	Policies  []string         `json:"policies"`
	Detail    string           `json:"detail"`
}

// Counts are differences by their sort.
type Counts map[Change]int

func (c Counts) sum() (sum int) {
	for _, count := range c {
		sum += count
	}
	return sum
}

// Group is the differences of one policy, namespace or user.
type Group struct {
	Name    string `json:"name"`
	Changes Counts `json:"changes"`
}

// BadLine is a record that cannot be read.
type BadLine struct {
	Place
	Cause string `json:"cause"`
}

// Cost is the time that a rule of the new policies took, as estimated from a sample.
type Cost struct {
	Policy       string  `json:"policy"`
	Rule         string  `json:"rule"`
	Runs         int     `json:"runs"`
	Microseconds float64 `json:"microsecondsEach"`
	Share        float64 `json:"share"`
}

// Report is the outcome of a replay, and its JSON.
type Report struct {
	Version  int `json:"version"`
	Requests int `json:"requests"`
	// Unanswered counts the requests for which some look-up had no answer.
	Unanswered int `json:"unanswered"`
	// Omitted counts the records that give no request, by the reason.
	Omitted map[string]int `json:"omitted"`
	Bad     int            `json:"badLineCount"`
	// BadLines are the first of them.
	BadLines    []BadLine    `json:"badLines"`
	Changes     Counts       `json:"changes"`
	ByPolicy    []Group      `json:"byPolicy"`
	ByNamespace []Group      `json:"byNamespace"`
	ByUser      []Group      `json:"byUser"`
	Examples    []Difference `json:"examples"`
	Costs       []Cost       `json:"costliestRules"`
}
