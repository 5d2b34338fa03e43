package suite

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// Case is the outcome of one Test document.
type Case struct {
	// Path is the manifest's file.
	Path string
	// Diagnostics are the problems in the manifest and in the files it names.
	// With an error among them, the case may have no checks.
	Diagnostics engine.Diagnostics
	Checks      []Check
}

// Check is one expectation of a row about one resource.
type Check struct {
	// Position is the place in the manifest, for a check that is not met.
	Position engine.Position
	Policy   string
	Rule     string
	// Resource is "Kind namespace/name", or as written if there is no such resource.
	Resource string
	// Path is the same as Kyverno writes it, "apiVersion/Kind/namespace/name".
	Path string
	// Want is "" for an entry of the manifest's checks.
	Want engine.Status
	// Failure says why the expectation is not met, and is "" if it is.
	Failure string
	// Unchecked is true if there was nothing to compare the expectation with, and
	// Kyverno counts that as a pass.
	Unchecked bool
	// Waived is the failure of an unchecked row that a lenient run accepts.
	Waived string
	// Result is the rule's result, or nil if there was none.
	Result *offline.Result
	// WantObject and GotObject are JSON, and set if a patched or generated resource differs.
	WantObject, GotObject []byte
}

func (c *Check) about(resource *offline.Resource) {
	id := resource.ID
	c.Resource, c.Path = id.String(), id.APIVersion+"/"+id.Kind+"/"+id.Namespace+"/"+id.Name
}

// Subject returns "policy/rule on resource", without the parts that the check lacks.
func (c *Check) Subject() string {
	rule := strings.TrimSuffix(c.Policy+"/"+c.Rule, "/")
	if c.Resource == "" {
		return rule
	}
	return rule + " on " + c.Resource
}

func (c *Check) failUnchecked(failure string) { c.Failure, c.Unchecked = failure, true }

// Broken reports whether a file of the case has an error.
func (c *Case) Broken() bool { return c.Diagnostics.Err() != nil }

// Passed reports whether the case ran and met every expectation.
func (c *Case) Passed() bool {
	return !c.Broken() && !slices.ContainsFunc(c.Checks, func(check Check) bool { return check.Failure != "" })
}

// Summary counts the cases and checks of a run.
type Summary struct {
	Cases, FailedCases   int
	Checks, FailedChecks int
	// Unchecked checks are among the failed ones, or among the others in a lenient run.
	Unchecked int
}

// Summarize counts cases.
func Summarize(cases []*Case) Summary {
	summary := Summary{Cases: len(cases)}
	for _, c := range cases {
		if !c.Passed() {
			summary.FailedCases++
		}
		summary.Checks += len(c.Checks)
		for _, check := range c.Checks {
			if check.Failure != "" {
				summary.FailedChecks++
			}
			if check.Unchecked {
				summary.Unchecked++
			}
		}
	}
	return summary
}
