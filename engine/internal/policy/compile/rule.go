package compile

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/condition"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// objectVariable is what {{ @ }} is relative to.
const objectVariable = "request.object"

func compileRule(n cursor.Node) (rule program.Rule) {
	if !n.Required().Allow("name", "context", "reportProperties", "match", "exclude", "imageExtractors", "preconditions",
		"celPreconditions", "mutate", "validate", "generate", "verifyImages", "skipBackgroundRequests") {
		return rule
	}
	firstUse := len(n.Report().Uses)
	rule = program.Rule{
		Name:    n.Field("name").Required().String(),
		Match:   compileMatch(n.Field("match")),
		Exclude: match.Compile(n.Field("exclude")),
		Guard:   compileGuard(n),
	}
	if len(rule.Name) > program.MaxRuleName {
		n.Field("name").Warnf("this name is longer than the %d bytes that Kyverno allows", program.MaxRuleName)
	}
	n.Field("skipBackgroundRequests").Bool(true)
	rule.Extractors, rule.Confidential = compileExtractors(n.Field("imageExtractors")), looksUp(n.Value)
	if properties := n.Field("reportProperties"); len(properties.Members()) > 0 {
		rule.Properties = new(template.CompileTree(properties))
	}

	switch body := withoutEmptyObjects(n).Choice("validate", "mutate", "generate", "verifyImages"); body.Key() {
	case "validate":
		rule.Phases, rule.Validation = program.Validate, compileValidation(body)
		rule.IsPlain = isPlain(&rule)
	case "mutate":
		compileMutateRule(body, &rule)
	case "generate":
		rule.Phases, rule.Generation = program.Generate, compileGeneration(body)
	default:
		compileByExtension(body.Key(), body, n, &rule)
	}
	compileCEL(n, &rule)
	rule.ReadsRoles = slices.ContainsFunc(n.Report().Uses[firstUse:], readsRoles)
	return rule
}

// withoutEmptyObjects hides the "generate: {clone: {}}" and the like that old
// releases of Kyverno stored in every rule.
func withoutEmptyObjects(rule cursor.Node) cursor.Node {
	for _, member := range rule.Value.Members() {
		if isEmptyBody(member.Value) {
			rule.Value = (*value.Arena)(nil).With(rule.Value, member.Key, value.Value{})
		}
	}
	return rule
}

func isEmptyBody(v value.Value) bool {
	return v.Kind() == value.Object && !slices.ContainsFunc(v.Members(), func(member value.Member) bool {
		return (member.Key != "clone" && member.Key != "cloneList") || !isEmptyBody(member.Value)
	})
}

func readsRoles(use cursor.Use) bool {
	return len(use.Path) > 1 && use.Path[0] == "request" && (use.Path[1] == "roles" || use.Path[1] == "clusterRoles")
}

func compileMatch(n cursor.Node) *match.Block {
	problems := n.Report().Count()
	block := match.Compile(n.Required())
	if block == nil && n.Report().Count() == problems {
		n.Errorf("match is empty, so the rule would never apply").Suggest("name some kinds under any: [resources: …]")
	}
	return block
}

func compileGuard(n cursor.Node) program.Guard {
	return program.Guard{Context: compileContext(n.Field("context")), Preconditions: condition.Compile(n.Field("preconditions"))}
}

func compileLoop(n cursor.Node) program.Loop {
	return program.Loop{List: template.CompileQuery(n.Field("list").Required()), Guard: compileGuard(n)}
}

func isPlain(rule *program.Rule) bool {
	if rule.Validation == nil { // It is not an object, which has been reported.
		return false
	}
	check := &rule.Validation.Check
	isBare := rule.Match != nil && rule.Exclude == nil && rule.Guard.Preconditions == nil && rule.Properties == nil
	return isBare && len(check.Patterns) > 0 && len(check.Holes) == 0 && check.Patterns[0].IsPlain()
}
