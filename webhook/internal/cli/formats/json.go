package formats

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

// jsonVersion changes when a field goes or changes its meaning, not when one is added.
const jsonVersion = 1

type jsonReport struct {
	Version     int              `json:"version"`
	Summary     summary          `json:"summary"`
	Diagnostics []jsonDiagnostic `json:"diagnostics"`
	Resources   []jsonResource   `json:"resources"`
}

type jsonPosition struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

type jsonDiagnostic struct {
	Severity   string       `json:"severity"`
	Message    string       `json:"message"`
	Suggestion string       `json:"suggestion,omitempty"`
	Feature    string       `json:"feature,omitempty"`
	Position   jsonPosition `json:"position,omitzero"`
}

type jsonResource struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Namespace  string          `json:"namespace,omitempty"`
	Name       string          `json:"name"`
	Position   jsonPosition    `json:"position"`
	Error      string          `json:"error,omitempty"`
	Results    []jsonResult    `json:"results"`
	Mutated    json.RawMessage `json:"mutated,omitempty"`
	Trace      []engine.Step   `json:"trace,omitempty"`
}

type jsonResult struct {
	Policy        string            `json:"policy"`
	Rule          string            `json:"rule"`
	Type          engine.RuleType   `json:"type"`
	Status        engine.Status     `json:"status"`
	Message       string            `json:"message,omitempty"`
	Violations    []jsonViolation   `json:"violations,omitempty"`
	Exceptions    []string          `json:"exceptions,omitempty"`
	Properties    map[string]string `json:"properties,omitempty"`
	Generated     []json.RawMessage `json:"generated,omitempty"`
	PatchedTarget json.RawMessage   `json:"patchedTarget,omitempty"`
}

type jsonViolation struct {
	Path     string       `json:"path,omitempty"`
	Found    string       `json:"found,omitempty"`
	Expected string       `json:"expected"`
	Check    string       `json:"check,omitempty"`
	Position jsonPosition `json:"position"`
}

type ownReport struct{ resources spooledList }

// JSON returns Stile's own report, which docs/cli.md describes.
func JSON(file *spool.File) Report {
	return &ownReport{spooledList{layout: indentedList("resources", 1), items: file}}
}

// YAML returns the same report as [JSON].
func YAML(file *spool.File) Report {
	return &ownReport{spooledList{layout: objectList("resources", AsYAML), items: file}}
}

func (r *ownReport) Add(outcome *offline.Outcome) error {
	return r.resources.add(newJSONResource(outcome))
}

func (r *ownReport) Write(out io.Writer, run Run) error {
	report := jsonReport{jsonVersion, summarize(run.Counts), []jsonDiagnostic{}, []jsonResource{}}
	for _, d := range run.Diagnostics {
		report.Diagnostics = append(report.Diagnostics, jsonDiagnostic{severityOf(d), d.Message, d.Suggestion, d.Feature, jsonPosition(d.Position)})
	}
	return r.resources.write(out, report)
}

func severityOf(d engine.Diagnostic) string {
	if d.Warning {
		return "warning"
	}
	return "error"
}

func newJSONResource(outcome *offline.Outcome) jsonResource {
	from, place := outcome.Resource, &locator{Outcome: outcome}
	resource := jsonResource{
		APIVersion: from.ID.APIVersion, Kind: from.ID.Kind, Namespace: from.ID.Namespace, Name: from.ID.Name,
		Position: jsonPosition(from.Doc.Position("")), Results: []jsonResult{}, Trace: outcome.Trace,
	}
	if outcome.Err != nil {
		resource.Error = outcome.Err.Error()
	}
	for i := range outcome.Results {
		result := &outcome.Results[i]
		resource.Results = append(resource.Results, newJSONResult(place, result))
		if (outcome.IsPinned || result.Type == engine.RuleMutate && result.Status == engine.StatusPass) && resource.Mutated == nil {
			resource.Mutated = HideSecret(outcome.Object, from.JSON)
		}
	}
	return resource
}

func newJSONResult(place *locator, from *offline.Result) jsonResult {
	result := jsonResult{
		Policy: from.Policy.ID.String(), Rule: from.Rule, Type: from.Type, Status: from.Status, Message: from.Message,
		Properties: from.Properties,
	}
	if !bytes.Equal(from.Target, from.PatchedTarget) {
		result.PatchedTarget = HideSecret(from.PatchedTarget, from.Target)
	}
	for _, v := range from.Violations {
		result.Violations = append(result.Violations, jsonViolation{v.Path, v.Found, v.Expected, v.Check, jsonPosition(place.at(v.Path))})
	}
	for _, exception := range from.Exceptions {
		result.Exceptions = append(result.Exceptions, exception.String())
	}
	for _, object := range from.Generated {
		result.Generated = append(result.Generated, HideSecret(object, nil))
	}
	return result
}
