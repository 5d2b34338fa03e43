package formats

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

//go:embed scan.html
var scanPage string

type page struct {
	Scan        *Scan
	Summary     summary
	Diagnostics engine.Diagnostics
	Rules       []*pageRule
}

type pageRule struct {
	ID, Title, Severity, Description string
	Findings                         []pageFinding
}

type pageFinding struct {
	Object  offline.ResourceID
	Status  engine.Status
	Message string
	Places  []string
}

// HTML writes a scan as one page that needs no script and loads nothing, with the most broken rules first.
func HTML(out io.Writer, run Run) error {
	rules, policies := map[string]*pageRule{}, policyCache{}
	add := func(rule pageRule, finding pageFinding) {
		rules[rule.ID] = cmp.Or(rules[rule.ID], &rule)
		rules[rule.ID].Findings = append(rules[rule.ID].Findings, finding)
	}
	for _, outcome := range run.Outcomes {
		if outcome.Err != nil {
			add(pageRule{ID: "Objects that could not be judged"}, pageFinding{outcome.Resource.ID, engine.StatusError, outcome.Err.Error(), nil})
		}
		for _, result := range outcome.Results {
			facts, finding := policies.of(result.Policy), pageFinding{outcome.Resource.ID, result.Status, result.Message, nil}
			for _, violation := range result.Violations {
				finding.Places = append(finding.Places, describeAt(violation))
			}
			add(pageRule{result.RuleID(), facts.annotation("title"), facts.severity(), facts.annotation("description"), nil}, finding)
		}
	}
	layout, err := template.New("scan").Parse(scanPage)
	if err != nil {
		return err
	}
	return layout.Execute(out, page{run.Scan, summarize(run.counts()), run.Diagnostics, slices.SortedFunc(maps.Values(rules), func(a, b *pageRule) int {
		return cmp.Or(cmp.Compare(len(b.Findings), len(a.Findings)), cmp.Compare(a.ID, b.ID))
	})})
}
