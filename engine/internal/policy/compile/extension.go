package compile

import (
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// CEL is set when the program imports engine/cel, and is nil otherwise.
var CEL Extension

// Extension compiles what is written in CEL.
type Extension interface {
	// Kind checks that it can compile a kind, and says whether that is namespaced.
	Kind(root cursor.Node, kind admission.GroupVersionKind) (namespaced, ok bool)
	// Policy compiles a document of such a kind, whose ID is set.
	Policy(root cursor.Node, p *program.Policy)
	// Rule compiles the celPreconditions and validate.cel of a kyverno.io rule.
	Rule(rule cursor.Node, matched *match.Block) program.Script
	// Conditions compiles a webhook's matchConditions. Those that do not compile give an error when they run.
	Conditions(list value.Value) program.Conditions
}

func findCELKind(root cursor.Node, given admission.GroupVersionKind) *kind {
	if CEL == nil {
		root.Field("kind").Refuse(given.Kind)
		return nil
	}
	namespaced, ok := CEL.Kind(root, given)
	if !ok {
		return nil
	}
	return &kind{group: given.Group, name: given.Kind, namespaced: namespaced, compile: CEL.Policy}
}

func compileRuleScript(n cursor.Node, rule *program.Rule) {
	body, preconditions := n.Field("validate").Field("cel"), n.OptionalChoice("celPreconditions")
	switch {
	case CEL == nil:
		body.Refuse("validate.cel")
		preconditions.Refuse("celPreconditions")
	case body.IsSet() && rule.Validation != nil:
		// As in Kyverno, the old object is no excuse here: an expression can look at it by itself.
		rule.Script, rule.Validation.AllowExisting = CEL.Rule(n, rule.Match), false
	case preconditions.IsSet():
		preconditions.Errorf("celPreconditions go only with validate.cel").Suggest("use preconditions")
	}
}
