// Package diag holds what the engine says about a file.
package diag

// Diagnostic is one problem at one place. Line and Column count from 1, and
// are 0 when unknown.
type Diagnostic struct {
	File       string
	Line       int
	Column     int
	SourceLine string
	Pointer    string // the JSON Pointer of the place in its document
	Message    string
	Suggestion string
	Feature    string // the name of the feature, if one is refused as not built
	Warning    bool
	// ClusterRefuses marks a warning for which a cluster's admission refuses the policy.
	ClusterRefuses bool
}
