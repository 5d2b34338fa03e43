package why

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// places finds a denial in the resource and in the policy.
func (a *admission) places(ctx context.Context, found *result) (violations []Violation, lines []Line) {
	stored := a.policies[found.Policy.ID()].Doc.JSON()
	body, pointer := bodyOf(parse(stored), found.Rule)
	var pointers []string
	for _, v := range found.Violations {
		violations = append(violations, a.locate(found, Violation{Path: v.Path, Found: v.Found, Expected: v.Expected}))
		if body["pattern"] != nil {
			pointers = append(pointers, inPattern(body["pattern"], pointer+"/pattern", a.asPodPath(found, v.Path)))
		}
	}
	if expression, at := a.failedExpression(ctx, found, body, pointer); at != "" {
		pointers = append(pointers, at)
		if !slices.ContainsFunc(violations, func(v Violation) bool { return v.Path != "" }) {
			violations = append(a.valuesRead(found, expression), Violation{Expected: strings.Join(strings.Fields(expression), " ")})
		}
	}
	if pointers == nil {
		pointers = []string{pointer + checkOf(body)}
	}
	doc, text, ok := asKubectlShows("", stored)
	if !ok {
		return violations, nil
	}
	texts := strings.Split(string(text), "\n")
	for _, pointer := range pointers {
		number := doc.Position(pointer).Line
		if number > 0 && number <= len(texts) && !slices.ContainsFunc(lines, func(l Line) bool { return l.Number == number }) {
			lines = append(lines, Line{number, strings.TrimSpace(texts[number-1])})
		}
	}
	return violations, lines
}

func (a *admission) locate(found *result, v Violation) Violation {
	if v.Path == "" {
		return v
	}
	judged, pointer := found.object, v.Path
	if judged == nil {
		judged = a.resource.JSON
	}
	for _, key := range slices.Backward(a.template) {
		judged, pointer = encode(object{key: parse(judged)}), "/"+key+pointer
	}
	position := formats.Locate(&offline.Outcome{Resource: a.resource, Object: judged}, pointer)
	v.File, v.Line = position.File, position.Line
	return v
}

// bodyOf returns the part of a policy that judges for a rule, and its JSON Pointer.
func bodyOf(policy object, name string) (object, string) {
	for i, rule := range items(child(policy, "spec"), "rules") {
		written, pointer := textOf(rule, "name"), decode.Item("/spec/rules", i)
		if name != written && name != offline.ControllerRuleName(written, false) && name != offline.ControllerRuleName(written, true) {
			continue
		}
		if validate := child(rule, "validate"); len(validate) > 0 {
			return validate, pointer + "/validate"
		}
		return rule, pointer
	}
	return child(policy, "spec"), "/spec"
}

// checkOf is the step from a body to its check.
func checkOf(body object) string {
	for _, key := range []string{"pattern", "anyPattern", "deny", "foreach", "podSecurity", "cel", "validations", "mutations", "verifyImages", "mutate"} {
		if body[key] != nil {
			return "/" + key
		}
	}
	return ""
}

// asPodPath is a path as the rule spells it, which for a controller's rule starts at the Pod's template.
func (a *admission) asPodPath(found *result, path string) string {
	if !strings.HasPrefix(found.Rule, "autogen-") {
		return path
	}
	return strings.TrimPrefix(path, a.podTemplate())
}

// podTemplate is the JSON Pointer of a controller's.
func (a *admission) podTemplate() string {
	return "/" + strings.Join(controllers[a.resource.ID.APIVersion+" "+a.resource.ID.Kind].podTemplate(), "/")
}

var anchor = regexp.MustCompile(`^[=X^<+]?\((.*)\)$`)

// inPattern follows a path of the object as far as a pattern has it.
func inPattern(pattern any, pointer, path string) string {
	for _, step := range strings.Split(path, "/")[1:] {
		if list, isList := pattern.([]any); isList && len(list) == 1 {
			pattern, pointer = list[0], decode.Item(pointer, 0)
			continue
		}
		members, _ := pattern.(object)
		pattern = nil
		for key, member := range members {
			if anchor.ReplaceAllString(key, "$1") == decode.Key(step) {
				pattern, pointer = member, decode.Child(pointer, key)
				break
			}
		}
	}
	return pointer
}

// failedExpression evaluates a policy in CEL again, since only a trace says which of its expressions is false.
func (a *admission) failedExpression(ctx context.Context, found *result, body object, pointer string) (expression, at string) {
	expressions, pointer := items(body, "validations"), pointer+"/validations"
	if cel := child(body, "cel"); cel != nil {
		expressions, pointer = items(cel, "expressions"), strings.TrimSuffix(pointer, "/validations")+"/cel/expressions"
	}
	review, err := a.review(found.object)
	if expressions == nil || err != nil || found.hook.mutates {
		return "", ""
	}
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	options := a.options(found.hook)
	options.Only, options.Explain = found.Policy.ID(), true
	var verdict engine.Result
	a.set.Validate(ctx, review, options, &verdict)
	for i, written := range expressions {
		if expression = textOf(written, "expression"); failsIn(verdict.Trace(), expression) {
			return expression, decode.Item(pointer, i) + "/expression"
		}
	}
	return "", ""
}

func failsIn(steps []engine.Step, expression string) bool {
	return slices.ContainsFunc(steps, func(step engine.Step) bool {
		isIt := step.Type == "expression" && slices.Equal(strings.Fields(step.Subject), strings.Fields(expression))
		return (isIt && step.Outcome != "true") || failsIn(step.Steps, expression)
	})
}

// fieldRead finds a chain of fields, and the bracket that makes the last of them a method.
var fieldRead = regexp.MustCompile(`(?:^|[^\w.])object((?:\.\??\w+)+)(\()?`)

// valuesRead gives the object's values at the fields that an expression names.
func (a *admission) valuesRead(found *result, expression string) (values []Violation) {
	const longest = 120
	judged := parse(formats.HideSecret(found.object, nil))
	for _, read := range fieldRead.FindAllStringSubmatch(expression, -1) {
		steps := strings.Split(strings.ReplaceAll(read[1], "?", ""), ".")[1:]
		if read[2] != "" {
			steps = steps[:len(steps)-1]
		}
		if len(steps) == 0 || judged == nil {
			continue
		}
		if a.seesTemplate(found) && !slices.Equal(steps, []string{"metadata", "namespace"}) && (steps[0] == "spec" || steps[0] == "metadata") {
			steps = append(strings.Split(a.podTemplate(), "/")[1:], steps...)
		}
		v := Violation{Path: "/" + strings.Join(steps, "/")}
		if value, has := child(judged, steps[:len(steps)-1]...)[steps[len(steps)-1]]; has {
			v.Found = string(encode(value))
		}
		if text := []rune(v.Found); len(text) > longest {
			v.Found = string(text[:longest]) + "... (" + strconv.Itoa(len(text)) + " characters)"
		}
		if !slices.ContainsFunc(values, func(other Violation) bool { return other.Path == v.Path }) {
			values = append(values, a.locate(found, v))
		}
	}
	return values
}

// seesTemplate reports whether a rule that is written for Pods has judged a controller.
func (a *admission) seesTemplate(found *result) bool {
	if found.Rule != "" {
		return strings.HasPrefix(found.Rule, "autogen-")
	}
	written := items(child(parse(a.policies[found.Policy.ID()].Doc.JSON()), "spec", "matchConstraints"), "resourceRules")
	isForOthers := func(rule object) bool { return string(encode(rule["resources"])) != `["pods"]` }
	return a.resource.ID.Kind != "Pod" && written != nil && !slices.ContainsFunc(written, isForOthers)
}
