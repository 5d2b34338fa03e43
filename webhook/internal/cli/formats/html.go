package formats

import (
	"bytes"
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

//go:embed scan.html
var scanPage string

type page struct {
	Run
	Summary summary
}

type pageRule struct {
	ID, Title, Severity, Description string
	Findings                         int
	IsFirst                          bool
}

type pageFinding struct {
	Object  offline.ResourceID
	Status  engine.Status
	Message string
	Places  []string
}

type htmlReport struct {
	layout   *template.Template
	policies policyCache
	rules    map[string]*pageRule
	findings *spool.Groups[string]
}

// HTML returns a scan as one page that needs no script and loads nothing, with the most broken rules first.
func HTML(file *spool.File) Report {
	return &htmlReport{template.Must(template.New("scan").Parse(scanPage)), policyCache{}, map[string]*pageRule{}, spool.NewGroups[string](file)}
}

func (r *htmlReport) Add(outcome *offline.Outcome) error {
	if outcome.Err != nil {
		err := r.add(pageRule{ID: "Objects that could not be judged"}, pageFinding{outcome.Resource.ID, engine.StatusError, outcome.Err.Error(), nil})
		if err != nil {
			return err
		}
	}
	for _, result := range outcome.Results {
		facts, finding := r.policies.of(result.Policy), pageFinding{outcome.Resource.ID, result.Status, result.Message, nil}
		for _, violation := range result.Violations {
			finding.Places = append(finding.Places, describeAt(violation))
		}
		rule := pageRule{ID: result.RuleID(), Title: facts.annotation("title"), Severity: facts.severity(), Description: facts.annotation("description")}
		err := r.add(rule, finding)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *htmlReport) add(rule pageRule, finding pageFinding) error {
	r.rules[rule.ID] = cmp.Or(r.rules[rule.ID], &rule)
	r.rules[rule.ID].Findings++
	var row bytes.Buffer
	err := r.layout.ExecuteTemplate(&row, "finding", finding)
	if err != nil {
		return err
	}
	return r.findings.Append(rule.ID, row.Bytes())
}

func (r *htmlReport) Write(out io.Writer, run Run) error {
	err := r.layout.Execute(out, page{run, summarize(run.Counts)})
	if err != nil {
		return err
	}
	rules := slices.SortedFunc(maps.Values(r.rules), func(a, b *pageRule) int {
		return cmp.Or(cmp.Compare(b.Findings, a.Findings), cmp.Compare(a.ID, b.ID))
	})
	for i, rule := range rules {
		rule.IsFirst = i == 0
		err = r.writeRule(out, rule)
		if err != nil {
			return err
		}
	}
	return r.layout.ExecuteTemplate(out, "end of page", len(rules))
}

func (r *htmlReport) writeRule(out io.Writer, rule *pageRule) error {
	err := r.layout.ExecuteTemplate(out, "rule", rule)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, r.findings.Reader(rule.ID))
	if err != nil {
		return err
	}
	return r.layout.ExecuteTemplate(out, "end of rule", nil)
}
