package compile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

var (
	// globalNames are the variables that every rule has.
	globalNames      = []string{"request", "images", "serviceAccountName", "serviceAccountNamespace"}
	reservedNames    = slices.Concat(globalNames, []string{"element", "elementIndex"})
	elementName      = regexp.MustCompile(`^element(?:Index)?(\d*)$`)
	innerVariable    = regexp.MustCompile(`\{\{-?\s*([^{}]*)\}\}`)
	comparesWithNull = regexp.MustCompile(`[=!]=\s*null\b|\bnull\s*[=!]=`)
	// Kyverno lets through any expression that calls a function or mentions a built-in variable.
	excuses = []string{"(", "@", "request", "element", "image", "serviceAccountName"}
)

func (c *checker) checkVariables(rule checkedRule) {
	scopes := scopes{rule: rule.node, phases: rule.Phases}
	for _, use := range rule.uses {
		// A rule with targets keeps the user of the request that set it off.
		if name := userVariable(use.Path); name != "" && c.policy.Background && !c.hasTargets {
			const format = "no user takes part in a background scan, so it has no %s"
			if template.HasVariables(use.At.Value.Str()) {
				use.At.ClusterErrorf("variable {{%s}} is not allowed: "+format, strings.Join(use.Path, "."), name).Near(name).Suggest(disableBackground)
			} else if rule.Phases.Has(program.Validate) {
				use.At.Warnf(format, name).Near(name).Suggest(disableBackground)
			}
		}
		scopes.check(use)
	}
}

// userVariable returns the name of the variable at path, if it describes the user.
func userVariable(path []string) string {
	switch {
	case path[0] == "serviceAccountName", path[0] == "serviceAccountNamespace":
		return path[0]
	case path[0] == "request" && len(path) > 1 && slices.Contains([]string{"userInfo", "roles", "clusterRoles"}, path[1]):
		return "request." + path[1]
	}
	return ""
}

// scopes knows which variables each place in a rule can see.
type scopes struct {
	rule   cursor.Node
	phases program.Phase
	// first gives the index of a name's first entry in a context. It is filled on first use.
	first    map[declaration]int
	names    []string
	reported int
}

// declaration is a name in the context at a path within the rule.
type declaration struct{ holder, name string }

// anyTarget holds the entries of all targets, any of which the patch may read.
const anyTarget = "mutate/targets"

// check reports a use of a variable that nothing defines at its place.
func (s *scopes) check(use cursor.Use) {
	const maxReported = 50 // Each report searches all the names.
	name := use.Path[0]
	if slices.Contains(globalNames, name) || name == template.RequestAsSent || name == template.RequestWithoutView || s.reported == maxReported {
		return
	}
	if s.first == nil {
		s.first = map[declaration]int{}
		s.declare(s.rule.Value, "")
	}
	path := use.At.Path()[len(s.rule.Path()):]
	if s.isDeclared(name, path) || (name == "target" && s.hasTarget(path)) || isElement(name, path) {
		return
	}
	report := use.At.Warnf
	if s.kyvernoRefuses(use, path) {
		report = use.At.ClusterErrorf
	} else if name == "null" && comparesWithNull.MatchString(use.At.Value.Str()) {
		return // In a comparison an undefined name is null, so this works as it reads.
	}
	s.reported++
	switch {
	case slices.Contains(s.names, name):
		report("the context entry %q cannot be seen from here", name).Near(name).
			Suggest("an entry is seen by the entries after it, and within the rule, foreach or target that declares it")
	case elementName.MatchString(name):
		report("%q is defined only within a foreach, and each number by one more level of them", name).Near(name)
	case name == "target":
		report(`"target" is defined only once a target of mutate.targets is chosen`).Near(name).
			Suggest("use it in the patch, or in the target's own context or preconditions")
	case name == "null", name == "true", name == "false":
		report("%s is read as the name of a variable, which nothing defines", name).Near(name).Suggest("write `%s`, with the backticks", name)
	default:
		problem := report("nothing defines the variable %q", name).Near(name).Suggest("add a context entry with that name")
		if closest := diag.Closest(name, slices.Concat(s.names, reservedNames)); closest != "" {
			problem.Suggest("did you mean %q?", closest)
		} else if slices.Contains([]string{"object", "oldObject", "userInfo", "operation", "namespace"}, name) {
			problem.Suggest("did you mean %q?", "request."+name)
		}
	}
}

// declare records the contexts of holder, which is at path, and of all within it.
func (s *scopes) declare(holder value.Value, path string) {
	for i, entry := range slices.Backward(holder.Get("context").Items()) {
		name := entry.Get("name").Str()
		s.first[declaration{path, name}], s.names = i, append(s.names, name)
		if strings.HasPrefix(path, anyTarget) {
			s.first[declaration{anyTarget, name}] = i
		}
	}
	for _, key := range [...]string{"validate", "mutate", "generate"} {
		if path == "" && !holder.Get(key).IsNil() {
			s.declare(holder.Get(key), key)
		}
	}
	for _, key := range [...]string{"foreach", "targets"} {
		for i, item := range holder.Get(key).Items() {
			s.declare(item, path+"/"+key+"/"+strconv.Itoa(i))
		}
	}
}

func (s *scopes) isDeclared(name string, path []string) bool {
	for depth, key := range path {
		holder := strings.Join(path[:depth], "/")
		index, ok := s.first[declaration{holder, name}]
		switch {
		case !ok:
		case key == "context":
			if reader, _ := strconv.Atoi(path[depth+1]); index < reader {
				return true
			}
		// A list and a target are chosen before their own context is loaded.
		case key == "preconditions", key != "list" && !strings.HasPrefix(holder, anyTarget):
			return true
		}
	}
	_, inTarget := s.first[declaration{anyTarget, name}]
	return inTarget && path[0] == "mutate" && path[1] != "targets"
}

func (s *scopes) hasTarget(path []string) bool {
	if !s.phases.Has(program.MutateExisting) || path[0] != "mutate" {
		return s.phases.Has(program.Cleanup)
	}
	return path[1] != "targets" || (len(path) > 3 && (path[3] == "context" || path[3] == "preconditions"))
}

// isElement reports whether name is a variable of one of the loops around path.
func isElement(name string, path []string) bool {
	loops := 0
	for rest := path[1:]; len(rest) > 2 && rest[0] == "foreach" && rest[2] != "list"; rest = rest[2:] {
		loops++
	}
	if name == "element" || loops == 0 {
		return loops > 0
	}
	parts := elementName.FindStringSubmatch(name)
	if parts == nil {
		return false
	}
	level, _ := strconv.Atoi(parts[1])
	return level < loops
}

// kyvernoRefuses tells which undefined variables Kyverno notices: those in
// braces, in an expression that does not look as if it could be defined.
func (s *scopes) kyvernoRefuses(use cursor.Use, path []string) bool {
	name := use.Path[0]
	if s.phases.Has(program.Cleanup) {
		return false
	}
	return slices.ContainsFunc(innerVariable.FindAllStringSubmatch(use.At.Value.Str(), -1), func(found []string) bool {
		expression := strings.ReplaceAll(found[1], `"`, "")
		if !strings.HasPrefix(expression, name) {
			return false
		}
		if elementName.MatchString(name) {
			return !slices.Contains(path, "foreach")
		}
		return !slices.ContainsFunc(excuses, func(word string) bool { return strings.Contains(expression, word) }) &&
			!slices.ContainsFunc(s.names, func(declared string) bool { return strings.HasPrefix(expression, declared) })
	})
}
