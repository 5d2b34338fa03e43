package top

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

// orders put first what most needs a look.
var orders = map[string]func(a, b *usage.Policy) int{
	"cpu": func(a, b *usage.Policy) int {
		return cmp.Or(cmp.Compare(b.CPUSeconds, a.CPUSeconds), cmp.Compare(b.Matches, a.Matches))
	},
	"matches":    func(a, b *usage.Policy) int { return cmp.Compare(b.Matches, a.Matches) },
	"failures":   func(a, b *usage.Policy) int { return cmp.Compare(b.Failures, a.Failures) },
	"errors":     func(a, b *usage.Policy) int { return cmp.Compare(b.Errors, a.Errors) },
	"would-deny": func(a, b *usage.Policy) int { return cmp.Compare(b.WouldDeny, a.WouldDeny) },
	"last-match": func(a, b *usage.Policy) int { return b.LastMatch.Compare(a.LastMatch) },
	"expiry":     func(a, b *usage.Policy) int { return cmp.Compare(firstEnd(a), firstEnd(b)) },
	"name":       func(_, _ *usage.Policy) int { return 0 },
}

// Orders lists the values of [Query.Sort].
func Orders() string { return strings.Join(slices.Sorted(maps.Keys(orders)), ", ") }

// endOf is in Unix seconds. An exception without an end comes after any with one.
func endOf(exception usage.Exception) int64 {
	if exception.Expires.IsZero() {
		return math.MaxInt64 - 1
	}
	return exception.Expires.Unix()
}

// firstEnd needs the exceptions to be in order.
func firstEnd(policy *usage.Policy) int64 {
	if len(policy.Exceptions) == 0 {
		return math.MaxInt64
	}
	return endOf(policy.Exceptions[0])
}

// Query chooses policies. An empty list takes all.
type Query struct {
	// Names and Namespaces have wildcards. A name with a slash is compared with namespace/name.
	Names, Namespaces, Kinds []string
	// Unmatched keeps the policies without a match, and Excepted those with an exception.
	Unmatched, Excepted bool
	Sort                string
}

// Check refuses a query that cannot be meant.
func (q *Query) Check() error {
	if orders[q.Sort] == nil {
		return fmt.Errorf("--sort must be one of %s, not %q", Orders(), q.Sort)
	}
	for _, pattern := range slices.Concat(q.Names, q.Namespaces, q.Kinds) {
		_, err := path.Match(pattern, "")
		if err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
	}
	return nil
}

// Apply filters and sorts a report in place. The shares stay those of all the policies' time.
func (q *Query) Apply(report *usage.Report) {
	report.Policies = slices.DeleteFunc(report.Policies, func(policy usage.Policy) bool { return !q.selects(&policy) })
	report.Selected = len(report.Policies)
	for _, policy := range report.Policies {
		slices.SortFunc(policy.Exceptions, func(a, b usage.Exception) int { return cmp.Or(cmp.Compare(endOf(a), endOf(b)), byName(a.ID, b.ID)) })
	}
	order := orders[q.Sort]
	slices.SortFunc(report.Policies, func(a, b usage.Policy) int { return cmp.Or(order(&a, &b), byName(a.ID, b.ID)) })
}

func byName(a, b usage.ID) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

func (q *Query) selects(policy *usage.Policy) bool {
	if (q.Unmatched && policy.Matches > 0) || (q.Excepted && len(policy.Exceptions) == 0) {
		return false
	}
	isInNamespace := len(q.Namespaces) == 0 || (policy.Namespace != "" && anyMatches(q.Namespaces, policy.Namespace))
	return isInNamespace && anyMatches(q.Kinds, policy.Kind) && (anyMatches(q.Names, policy.Name) || anyMatches(q.Names, policy.String()))
}

func anyMatches(patterns []string, text string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(strings.ToLower(pattern), strings.ToLower(text)) // Check has read the pattern.
		return matches
	})
}
