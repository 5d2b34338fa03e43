package compile

import (
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/condition"
	"github.com/stile-policy/stile/engine/internal/rule/pattern"
	"github.com/stile-policy/stile/engine/internal/rule/podsecurity"
)

func compileValidation(n cursor.Node) *program.Validation {
	if !n.Allow("message", "failureAction", "failureActionOverrides", "allowExistingViolations",
		"pattern", "anyPattern", "deny", "foreach", "podSecurity", "cel", "manifests", "assert") {
		return nil
	}
	return &program.Validation{
		Check:         compileCheck(n.Choice("pattern", "anyPattern", "deny", "foreach", "podSecurity", "cel", "manifests", "assert")),
		Message:       template.CompileMessage(n.Field("message")),
		Action:        compileAction(n.Field("failureAction"), n.Field("failureActionOverrides")),
		AllowExisting: n.Field("allowExistingViolations").Bool(true),
	}
}

func compileCheck(n cursor.Node) (check program.Check) {
	switch n.Key() {
	case "pattern":
		check.Patterns = []*pattern.Pattern{compilePattern(n, &check.Holes)}
	case "anyPattern":
		check.AnyPattern = true
		for _, item := range n.Items() {
			check.Patterns = append(check.Patterns, compilePattern(item, &check.Holes))
		}
	case "deny":
		n.Allow("conditions")
		check.IsDeny, check.Deny = true, condition.Compile(n.Field("conditions"))
	case "podSecurity":
		check.PodSecurity = podsecurity.Compile(n)
	case "cel": // It is the rule's script.
	case "foreach":
		for _, item := range n.Items() {
			check.ForEach = append(check.ForEach, compileCheckLoop(item))
		}
	default:
		n.Refuse("validate." + n.Key())
	}
	return check
}

func compilePattern(n cursor.Node, holes *template.Holes) *pattern.Pattern {
	if n.Value.Kind() != value.Object && !template.HasVariables(n.Value.Str()) {
		problem := n.ValueErrorf("a pattern must be an object")
		if n.Key() == "pattern" && n.Value.Kind() == value.Array {
			problem.Suggest("a list of alternatives goes under anyPattern")
		}
	}
	return pattern.Compiler{Site: template.Site{Root: n, Subject: objectVariable}, Holes: holes}.Compile(n)
}

func compileCheckLoop(n cursor.Node) program.CheckLoop {
	n.Allow("list", "elementScope", "context", "preconditions", "pattern", "anyPattern", "deny", "foreach")
	loop := program.CheckLoop{Loop: compileLoop(n), Check: compileCheck(n.Choice("pattern", "anyPattern", "deny", "foreach"))}
	if scope := n.Field("elementScope"); scope.Bool(false) {
		loop.Scope = program.ScopeElement
	} else if scope.IsSet() {
		loop.Scope = program.ScopeOuter
	}
	return loop
}
