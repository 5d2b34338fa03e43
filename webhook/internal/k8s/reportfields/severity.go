// Package reportfields fills the fields of a policy report's result, alike for a cluster and for the command line.
package reportfields

import "slices"

// IsSeverity reports whether a report may have that severity.
func IsSeverity(text string) bool {
	return slices.Contains([]string{"critical", "high", "medium", "low", "info"}, text)
}
