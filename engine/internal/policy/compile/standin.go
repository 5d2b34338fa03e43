package compile

import (
	"cmp"
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// A host may have no room for a namespaced policy, and find that out after the policy's text has gone.
// So each keeps a short outline, from which a stand-in can be compiled at any time. An outline that would
// be too long is widened: first to the kinds that the policy matches, and then to every kind in its namespace.

const (
	maxOutlineBytes    = 1024
	maxOutlineTriggers = 8
)

var (
	anyConstraints = value.MustParse(`{"resourceRules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*", "*/*"]}]}`)
	everyKind      = value.MustParse(`["*", "*/*"]`)
)

// StandIn gives a small policy that matches all that p does, and whose every rule gives an error.
// It is nil if p has no rules, or is not a stored policy in a namespace.
func StandIn(p *program.Policy, reason string) *program.Policy {
	if p.Outline == "" {
		return nil
	}
	var arena *value.Arena
	docs, _ := source.Parse("outline", []byte(p.Outline))
	metadata := arena.With(docs[0].Value.Get("metadata"), "name", value.OfString(p.ID.Name))
	metadata = arena.With(metadata, "namespace", value.OfString(p.ID.Namespace))
	docs[0].Value = arena.With(docs[0].Value, "metadata", metadata)
	small := &program.Policy{Stored: true}
	compileInto(docs[0], small)
	if len(small.Rules) == 0 {
		return nil
	}
	small.Broken, small.Outline, small.HasNoRoom = reason, p.Outline, true
	makeStandIns(docs[0].Value, small)
	return small
}

// WideStandIn is a [StandIn] that matches every kind in p's namespace. There are only a few such outlines, so policies share them.
func WideStandIn(p *program.Policy, reason string) *program.Policy {
	if p.Outline == "" {
		return nil
	}
	var arena *value.Arena
	outline := value.MustParse(p.Outline)
	wide := arena.With(withOnly(outline, "apiVersion", "kind"), "metadata", value.EmptyObject)
	wide = arena.With(wide, "spec", widened(outline.Get("spec"), p.ID, false))
	return StandIn(&program.Policy{ID: p.ID, Outline: intern.String(string(value.AppendJSON(nil, wide)))}, reason)
}

// shortOutline is the JSON of a policy's outline. It has no name, so that tenants' copies share it.
func shortOutline(doc value.Value, id program.ID) string {
	var arena *value.Arena
	outline := withOnly(doc, "apiVersion", "kind")
	outline = arena.With(outline, "metadata", value.EmptyObject)
	spec := outlineOfSpec(doc.Get("spec"))
	if !spec.Get("rules").Exists() && !spec.Get("matchConstraints").Exists() {
		return ""
	}
	exact := arena.With(outline, "metadata", arena.With(value.EmptyObject, "annotations", withOnly(doc.At("metadata", "annotations"), controllersAnnotation)))
	text := value.AppendJSON(nil, arena.With(exact, "spec", spec))
	_, custom := splitControllers(doc.At("metadata", "annotations", controllersAnnotation).Str())
	triggers := triggersIn(spec) * int64(1+len(custom))
	if len(text) > maxOutlineBytes || triggers > maxOutlineTriggers || spec.Get("targetMatchConstraints").Exists() {
		// The annotation goes, so the kinds alone would leave its custom controllers out.
		wide := widened(spec, id, custom == nil)
		text = value.AppendJSON(nil, arena.With(outline, "spec", wide))
		if len(text) > maxOutlineBytes || triggersIn(wide) > maxOutlineTriggers {
			text = value.AppendJSON(nil, arena.With(outline, "spec", widened(spec, id, false)))
		}
	}
	return intern.String(string(text))
}

// triggersIn counts the kinds that an outline matches. A host keeps some hundred bytes for each operation on each.
func triggersIn(spec value.Value) (count int64) {
	for _, rule := range spec.Get("rules").Items() {
		count += int64(len(kindsIn(rule.Get("match"))))
	}
	for _, rule := range spec.At("matchConstraints", "resourceRules").Items() {
		count += int64(rule.Get("apiGroups").Len()) * int64(rule.Get("apiVersions").Len()) * int64(rule.Get("resources").Len())
	}
	return count
}

// widened drops an outline's selectors, names and conditions, and its kinds unless keepsKinds is set.
func widened(spec value.Value, id program.ID, keepsKinds bool) value.Value {
	var arena *value.Arena
	wide := value.EmptyObject
	if cmp.Or(spec.At("webhookConfiguration", "failurePolicy").Str(), spec.Get("failurePolicy").Str()) == "Ignore" {
		wide = arena.With(wide, "failurePolicy", value.OfString("Ignore"))
	}
	if id.Group == classicGroup {
		wide = arena.With(wide, "admission", value.OfBool(spec.Get("admission").Kind() != value.Bool || spec.Get("admission").IsTrue()))
		return arena.With(wide, "rules", mergedRules(spec, keepsKinds))
	}
	if actions := spec.Get("validationActions"); actions.Len() > 0 {
		action := "Audit"
		if mentions(actions, "Deny") {
			action = "Deny"
		}
		wide = arena.With(wide, "validationActions", value.OfItems([]value.Value{value.OfString(action)}))
	}
	if enabled := spec.At("evaluation", "admission", "enabled"); enabled.Kind() == value.Bool {
		wide = arena.With(wide, "evaluation", arena.With(value.EmptyObject, "admission", arena.With(value.EmptyObject, "enabled", enabled)))
	}
	constraints := withOnly(spec.Get("matchConstraints"), "resourceRules")
	if !keepsKinds {
		constraints = anyConstraints
	}
	return arena.With(wide, "matchConstraints", constraints)
}

// mergedRules gives one rule for all of an outline's that audit, one for those that enforce, and one for those that mutate.
func mergedRules(spec value.Value, keepsKinds bool) value.Value {
	var arena *value.Arena
	enforcesAll := mentions(withOnly(spec, "validationFailureAction", "validationFailureActionOverrides"), "Enforce", "enforce")
	kinds := map[string][]value.Value{}
	for _, rule := range spec.Get("rules").Items() {
		name := "audit"
		switch {
		case rule.Get("mutate").Exists() && rule.At("mutate", "targets").IsNil():
			name = "mutate"
		case !rule.Get("validate").Exists() && rule.Get("verifyImages").IsNil():
			continue // It writes objects, and decides no request.
		case enforcesAll || mentions(withOnly(rule, "validate", "verifyImages"), "Enforce", "enforce"):
			name = "enforce"
		}
		if kinds[name] = append(kinds[name], kindsIn(rule.Get("match"))...); !keepsKinds {
			kinds[name] = everyKind.Items()
		}
	}
	var rules []value.Value
	for _, body := range mergedBodies.Items() {
		if listed := kinds[body.Get("name").Str()]; listed != nil {
			resources := arena.With(value.EmptyObject, "kinds", distinct(listed))
			rules = append(rules, arena.With(body, "match", arena.With(value.EmptyObject, "resources", resources)))
		}
	}
	return value.OfItems(rules)
}

var mergedBodies = value.MustParse(`[{"name": "mutate", "mutate": {"patchStrategicMerge": {"metadata": {}}}},
	{"name": "enforce", "validate": {"failureAction": "Enforce", "deny": {}}}, {"name": "audit", "validate": {"failureAction": "Audit", "deny": {}}}]`)

// kindsIn gives the kinds that a match block can match.
func kindsIn(block value.Value) (kinds []value.Value) {
	filters := slices.Concat(block.Get("any").Items(), block.Get("all").Items())
	if filters == nil {
		filters = []value.Value{block}
	}
	for _, filter := range filters {
		listed := filter.At("resources", "kinds").Items()
		if len(listed) == 0 {
			return everyKind.Items()
		}
		kinds = append(kinds, listed...)
	}
	return kinds
}

func distinct(texts []value.Value) value.Value {
	var kept []value.Value
	seen := map[string]bool{}
	for _, text := range texts {
		if !seen[text.Str()] {
			kept, seen[text.Str()] = append(kept, text), true
		}
	}
	return value.OfItems(kept)
}

// mentions reports whether some string in v is one of words.
func mentions(v value.Value, words ...string) bool {
	return slices.Contains(words, v.Str()) ||
		slices.ContainsFunc(v.Items(), func(item value.Value) bool { return mentions(item, words...) }) ||
		slices.ContainsFunc(v.Members(), func(member value.Member) bool { return mentions(member.Value, words...) })
}
