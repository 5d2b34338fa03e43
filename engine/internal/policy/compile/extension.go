package compile

import (
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// Extension is a part of the language that a program links only if it imports the package that registers it.
// What no extension compiles is refused by name.
type Extension struct {
	Kinds []Kind
	// Bodies compile the bodies of kyverno.io rules, by their field: "validate.cel" or "verifyImages".
	// Each is given the whole rule, and sets its Script. One that is not under validate also sets its Phases.
	Bodies map[string]func(written cursor.Node, rule *program.Rule)
	// Sources compile context entries, by their field: "imageRegistry". The entry's jmesPath is applied to what one loads.
	Sources map[string]func(written cursor.Node) program.Source
	// Conditions compiles a webhook's matchConditions. Those that do not compile give an error when they run.
	Conditions func(list cursor.Node) program.Conditions
}

// extensions has the latest first, so that one can take over a kind from a package that it imports.
var extensions []Extension

// Register adds an extension. It may be called only from an init function.
func Register(extension Extension) { extensions = append([]Extension{extension}, extensions...) }

func extensionKinds(group string) (found []Kind) {
	for _, extension := range extensions {
		for _, k := range extension.Kinds {
			if k.Group == group {
				found = append(found, k)
			}
		}
	}
	return found
}

func compileByExtension(field string, body, written cursor.Node, rule *program.Rule) {
	for _, extension := range extensions {
		if compileBody, ok := extension.Bodies[field]; ok {
			compileBody(written, rule)
			return
		}
	}
	body.Refuse(field)
}

func compileSource(written cursor.Node) program.Source {
	for _, extension := range extensions {
		if compileEntry, ok := extension.Sources[written.Key()]; ok {
			return compileEntry(written)
		}
	}
	written.Refuse(written.Key())
	return nil
}

func compileCEL(n cursor.Node, rule *program.Rule) {
	body, preconditions := n.Field("validate").Field("cel"), n.OptionalChoice("celPreconditions")
	switch {
	case body.IsSet() && rule.Validation != nil:
		compileByExtension("validate.cel", body, n, rule)
	case preconditions.IsSet():
		preconditions.Errorf("celPreconditions go only with validate.cel").Suggest("use preconditions")
	}
}
