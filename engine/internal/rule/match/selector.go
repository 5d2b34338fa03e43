package match

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// Selector is a label selector. Unlike Kubernetes', its matchLabels may have
// wildcards. The nil Selector selects everything.
type Selector struct {
	labels      []pair
	expressions []expression
}

type pair struct{ key, value string }

type expression struct {
	key      string
	operator string
	values   []string
}

// CompileSelector returns nil for a missing selector.
func CompileSelector(n cursor.Node) *Selector {
	if !n.Allow("matchLabels", "matchExpressions") {
		return nil
	}
	selector := &Selector{labels: compilePairs(n.Field("matchLabels"))}
	for _, item := range n.Field("matchExpressions").Items() {
		item.Allow("key", "operator", "values")
		e := expression{
			key:      item.Field("key").Required().String(),
			operator: item.Field("operator").Required().OneOf("In", "NotIn", "Exists", "DoesNotExist"),
			values:   item.Field("values").Strings(),
		}
		if needsValues := strings.HasSuffix(e.operator, "In"); needsValues && len(e.values) == 0 {
			item.Errorf("the operator %s needs values", e.operator)
		} else if !needsValues && e.operator != "" && len(e.values) > 0 {
			item.Field("values").Errorf("the operator %s takes no values", e.operator)
		}
		selector.expressions = append(selector.expressions, e)
	}
	return selector
}

func compilePairs(n cursor.Node) []pair {
	var pairs []pair
	for _, member := range n.Members() {
		pairs = append(pairs, pair{intern.String(member.Key()), member.String()})
	}
	return pairs
}

// Matches reports whether an object of labels is selected. If the meter runs
// out, the answer means nothing.
func (s *Selector) Matches(labels value.Value, meter *budget.Meter) bool {
	if s == nil {
		return true
	}
	for _, e := range s.expressions {
		label := labels.Get(e.key)
		holds := label.Exists() && (e.values == nil || slices.Contains(e.values, label.Str()))
		if !meter.Spend(1+labels.Len()) || holds != (e.operator == "In" || e.operator == "Exists") {
			return false
		}
	}
	return hasPairs(s.labels, labels, meter)
}

// hasPairs reports whether each pair matches some member of object.
func hasPairs(pairs []pair, object value.Value, meter *budget.Meter) bool {
pairs:
	for _, pair := range pairs {
		for _, member := range object.Members() {
			if meter.Scan(wildcard.Cost(pair.key, member.Key)) && wildcard.Match(pair.key, member.Key) &&
				meter.Scan(wildcard.Cost(pair.value, member.Value.Str())) && wildcard.Match(pair.value, member.Value.Str()) {
				continue pairs
			}
		}
		return false
	}
	return true
}

// String writes the selector in Kubernetes' syntax, without the labels that
// have wildcards, so it selects no less than s.
func (s *Selector) String() string {
	if s == nil {
		return ""
	}
	// Values may come from a request, and must not add terms of their own.
	isPlain := func(texts ...string) bool { return !strings.ContainsAny(strings.Join(texts, ""), "*?,=!()<> \t\n") }
	var terms []string
	for _, pair := range s.labels {
		if isPlain(pair.key, pair.value) {
			terms = append(terms, pair.key+"="+pair.value)
		}
	}
	for _, e := range s.expressions {
		switch {
		case !isPlain(e.key) || !isPlain(e.values...):
		case e.operator == "Exists":
			terms = append(terms, e.key)
		case e.operator == "DoesNotExist":
			terms = append(terms, "!"+e.key)
		default:
			terms = append(terms, e.key+" "+strings.ToLower(e.operator)+" ("+strings.Join(e.values, ",")+")")
		}
	}
	return strings.Join(terms, ",")
}
