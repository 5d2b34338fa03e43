package cursor

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

// Allow reports each member of an object that is not among keys. It returns
// whether the node is an object.
func (n Node) Allow(keys ...string) bool {
	if !n.is(value.Object) {
		return false
	}
	for _, member := range n.Value.Members() {
		if slices.Contains(keys, member.Key) {
			continue
		}
		problem := n.Field(member.Key).Errorf("unknown field %q in %s", member.Key, n.Name())
		closest := diag.Closest(member.Key, keys)
		switch home := homes[member.Key]; {
		case home != "" && !strings.EqualFold(closest, member.Key) && closest != member.Key+"s":
			problem.Suggest("%q belongs %s", member.Key, home)
		case closest != "":
			problem.Suggest("did you mean %q?", closest)
		default:
			problem.Suggest("the fields here are %s", strings.Join(keys, ", "))
		}
	}
	return true
}

// Required reports the node if it is missing or an empty string, and returns it.
func (n Node) Required() Node {
	if !n.IsSet() || n.Value.Kind() == value.String && n.Value.Str() == "" {
		parent, _ := n.Parent()
		n.Errorf("%s needs %q", parent.Name(), n.Key())
	}
	return n
}

// OneOf returns a string that is among choices, or "" if it is missing or not.
func (n Node) OneOf(choices ...string) string {
	text := n.String()
	if text == "" || slices.Contains(choices, text) {
		return text
	}
	n.SuggestAmong(n.ValueErrorf("%q is not a value of %s", text, n.Name()), choices)
	return ""
}

// SuggestAmong names the choice that is closest to n's text, or else all of them.
func (n Node) SuggestAmong(problem *Problem, choices []string) {
	if closest := diag.Closest(n.Value.Str(), choices); closest != "" {
		problem.Suggest("did you mean %q?", closest)
	} else {
		problem.Suggest("the values are %s", strings.Join(choices, ", "))
	}
}

// Choice returns the one of keys that the object has. It reports an object
// with none of them or with several.
func (n Node) Choice(keys ...string) (chosen Node) {
	chosen = n.OptionalChoice(keys...)
	if !chosen.IsSet() {
		n.Errorf("%s needs one of %s", n.Name(), strings.Join(keys, ", "))
	}
	return chosen
}

// OptionalChoice is Choice for an object that may have none of the keys. An
// empty list or string is none, since tools that export policies write those.
func (n Node) OptionalChoice(keys ...string) (chosen Node) {
	for _, key := range keys {
		field := n.Field(key)
		switch kind := field.Value.Kind(); {
		case !field.IsSet(), kind == value.Array && field.Value.Len() == 0, kind == value.String && field.Value.Str() == "":
		case chosen.IsSet():
			field.Errorf("%q and %q cannot be used together", chosen.Key(), key)
		default:
			chosen = field
		}
	}
	return chosen
}

// homes says where a field goes, for one that is indented to the wrong level.
var homes = func() map[string]string {
	homes := map[string]string{}
	for home, keys := range map[string]string{
		"directly under spec": "rules background admission applyRules failurePolicy emitWarning webhookConfiguration " +
			"validationFailureAction validationFailureActionOverrides",
		"directly in a rule":                     "match exclude validate mutate generate imageExtractors",
		"directly in a rule or a foreach":        "preconditions context",
		"under validate":                         "pattern anyPattern deny message failureAction failureActionOverrides podSecurity allowExistingViolations",
		"under mutate":                           "patchStrategicMerge patchesJson6902 targets",
		"under validate, mutate or generate":     "foreach",
		"under generate":                         "synchronize clone cloneList",
		"under deny":                             "conditions",
		"under resources, in match or exclude":   "kinds names namespaces operations namespaceSelector",
		"beside resources, in match or exclude":  "subjects roles clusterRoles",
		"under selector or namespaceSelector":    "matchLabels matchExpressions",
		"in match, exclude, any or all":          "resources",
		"under variable, apiCall or a reference": "jmesPath",
	} {
		for key := range strings.FieldsSeq(keys) {
			homes[key] = home
		}
	}
	return homes
}()
