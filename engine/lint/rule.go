package lint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

// ruleLinter checks one rule, or one foreach of it.
type ruleLinter struct {
	*linter
	selection
	node cursor.Node
	// subject is what patterns and patches apply to.
	subject shapes
	scope   *scope
	use     *containerUse
	// depth counts the foreach loops around.
	depth int
	// isGuarded is set if preconditions may keep the body from running.
	isGuarded bool
	// isInGuard is set while preconditions are checked, and skipsUpdates if they let no update through.
	isInGuard, skipsUpdates bool
	// isHidden is set below a misspelt field, where no object can show a finding.
	isHidden bool
	// text is the rule as JSON.
	text string
}

func (l *linter) newRule(n cursor.Node, s selection, ruleType string) *ruleLinter {
	subject := l.subjectOf(s.kinds)
	request := &scope{members: map[string]shapes{"object": subject, "oldObject": subject}, isClosed: true}
	for name := range strings.FieldsSeq(requestFields) {
		request.members[name] = nil
	}
	known := &scope{members: map[string]shapes{"request": {{variables: request}}, "images": imagesVariable}}
	return &ruleLinter{linter: l, selection: s, node: n, subject: subject, use: l.containerUse(ruleType), scope: known, text: n.Value.String()}
}

const requestFields = "uid kind resource subResource requestKind requestResource requestSubResource name namespace operation userInfo roles clusterRoles dryRun options"

func (l *linter) rule(n cursor.Node) {
	validate, mutate, generate := n.Field("validate"), n.Field("mutate"), n.Field("generate")
	ruleType := ""
	if validate.Value.Len() > 0 {
		ruleType = "validate"
	} else if mutate.Value.Len() > 0 {
		ruleType = "mutate"
	}
	r := l.newRule(n, l.selection(n), ruleType)
	targets := mutate.Field("targets").Items()
	if len(targets) > 0 {
		var kinds []wanted
		for _, target := range targets {
			kinds = append(kinds, namedBy(target)...)
		}
		if r.subject = l.subjectOf(kinds); len(kinds) < len(targets) {
			r.subject = nil
		}
		r.scope.members["target"] = r.subject
		r.use = nil // A stored Pod's containers are nearly all immutable.
	}
	r.guard(n, ruleType != "" && len(targets) == 0)
	for _, target := range targets {
		r.guard(target, false)
	}
	if r.operations == admission.Delete {
		r.onlyDeletes(validate, mutate)
	}
	l.oldAction(validate.Field("failureAction"), validate.Field("failureActionOverrides"))
	r.texts(validate.Field("message"), unknownField.mildly())
	r.validation(validate, r.subject)
	r.celFields(n.Field("celPreconditions"))
	r.celFields(validate.Field("cel"))
	r.mutation(mutate, len(targets) == 0)
	r.generation(generate)
	r.verifyImages(n.Field("verifyImages"))
	r.verificationAnnotation()
}

func (l *linter) cleanup(spec cursor.Node) {
	r := l.newRule(spec, l.selection(spec), "")
	r.scope.members["target"] = r.subject
	r.guard(spec, false)
	r.conditions(spec.Field("conditions"), neverMatches)
}

func (r *ruleLinter) onlyDeletes(validate, mutate cursor.Node) {
	for _, key := range []string{"pattern", "anyPattern", "podSecurity"} {
		if n := validate.Field(key); n.IsSet() {
			r.report(n, neverFails.because("the rule matches only DELETE, which a %s does not judge", key).so("use deny").meaning(meantDeny, validate, ""))
		}
	}
	if mutate.Value.Len() > 0 && mutate.Value.Get("targets").Len() == 0 {
		r.report(mutate, neverMatches.because("the rule matches only DELETE, which cannot be mutated").so("match CREATE or UPDATE, or name targets").meaning(meantDeny, mutate, ""))
	}
}

// guard checks a context and preconditions. A request waits for them if isAtAdmission.
func (r *ruleLinter) guard(n cursor.Node, isAtAdmission bool) {
	isAtAdmission = isAtAdmission && r.isAtAdmission()
	for _, entry := range n.Field("context").Items() {
		var known shapes
		if variable := entry.Field("variable"); variable.Value.Get("value").IsNil() {
			known = r.query(variable.Field("jmesPath"))
		}
		r.texts(entry, unknownField)
		r.scope.members[entry.Value.Get("name").Str()] = known
		if isAtAdmission {
			r.apiCall(entry)
		}
	}
	r.isGuarded = r.isGuarded || n.Value.Get("preconditions").Len() > 0 || n.Value.Get("celPreconditions").Len() > 0
	r.isInGuard = true
	r.conditions(n.Field("preconditions"), neverMatches)
	r.isInGuard = false
}

