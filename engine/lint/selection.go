package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// selection is what a rule's match asks for.
type selection struct {
	kinds      []wanted
	operations admission.Operation
}

func kindsOf(filter cursor.Node) (kinds []wanted) {
	for _, item := range filter.Field("resources").Field("kinds").Items() {
		if k, ok := match.ParseKind(item.Value.Str()); ok {
			kinds = append(kinds, wanted{Kind: k, at: item})
		}
	}
	return kinds
}

func operationsOf(filter cursor.Node) (operations admission.Operation) {
	for _, item := range filter.Value.At("resources", "operations").Items() {
		operations |= admission.ParseOperation(item.Str())
	}
	if operations == 0 {
		return admission.AnyOperation
	}
	return operations
}

// selection checks a match and an exclude.
func (l *linter) selection(rule cursor.Node) (s selection) {
	block := rule.Field("match")
	isAll := block.Value.Get("any").Len() == 0 && block.Value.Get("all").Len() > 1
	if isAll {
		s.operations = admission.AnyOperation
	}
	var first []wanted
	for _, filter := range compile.FiltersOf(block) {
		kinds := kindsOf(filter)
		if s.kinds = append(s.kinds, kinds...); !isAll {
			s.operations |= operationsOf(filter)
		} else if s.operations &= operationsOf(filter); s.operations == 0 || first != nil && kinds != nil && !overlap(first, kinds) {
			l.report(filter, neverMatches.because("no request can match this and the other items of all").so("write any in place of all").
				meaning(meantKey, block.Field("all"), "any"))
		}
		if first == nil {
			first = kinds
		}
		l.names(filter.Field("resources"), neverMatches)
	}
	for _, w := range s.kinds {
		l.wildcard(w)
	}
	for _, filter := range compile.FiltersOf(rule.Field("exclude")) {
		for _, w := range kindsOf(filter) {
			l.find(w, check.mildly)
		}
		l.names(filter.Field("resources"), neverMatches.mildly())
		resources := filter.Value.Get("resources")
		isAlone := filter.Value.Len() == 1 && resources.Len() == 1 && rule.Value.At("exclude", "all").Len() <= 1
		if isAlone && slices.ContainsFunc(resources.Get("namespaces").Items(), func(v value.Value) bool { return v.Str() == "*" }) {
			l.report(filter, neverMatches.because("this excludes every namespace").so("name those to leave out").meaning(meantNoItem, filter, ""))
		}
	}
	l.oldSelection(block)
	l.oldSelection(rule.Field("exclude"))
	return s
}

func overlap(a, b []wanted) bool {
	names := map[string]bool{}
	for _, w := range a {
		names[w.Kind.Kind] = true
	}
	// A subresource has two names, as Deployment/scale and Scale.
	isOpen := func(w wanted) bool { return w.IsWildcard() || w.Subresource != "" }
	return slices.ContainsFunc(a, isOpen) || slices.ContainsFunc(b, func(w wanted) bool { return isOpen(w) || names[w.Kind.Kind] })
}

func (l *linter) wildcard(w wanted) {
	// Any other subresource belongs to a few kinds only.
	isWide := w.Subresource == "" || w.Subresource == "status" || wildcard.Has(w.Subresource)
	if w.Kind.Kind == "*" && wildcard.Has(w.Group) && isWide && l.isAtAdmission() {
		l.report(w.at, wildcardKind.because("%q has the API server wait for the webhook for requests of every kind", w.at.Value.Str()).so("name the kinds"))
	}
}

var (
	namespacePattern = regexp.MustCompile(`^[-a-z0-9*?]*$`)
	regularSyntax    = regexp.MustCompile(`^[!^]|\$$|\||\[.*\]`)
)

// names reports what can match no name. These lists know only the wildcards * and ?.
func (l *linter) names(resources cursor.Node, c check) {
	const fix = "list each name, with * and ? as the only wildcards; to leave some out, use exclude"
	for _, item := range resources.Field("namespaces").Items() {
		if text := item.Value.Str(); !namespacePattern.MatchString(text) && !template.HasVariables(text) {
			l.report(item, c.because("no namespace can be named %q", text).so(fix).meaning(meantWildcard, item, ""))
		}
	}
	for _, item := range resources.Field("names").Items() {
		if text := item.Value.Str(); regularSyntax.MatchString(text) && !template.HasVariables(text) {
			l.report(item, c.because("%q is compared as it is written, and is no expression here", text).so(fix).meaning(meantWildcard, item, ""))
		}
	}
}

var barePath = regexp.MustCompile(`^(request\.(object|oldObject|userInfo|operation|namespace|name)(\.\S*)?|element\.\S+)$`)

// conditions checks preconditions or the conditions of a deny. All of those that are not under any must hold.
func (r *ruleLinter) conditions(n cursor.Node, never check) {
	all, some := n, cursor.Node{}
	if n.Value.Kind() == value.Object {
		all, some = n.Field("all"), n.Field("any")
	} else if n.Value.Len() > 0 {
		r.report(n, deprecated.because("a bare list of conditions is an old spelling").so("put the list under all"))
	}
	for _, c := range all.Items() {
		r.condition(c, never)
	}
	for _, c := range some.Items() {
		if some.Value.Len() > 1 {
			never = never.mildly()
		}
		r.condition(c, never)
	}
}

func (r *ruleLinter) condition(c cursor.Node, never check) {
	key, against := c.Field("key"), c.Field("value")
	r.texts(key, unknownField)
	r.texts(against, unknownField)
	r.texts(c.Field("message"), unknownField.mildly())
	r.oldOperator(c.Field("operator"))
	if text := key.Value.Str(); barePath.MatchString(text) && (r.depth > 0 || !strings.HasPrefix(text, "element")) {
		r.report(key, never.because("%q is plain text here, so the condition is the same for every request", text).so(`write "{{ %s }}"`, text).
			meaning(meantValue, key, "{{ "+text+" }}"))
	}
	if !readsOperation.MatchString(key.Value.Str()) || template.Varies(against.Value) || !slices.Contains([]string{"Equals", "AnyIn", "AllIn", "In"}, c.Value.Get("operator").Str()) {
		return
	}
	if operations := against.Value.String(); r.isInGuard && !never.isWarning && !strings.Contains(operations, "UPDATE") && !wildcard.Has(operations) {
		r.skipsUpdates = true
	}
	isPossible := func(v value.Value) bool {
		return v.Str() == "BACKGROUND" || wildcard.Has(v.Str()) || r.operations&admission.ParseOperation(v.Str()) != 0 || len(v.Str()) > 0 && v.Str()[0] == '['
	}
	if against.IsSet() && !isPossible(against.Value) && !slices.ContainsFunc(against.Value.Items(), isPossible) {
		found := never.because("no request that the rule matches has the operation %s", against.Value).so("write an operation that match has, in capitals")
		for i, name := range admission.OperationNames {
			if r.operations&(1<<i) != 0 {
				found = found.meaning(meantValue, against, name)
				break
			}
		}
		r.report(against, found)
	}
}

var readsOperation = regexp.MustCompile(`^\{\{\s*request\.operation\s*(\|\|\s*'BACKGROUND'\s*)?\}\}$`)
