//go:build e2e

package differential

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// These are the questions that the deliberate differences ask of a difference.

func (d difference) is(kyverno, stile engine.Status) bool {
	return d.rule != "" && d.kyverno.Rules[d.rule].Status == kyverno && d.stile.Rules[d.rule].Status == stile
}

func (d difference) kyvernoErrs(pattern string) bool {
	result := d.kyverno.Rules[d.rule]
	return result.Status == errored && regexp.MustCompile(pattern).MatchString(result.Message)
}

func (d difference) kyvernoErred() bool {
	return slices.ContainsFunc(sortedKeys(d.kyverno.Rules), func(rule string) bool { return d.kyverno.Rules[rule].Status == errored })
}

func (d difference) stileSays(pattern string) bool {
	return regexp.MustCompile(pattern).MatchString(d.stile.Rules[d.rule].Message)
}

func (d difference) isGenerate() bool {
	return slices.ContainsFunc(d.subject.policies, func(policy *engine.Policy) bool {
		return slices.ContainsFunc(policy.Rules(), func(rule engine.Rule) bool {
			return rule.Type == engine.RuleGenerate && policy.ID().Name+"/"+rule.Name == d.rule
		})
	})
}

func (s *sample) copied() *sample {
	other := *s
	if other.object = clone(s.object); s.old != nil {
		other.old = clone(s.old)
	}
	return &other
}

// statusWith is Stile's result for a changed copy of the request.
func (d difference) statusWith(change func(*sample)) engine.Status {
	other := d.sample.copied()
	change(other)
	return d.askAgain(other).Rules[d.rule].Status
}

// agreesAfter reports whether a change at some one place makes Stile give
// Kyverno's result. change is false for a place that it leaves alone.
func (d difference) agreesAfter(change func(place) bool) bool {
	return d.agreesWithin(1, change)
}

// agreesWithout is agreesAfter for dropping up to limit places.
func (d difference) agreesWithout(limit int, mayGo func(place) bool) bool {
	return d.agreesWithin(limit, func(p place) bool {
		if !mayGo(p) {
			return false
		}
		p.drop()
		return true
	})
}

func (d difference) agreesWithin(changes int, change func(place) bool) bool {
	if d.rule == "" || changes == 0 {
		return false
	}
	var changed []*sample
	for i := range places(d.sample.object) {
		if other := d.sample.copied(); change(places(other.object)[i]) {
			if d.askAgain(other).Rules[d.rule].Status == d.kyverno.Rules[d.rule].Status {
				return true
			}
			changed = append(changed, other)
		}
	}
	return slices.ContainsFunc(changed, func(other *sample) bool {
		d.sample = other
		return d.agreesWithin(changes-1, change)
	})
}

// lists is one list as it came, and as each side patched it.
type lists struct {
	key                     string
	request, kyverno, stile []any
	isUpdate                bool
}

// patchedDifferOnlyIn reports whether the patched objects differ, and only in lists that are excused.
func (d difference) patchedDifferOnlyIn(excused func(lists) bool) bool {
	var same func(key string, request, kyverno, stile any) bool
	same = func(key string, request, kyverno, stile any) bool {
		if reflect.DeepEqual(kyverno, stile) {
			return true
		}
		switch ours := stile.(type) {
		case object:
			theirs, _ := kyverno.(object)
			return slices.Equal(sortedKeys(ours), sortedKeys(theirs)) && !slices.ContainsFunc(sortedKeys(ours), func(key string) bool {
				return !same(key, at(request, key), theirs[key], ours[key])
			})
		case []any:
			l := lists{key: key, stile: ours, isUpdate: d.sample.operation == engine.Update}
			l.request, _ = request.([]any)
			if l.kyverno, _ = kyverno.([]any); excused(l) {
				return true
			}
			return slices.Equal(l.keys(ours), l.keys(l.kyverno)) && !slices.ContainsFunc(ours, func(item any) bool {
				return !same(key, l.find(l.request, item), l.find(l.kyverno, item), item)
			})
		}
		return false
	}
	return len(d.kyverno.Patched) > 0 && !reflect.DeepEqual(d.kyverno.Patched, d.stile.Patched) &&
		same("", d.sample.object, d.kyverno.Patched, d.stile.Patched)
}

// keyOf returns an item's merge key as JSON.
func (l lists) keyOf(item any) string {
	field, isKnown := map[string]string{"volumeMounts": "mountPath", "ports": "containerPort", "topologySpreadConstraints": "topologyKey"}[l.key]
	if !isKnown {
		field = "name"
	}
	return string(encode(at(item, field)))
}

func (l lists) keys(items []any) (keys []string) {
	for _, item := range items {
		keys = append(keys, l.keyOf(item))
	}
	return keys
}

func (l lists) find(items []any, like any) any {
	if i := slices.Index(l.keys(items), l.keyOf(like)); i >= 0 {
		return items[i]
	}
	return nil
}

// hasUnkeyedItem: in the request, an item's merge key is missing, empty or repeated.
func hasUnkeyedItem(l lists) bool {
	merged := []string{
		"containers", "initContainers", "ephemeralContainers", "env", "volumes", "volumeMounts", "ports", "imagePullSecrets", "topologySpreadConstraints",
	}
	keys := slices.Sorted(slices.Values(l.keys(l.request)))
	return slices.Contains(merged, l.key) && (slices.Contains(keys, "null") || slices.Contains(keys, `""`) || len(slices.Compact(keys)) < len(l.request))
}

// keepsItems: Stile's list has each of the request's items.
func keepsItems(l lists) bool {
	left := l.keys(l.stile)
	for _, key := range l.keys(l.request) {
		i := slices.Index(left, key)
		if i < 0 {
			return false
		}
		left = slices.Delete(left, i, i+1)
	}
	return true
}

func isReordered(l lists) bool {
	sorted := func(items []any) (texts []string) {
		for _, item := range items {
			texts = append(texts, string(encode(item)))
		}
		slices.Sort(texts)
		return texts
	}
	keepsOrder := func(items []any) bool { return isSubsequence(l.keys(l.request), l.keys(items)) }
	return (l.isUpdate || l.key == "initContainers" || l.key == "env") &&
		slices.Equal(sorted(l.kyverno), sorted(l.stile)) && keepsOrder(l.stile) && !keepsOrder(l.kyverno)
}

func isSubsequence(part, whole []string) bool {
	for _, item := range whole {
		if len(part) > 0 && part[0] == item {
			part = part[1:]
		}
	}
	return len(part) == 0
}

func isItem(p place) bool { return p.step != p.key }

func exponentForm(number float64) string {
	return strings.ToUpper(strconv.FormatFloat(number, 'e', -1, 64))
}

// at follows keys and indexes, and is nil where they lead nowhere.
func at(v any, path ...string) any {
	for _, step := range path {
		list, _ := v.([]any)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			v = list[i]
		} else {
			holder, _ := v.(object)
			v = holder[step]
		}
	}
	return v
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(all, func(item T) bool { return !keep(item) })
}