// loop returns the linter for the body of a foreach.
func (r *ruleLinter) loop(n cursor.Node, isAtAdmission bool) *ruleLinter {
	inner := *r
	element := r.query(n.Field("list")).item()
	inner.scope, inner.depth = &scope{members: map[string]shapes{}, outer: r.scope}, r.depth+1
	inner.scope.members["element"], inner.scope.members["element"+strconv.Itoa(r.depth)] = element, element
	inner.guard(n, isAtAdmission)
	return &inner
}

// validation checks a validate, or one of its loops, whose patterns apply to subject.
func (r *ruleLinter) validation(n cursor.Node, subject shapes) {
	alternatives := n.Field("anyPattern").Items()
	for _, pattern := range append(alternatives, n.Field("pattern")) {
		r.picture(pattern, subject, spot{})
	}
	const fix = "add a field that must hold; ( ) is only the condition for the fields beside it"
	if pattern := n.Field("pattern"); pattern.Value.Kind() == value.Object && !asks(pattern.Value, false) {
		r.report(pattern, neverFails.because("apart from its conditions, the pattern asks for no value").so(fix).meaning(meantNoConditions, pattern, ""))
	}
	if len(alternatives) > 0 && !slices.ContainsFunc(alternatives, func(n cursor.Node) bool { return asks(n.Value, false) }) {
		r.report(n.Field("anyPattern"), neverFails.because("apart from their conditions, the patterns ask for no value").so(fix).
			meaning(meantNoConditions, n.Field("anyPattern"), ""))
	}
	for _, pattern := range alternatives {
		if !asks(pattern.Value, true) {
			r.report(pattern, neverFails.because("every object passes this pattern, and so the whole anyPattern").so(fix).meaning(meantNoItem, pattern, ""))
		}
	}
	r.conditions(n.Field("deny").Field("conditions"), neverFails)
	for _, item := range n.Field("foreach").Items() {
		inner := r.loop(item, true)
		element := inner.scope.members["element"]
		if value.Same(item.Value.Get("elementScope"), value.False) || !element.mayBe(value.Object) {
			element = subject
		}
		inner.validation(item, element)
	}
}

// asks reports whether some value would not pass a pattern. Its conditions count only if withConditions.
func asks(pattern value.Value, withConditions bool) bool {
	if !pattern.IsContainer() {
		return true
	}
	if pattern.Kind() == value.Array {
		return pattern.Len() == 0 || asks(pattern.Items()[0], withConditions) || pattern.Items()[0].Kind() == value.Object && pattern.Items()[0].Len() == 0
	}
	return slices.ContainsFunc(pattern.Members(), func(member value.Member) bool {
		switch anchor, _ := cursor.ParseAnchor(member.Key); anchor {
		case cursor.Conditional, cursor.Global:
			return withConditions
		case cursor.Equality:
			return strings.TrimSpace(member.Value.Str()) != "*" && asks(member.Value, withConditions)
		case cursor.NoAnchor:
			// An object that holds only optional fields must still be there.
			return asks(member.Value, withConditions) || !hasConditions(member.Value) && member.Key != "spec" && member.Key != "metadata" && member.Key != "containers"
		}
		return true
	})
}

func hasConditions(v value.Value) bool {
	return slices.ContainsFunc(v.Items(), hasConditions) ||
		slices.ContainsFunc(v.Members(), func(member value.Member) bool { return isCondition(member) || hasConditions(member.Value) })
}

func isCondition(member value.Member) bool {
	anchor, _ := cursor.ParseAnchor(member.Key)
	return anchor == cursor.Conditional || anchor == cursor.Global
}

func (r *ruleLinter) generation(n cursor.Node) {
	if kinds := namedBy(n); kinds != nil {
		r.picture(n.Field("data"), r.subjectOf(kinds), spot{isData: true, isNew: true})
	}
	r.texts(n.Field("name"), unknownField)
	r.texts(n.Field("namespace"), unknownField)
	for _, item := range n.Field("foreach").Items() {
		r.loop(item, false).generation(item)
	}
}

// report spares the engine a trial that could show nothing.
func (r *ruleLinter) report(at cursor.Node, n note) {
	if r.isHidden {
		n.claim.theory = noTheory
	}
	r.linter.report(at, n)
}
