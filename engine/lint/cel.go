package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// celPolicy checks a policy that selects by resource rules and decides in CEL.
func (l *linter) celPolicy(spec cursor.Node) {
	const mostKinds = 256
	var s selection
	rules := spec.Field("matchConstraints").Field("resourceRules").Items()
	if l.judgesPayloads() {
		rules = nil // They select nothing then.
	}
	for _, rule := range rules {
		groups, versions := rule.Value.Get("apiGroups").Items(), rule.Value.Get("apiVersions").Items()
		for _, resource := range rule.Field("resources").Items() {
			name, subresource, _ := strings.Cut(resource.Value.Str(), "/")
			if len(s.kinds) == mostKinds {
				break
			}
			w := wanted{match.Kind{Group: l.groupOf(name, groups), Version: only(versions), Kind: name, Subresource: subresource}, true, resource}
			if slices.ContainsFunc(groups, func(group value.Value) bool { return group.Str() == "*" }) {
				l.wildcard(w)
			}
			s.kinds = append(s.kinds, w)
		}
	}
	ruleType := ""
	if spec.Value.Get("validations").Len() > 0 {
		ruleType = "validate"
	}
	r := l.newRule(spec, s, ruleType)
	if spec.Value.Get("targetMatchConstraints").Exists() {
		r.subject = nil
	}
	r.celFields(spec)
	r.imageGlobs(spec.Field("matchImageReferences"))
	r.verificationAnnotation()
	if slices.ContainsFunc(s.kinds, func(w wanted) bool { return w.Kind.Kind != "pods" }) {
		// Such a policy gets no controller rules, however it spells their names.
		l.findings = slices.DeleteFunc(l.findings, func(f Finding) bool {
			return f.ID == suspect.id && strings.HasPrefix(f.Pointer, "/spec/autogen/podControllers/controllers/")
		})
		l.warned = nil
	}
}

// groupOf picks a resource's group. A rule lists groups and resources apart, so not every pair of them need exist.
func (l *linter) groupOf(resource string, groups []value.Value) string {
	isListed := func(group string) bool {
		return slices.ContainsFunc(groups, func(v value.Value) bool { return v.Str() == group })
	}
	if len(groups) == 1 || isListed("*") {
		return only(groups)
	}
	if slices.ContainsFunc(l.catalog.kinds, func(k Kind) bool { return k.Resource == resource && isListed(k.Group) }) {
		return "*"
	}
	// It is then no namesake of Kubernetes' own, but a resource of a group that is not known.
	for _, group := range groups {
		if !l.catalog.ownGroups[group.Str()] {
			return group.Str()
		}
	}
	return "*"
}

func only(choices []value.Value) string {
	if len(choices) == 1 {
		return choices[0].Str()
	}
	return "*"
}

// celFields checks every expression under root.
func (r *ruleLinter) celFields(root cursor.Node) {
	eachString(root, func(n cursor.Node) {
		if key := n.Key(); key == "messageExpression" || key == "valueExpression" {
			r.celPaths(n, unknownField.mildly())
		} else if key == "expression" {
			r.celPaths(n, unknownField)
			r.celCalls(n)
		}
	})
}

var (
	celToken = regexp.MustCompile(`(?s)//[^\n]*|'''.*?'''|""".*?"""|[rR]'[^']*'|[rR]"[^"]*"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\w+|\.\??|\S`)
	// celLoops name a variable for the items of their receiver.
	celLoops = []string{"all", "exists", "exists_one", "existsOne", "filter", "map", "sortBy"}
	// celBinders name variables too, of which nothing is known here.
	celBinders = []string{"bind", "optMap", "optFlatMap", "transformList", "transformMap", "transformMapEntry"}
)

// celFrame is an open bracket.
type celFrame struct {
	names map[string]shapes
	// result is what the text up to the closing bracket gives.
	result shapes
}

// celPaths follows chains of fields from the object, and from the variables of loops over its lists. It
// reads tokens and no syntax tree, so that a build without CEL can lint too. What it cannot follow is unknown.
func (r *ruleLinter) celPaths(n cursor.Node, c check) {
	tokens := append(celToken.FindAllString(n.Value.Str(), -1), "", "", "", "", "", "")
	frames := []celFrame{{names: map[string]shapes{"object": r.subject, "oldObject": r.subject}}}
	reading := r.newReader(n, n.Value.Str(), c)
	reading.isCEL = true
	defer reading.report()
	var is shapes
	for i := 0; tokens[i] != "" && len(frames) <= value.MaxDepth && !r.isFull(); i++ {
		switch token := tokens[i]; {
		case token[0] == '.' && tokens[i+2] == "(":
			frames, is, i = append(frames, celCall(is, tokens[i+1], tokens[i+3:])), nil, i+2
		case token[0] == '.':
			if i++; is.fieldNames() == nil && is.mayBe(value.Object) || strings.HasPrefix(tokens[i], "__") || tokens[i] == "`" {
				is = nil // A map's key may be escaped, as a keyword is.
			} else {
				is = reading.Field(is, tokens[i])
			}
		case token == "[":
			frames, is = append(frames, celFrame{result: is.item()}), nil
		case token == "(" || token == "{":
			frames, is = append(frames, celFrame{}), nil
		case strings.Contains(")]}", token) && len(frames) > 1:
			frames, is = frames[:len(frames)-1], frames[len(frames)-1].result
		default:
			is = nil
			for depth, frame := range frames {
				bound, isBound := frame.names[token]
				if isBound && depth == 0 && !readsAsPod(n, tokens[i+1:]) {
					bound = r.orController(bound)
				}
				if isBound {
					is = bound
				}
			}
		}
	}
}

// readsAsPod reports whether an expression is sure to find a Pod's fields in a controller, by the
// tokens after "object". Other spellings, and parts of a MutatingPolicy, read the controller itself.
func readsAsPod(n cursor.Node, rest []string) bool {
	path := n.Path()
	isInMutation := slices.Contains(path, "jsonPatch") || (slices.Contains(path, "variables") && rootOf(n).Value.At("spec", "mutations").Exists())
	return !isInMutation && rest[0] == "." && (rest[1] == "spec" || rest[1] == "metadata")
}

func rootOf(n cursor.Node) cursor.Node {
	for parent, hasParent := n.Parent(); hasParent; parent, hasParent = n.Parent() {
		n = parent
	}
	return n
}

// orController widens the subject of a rule for Pods by their controllers.
func (r *ruleLinter) orController(subject shapes) shapes {
	isPod := func(w wanted) bool { return w.Kind.Kind == "Pod" || w.Kind.Kind == "pods" }
	if !slices.ContainsFunc(r.kinds, isPod) {
		return subject
	}
	for _, kind := range program.ControllerKinds {
		controller := wanted{Kind: match.Kind{Group: kind.Group, Version: kind.Version, Kind: kind.Kind}}
		subject = either(subject, r.subjectOf([]wanted{controller}))
	}
	return subject
}

// celCall opens the brackets of a method, whose arguments start with rest.
func celCall(receiver shapes, method string, rest []string) (frame celFrame) {
	if method == "orValue" || method == "value" || method == "filter" {
		frame.result = receiver
	}
	if isLoop := slices.Contains(celLoops, method); isLoop || slices.Contains(celBinders, method) {
		if frame.names = map[string]shapes{rest[0]: nil}; rest[3] == "," && method != "map" && method != "bind" {
			frame.names[rest[2]] = nil
		} else if isLoop {
			frame.names[rest[0]] = receiver.item()
		}
	}
	return frame
}
