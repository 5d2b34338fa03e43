package narrow

import (
	"maps"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// NameLabel is the label in which every namespace has its name.
const NameLabel = "kubernetes.io/metadata.name"

// absent is the value of a label that is not there. No label can have it.
const absent = "\x00"

// values is a set of the values of one label: those that are listed, or all but those.
type values struct {
	isComplement bool
	list         []string // sorted
}

var anyValue = values{isComplement: true}

func oneOf(list []string) values {
	return values{list: slices.Compact(slices.Sorted(slices.Values(list)))}
}

func (v values) not() values { return values{!v.isComplement, v.list} }

func (v values) isEmpty() bool { return !v.isComplement && len(v.list) == 0 }

func (v values) has(value string) bool {
	_, isListed := slices.BinarySearch(v.list, value)
	return isListed != v.isComplement
}

func (v values) and(other values) values {
	if v.isComplement && other.isComplement {
		return oneOf(slices.Concat(v.list, other.list)).not()
	}
	if v.isComplement || (!other.isComplement && len(other.list) < len(v.list)) {
		v, other = other, v
	}
	return values{list: slices.DeleteFunc(slices.Clone(v.list), func(value string) bool { return !other.has(value) })}
}

func unionOf(sets []values) values {
	var listed []string
	missing := anyValue
	for _, set := range sets {
		if set.isComplement {
			missing = missing.and(set.not())
		} else {
			listed = append(listed, set.list...)
		}
	}
	return missing.and(oneOf(listed).not()).not()
}

func (v values) isWithin(other values) bool { return v.and(other.not()).isEmpty() }

// fitsSelector is false for "absent, or one of these", which a label selector cannot say.
func (v values) fitsSelector() bool { return v.isComplement || len(v.list) < 2 || !v.has(absent) }

// selector has the values that each label may have. It lacks the labels that may have any. It does not change.
type selector map[string]values

// selectorOf leaves out a requirement that the API server would refuse.
func selectorOf(requirements []engine.LabelRequirement) (s selector) {
	for _, r := range requirements {
		written := kube.LabelSelector{MatchExpressions: []kube.Requirement{kube.Requirement(r)}}
		if written.Check() != nil {
			continue
		}
		set := oneOf(r.Values)
		if r.Values == nil {
			set = oneOf([]string{absent})
		}
		if r.Operator == "NotIn" || r.Operator == "Exists" {
			set = set.not()
		}
		s = s.with(r.Key, s.get(r.Key).and(set))
	}
	return s
}

func (s selector) get(key string) values {
	if set, has := s[key]; has {
		return set
	}
	return anyValue
}

// with replaces the values of one label.
func (s selector) with(key string, set values) selector {
	changed := selector{}
	maps.Copy(changed, s)
	changed[key] = set
	if set.not().isEmpty() {
		delete(changed, key)
	}
	return changed
}

func (s selector) keys() []string { return slices.Sorted(maps.Keys(s)) }

func (s selector) isEmpty() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s)), values.isEmpty)
}

// beyond gives what s asks for that other does not ensure.
func (s selector) beyond(other selector) selector {
	rest := maps.Clone(s)
	maps.DeleteFunc(rest, func(key string, set values) bool { return other.get(key).isWithin(set) })
	return rest
}

// hullOf gives the narrowest selector that selects all that any of several does.
func hullOf(selectors []selector) (hull selector) {
	for key := range selectors[0] {
		sets := make([]values, len(selectors))
		for i, s := range selectors {
			sets[i] = s.get(key)
		}
		if union := unionOf(sets); union.fitsSelector() {
			hull = hull.with(key, union)
		}
	}
	return hull
}

// requirements writes a selector that is not empty.
func (s selector) requirements() (list []kube.Requirement) {
	for _, key := range s.keys() {
		set := s[key]
		others := slices.DeleteFunc(slices.Clone(set.list), func(value string) bool { return value == absent })
		if len(others) < len(set.list) {
			list = append(list, kube.Requirement{Key: key, Operator: map[bool]string{true: "Exists", false: "DoesNotExist"}[set.isComplement]})
		}
		if len(others) > 0 {
			list = append(list, kube.Requirement{Key: key, Operator: map[bool]string{true: "NotIn", false: "In"}[set.isComplement], Values: others})
		}
	}
	return list
}
