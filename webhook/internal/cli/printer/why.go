package printer

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/why"
)

// What fits on one screen, unless [Options.Detailed] is set.
const (
	mostViolations = 3
	mostRemarks    = 5
	longestRemark  = 110
	whyIndent      = 11
)

var (
	verdictStyles = map[why.Verdict]style{why.Admitted: green, why.Unknown: yellow, why.Denied: red}
	effectStyles  = map[why.Effect]style{why.Denies: red, why.Unjudged: yellow, why.Audits: yellow, why.Ignored: yellow}
)

// Why prints what becomes of each request, and the exceptions that would admit it.
func (t *Text) Why(report *why.Report) {
	for i, answer := range report.Answers {
		if i > 0 {
			t.line(0)
		}
		// A controller's Pods mostly fail as it does, so only what is new is shown of them.
		shown := map[string]bool{}
		for depth, request := range answer.Requests {
			t.judged(request, depth == 0, shown)
		}
		t.proposal(answer)
	}
	t.WhyNotes(report)
}

// WhyNotes prints what a report had to assume.
func (t *Text) WhyNotes(report *why.Report) {
	for _, note := range report.Notes {
		t.line(0, span{yellow, "note: "}, span{plain, note})
	}
}

func (t *Text) judged(request *why.Judged, isFirst bool, shown map[string]bool) {
	var fresh []why.Rule
	for _, rule := range request.Rules {
		name := strings.TrimPrefix(strings.TrimPrefix(rule.Rule, "autogen-"), "cronjob-")
		key := fmt.Sprintf("%q", []string{string(rule.Effect), rule.PolicyKind, rule.Policy, name})
		if isFirst || t.options.Detailed || (!shown[key] && (rule.Effect == why.Denies || rule.Effect == why.Unjudged)) {
			fresh = append(fresh, rule)
		}
		shown[key] = true
	}
	if !isFirst && !t.options.Detailed && fresh == nil && request.Verdict == why.Admitted {
		return
	}
	subject := fmt.Sprintf("%s %s %s as %s", request.Operation, request.Kind, path.Join(request.Namespace, request.Name), request.User)
	if !isFirst {
		subject = fmt.Sprintf("Then its %ss", request.Kind)
	}
	reason := request.Reason
	if request.Verdict == why.Denied && fresh == nil {
		reason += ", as above"
	} else if request.Verdict == why.Denied && countDenials(fresh) < countDenials(request.Rules) {
		reason += ", some as above"
	}
	verdict := span{verdictStyles[request.Verdict], string(request.Verdict)}
	t.line(0, span{bold, subject + ": "}, verdict, span{plain, " (" + reason + ")"})
	remarks := 0
	for _, rule := range fresh {
		if rule.Effect == why.Denies {
			t.denial(&rule)
			continue
		}
		remarks++
		if remarks <= mostRemarks || t.options.Detailed {
			t.remark(&rule)
		}
	}
	if remarks > mostRemarks && !t.options.Detailed {
		t.line(2, span{faint, fmt.Sprintf("and %d more that do not deny, which --explain lists", remarks-mostRemarks)})
	}
	if len(request.Trace) > 0 {
		t.line(2, span{bold, "explanation"})
		t.steps("", byPolicy(request.Trace))
	}
}

func countDenials(rules []why.Rule) (count int) {
	for i := range rules {
		if rules[i].Effect == why.Denies {
			count++
		}
	}
	return count
}

func effectLabel(effect why.Effect) span {
	return span{effectStyles[effect], fmt.Sprintf("%-9s", effect)}
}

// remark gives one line to a rule that does not deny.
func (t *Text) remark(rule *why.Rule) {
	detail := []rune(rule.Message + strings.Join(rule.Exceptions, ", "))
	if len(detail) > longestRemark && rule.Effect != why.Unjudged && !t.options.Detailed {
		detail = append(detail[:longestRemark], []rune("...")...)
	}
	t.line(2, effectLabel(rule.Effect), span{plain, rule.ID()}, span{faint, strings.TrimSuffix(": "+string(detail), ": ")})
}

func (t *Text) denial(rule *why.Rule) {
	t.line(2, effectLabel(rule.Effect), span{bold, rule.ID()}, span{plain, strings.TrimSuffix(": "+rule.Message, ": ")})
	violations, lines := rule.Violations, rule.Lines
	if !t.options.Detailed {
		violations, lines = violations[:min(len(violations), mostViolations)], lines[:min(len(lines), mostViolations)]
	}
	for _, v := range violations {
		text := strings.TrimSuffix(formats.Describe(engine.Violation{Path: v.Path, Found: v.Found, Expected: v.Expected}), ", expected ")
		spans := []span{{plain, text}}
		if v.Path != "" {
			spans = slices.Insert(spans, 0, span{faint, fmt.Sprintf("%s:%d ", v.File, v.Line)}, span{bold, v.Path}, span{plain, ": "})
		}
		t.line(whyIndent, spans...)
	}
	if more := len(rule.Violations) - len(violations); more > 0 {
		t.line(whyIndent, span{faint, fmt.Sprintf("and %d more, which --explain lists", more)})
	}
	for _, line := range lines {
		t.line(whyIndent, span{faint, fmt.Sprintf("%s/%s:%d ", strings.ToLower(rule.PolicyKind), path.Base(rule.Policy), line.Number)}, span{plain, line.Text})
	}
}

func (t *Text) proposal(answer *why.Answer) {
	if answer.NoException != "" {
		t.line(0, span{plain, "No exception is shown: " + answer.NoException + "."})
	}
	if answer.Exceptions == "" {
		return
	}
	what := "it"
	if len(answer.Requests) > 1 {
		what = "it and its Pods"
	}
	if slices.ContainsFunc(answer.Requests, hasUnjudgedRules) {
		what += ", as far as can be judged"
	}
	t.line(0)
	t.line(0, span{bold, "# This would admit " + what + ". --output-format exception prints it alone."})
	if len(answer.Requests) > 1 {
		t.line(0, span{yellow, "# It also admits any other workload there whose name starts in the same way."})
	}
	for text := range strings.Lines(answer.Exceptions) {
		t.line(0, span{plain, strings.TrimSuffix(text, "\n")})
	}
}

func hasUnjudgedRules(request *why.Judged) bool {
	return request.Verdict == why.Unknown || slices.ContainsFunc(request.Rules, func(rule why.Rule) bool { return rule.Effect == why.Unjudged })
}
