package printer

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

var outcomeStyles = map[string]style{"pass": green, "true": green, "fail": red, "error": red, "false": yellow, "unavailable": yellow}

// byPolicy joins the steps that a policy has for each type of its rules.
func byPolicy(steps []engine.Step) []engine.Step {
	var joined []engine.Step
	places := map[[3]string]int{}
	for _, step := range steps {
		key := [3]string{step.Type, step.Subject, step.Detail}
		if i, seen := places[key]; seen {
			joined[i].Steps = slices.Concat(joined[i].Steps, step.Steps)
		} else {
			places[key], joined = len(joined), append(joined, step)
		}
	}
	return joined
}

// steps prints a trace as a tree. rails are the lines of the levels above.
func (t *Text) steps(rails string, steps []engine.Step) {
	for i, step := range steps {
		branch, rail := "├─ ", "│  "
		if i == len(steps)-1 {
			branch, rail = "└─ ", "   "
		}
		t.line(2, append([]span{{faint, rails + branch}}, describeStep(step)...)...)
		t.steps(rails+rail, step.Steps)
	}
}

func describeStep(step engine.Step) []span {
	spans := []span{{plain, step.Type}}
	switch {
	case step.Type == "match": // Its subject says whether it is match or exclude.
		spans[0].text = step.Subject
	case step.Subject != "":
		spans = append(spans, span{bold, " " + step.Subject})
	}
	detail := strings.TrimSpace(step.Detail)
	if step.Outcome != "" {
		spans = append(spans, span{plain, ": "}, span{outcomeStyles[step.Outcome], step.Outcome})
	}
	switch {
	case detail == "":
		return spans
	case step.Outcome != "":
		return append(spans, span{faint, " (" + detail + ")"})
	case step.Type == "variable" || step.Type == "context":
		return append(spans, span{plain, " = " + detail})
	}
	return append(spans, span{plain, ": " + detail})
}
