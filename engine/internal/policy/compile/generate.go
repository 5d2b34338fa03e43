package compile

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

var (
	identityFields  = []string{"apiVersion", "kind", "namespace", "name", "uid"}
	blueprintFields = slices.Concat(identityFields, []string{"data", "clone", "cloneList"})
)

func compileGeneration(n cursor.Node) *program.Generation {
	if !n.Allow(slices.Concat(blueprintFields, []string{"foreach", "synchronize", "generateExisting", "orphanDownstreamOnPolicyDelete"})...) {
		return nil
	}
	for _, key := range []string{"synchronize", "generateExisting", "orphanDownstreamOnPolicyDelete"} {
		n.Field(key).Bool(false)
	}
	generation := new(program.Generation)
	if withoutEmptySources(n).OptionalChoice("data", "clone", "cloneList", "foreach").Key() != "foreach" {
		generation.Blueprint = compileBlueprint(n)
		return generation
	}
	for _, item := range n.Field("foreach").Items() {
		item.Allow(slices.Concat(blueprintFields, []string{"list", "context", "preconditions"})...)
		generation.ForEach = append(generation.ForEach, program.GenerationLoop{Loop: compileLoop(item), Blueprint: compileBlueprint(item)})
	}
	return generation
}

func withoutEmptySources(n cursor.Node) cursor.Node {
	for _, key := range []string{"clone", "cloneList"} {
		if isEmptyBody(n.Value.Get(key)) {
			n.Value = (*value.Arena)(nil).With(n.Value, key, value.Value{})
		}
	}
	return n
}

func compileBlueprint(n cursor.Node) template.Tree {
	n = withoutEmptySources(n)
	checkIdentity(n)
	source := n.OptionalChoice("data", "clone", "cloneList")
	switch source.Key() {
	case "data":
		if source.Value.Kind() != value.Object && !template.HasVariables(source.Value.Str()) {
			source.ValueErrorf("data must be an object")
		}
	case "clone":
		source.Allow("namespace", "name")
		checkIdentity(source)
		source.Field("name").Required()
	case "cloneList":
		source.Allow("namespace", "kinds", "selector")
		checkIdentity(source)
		source.Field("kinds").Required().Strings()
		checkSelector(source.Field("selector"))
	}
	if source.Key() != "cloneList" {
		n.Field("kind").Required()
		n.Field("name").Required()
	}
	return template.CompileTree(n.Holding(withOnly(n.Value, blueprintFields...)))
}

func checkIdentity(n cursor.Node) {
	for _, key := range identityFields {
		_ = n.Field(key).String()
	}
	if uid := n.Field("uid"); uid.Value.Str() != "" {
		uid.Warnf("uid has no effect: an object is chosen by its kind, namespace and name").Suggest("remove it")
	}
}

// checkSelector checks a selector now, unless variables make it wait for a request.
func checkSelector(n cursor.Node) {
	if !template.Varies(n.Value) {
		match.CompileSelector(n)
	}
}

// withOnly returns an object with some of another's members.
func withOnly(object value.Value, keys ...string) value.Value {
	isUnwanted := func(m value.Member) bool { return !slices.Contains(keys, m.Key) }
	return value.OfMembers(slices.DeleteFunc(slices.Clone(object.Members()), isUnwanted))
}

func compileTargets(n cursor.Node) []program.Target {
	selectionFields := append([]string{"selector"}, identityFields...)
	var targets []program.Target
	for _, item := range n.Items() {
		item.Allow(append([]string{"context", "preconditions"}, selectionFields...)...)
		checkIdentity(item)
		checkSelector(item.Field("selector"))
		item.Field("kind").Required()
		targets = append(targets, program.Target{Selection: template.CompileTree(item.Holding(withOnly(item.Value, selectionFields...))), Guard: compileGuard(item)})
	}
	return targets
}
