// Package decisionlog writes and reads the decision log: one JSON line for
// each review that is logged. docs/decision-log.md describes the format.
package decisionlog

import (
	"encoding/json"
	"time"
)

// Version is the version of the format.
const Version = 1

// The limits of the format.
const (
	// maxReviewBytes is the size of the largest review that a line holds.
	maxReviewBytes = 1 << 20
	// maxLineBytes is the size of the longest line.
	maxLineBytes = 4 << 20
)

// Record is one line. Decision in playground/web/src/protocol.ts mirrors it.
type Record struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// Phase is one of server.Phases, and Outcome one of server.Outcomes.
	Phase        string `json:"phase"`
	Outcome      string `json:"outcome"`
	Microseconds int64  `json:"microseconds"`
	Operation    string `json:"operation"`
	Kind         string `json:"kind"`
	Namespace    string `json:"namespace,omitempty"`
	Name         string `json:"name,omitempty"`
	User         string `json:"user,omitempty"`
	Rules        []Rule `json:"rules,omitempty"`
	// Redacted is true if values were hidden, so that the review may now be decided differently.
	Redacted bool `json:"redacted,omitempty"`
	// Review is the AdmissionReview, or nil if it was too large.
	Review json.RawMessage `json:"review,omitempty"`
}

// Rule is a rule that failed or gave an error.
type Rule struct {
	Policy  string `json:"policy"`
	Rule    string `json:"rule"`
	Status  string `json:"status"`
	Message string `json:"message"`
}
