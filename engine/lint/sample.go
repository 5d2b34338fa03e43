package lint

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// aim is what a sample is to make of a pattern. It always tries to meet the conditions.
// A sample is only a guess: the engine has the last word.
type aim uint8

const (
	toPass aim = iota
	toFail
	// toBePatched has no more of a merge patch than its conditions.
	toBePatched
)

// sampleOfRule returns the fields that a rule's preconditions and patterns ask for.
func sampleOfRule(rule value.Value, is shapes, want aim) value.Value {
	object := merged(value.EmptyObject, sampleOfConditions(rule.Get("preconditions"), is))
	object = merged(object, sample(rule.At("mutate", "patchStrategicMerge"), is, toBePatched))
	validate := rule.Get("validate")
	object = merged(object, sampleOfPatterns(validate, is, want))
	if want == toFail {
		object = merged(object, sampleOfConditions(validate.At("deny", "conditions"), is))
	}
	for _, loop := range validate.Get("foreach").Items() {
		if list := objectPath(loop.Get("list").Str()); list != nil {
			element := extend(list, firstItem)
			object = merged(object, put(value.Value{}, element, sampleOfPatterns(loop, is.at(element), want)))
		}
	}
	return object
}

func sampleOfPatterns(validate value.Value, is shapes, want aim) value.Value {
	return merged(sample(validate.Get("pattern"), is, want), sample(first(validate.Get("anyPattern")), is, want))
}

var plainPath = regexp.MustCompile(`^[{\s]*request\.object((?:\.\w+|\."[^"]+")+)(?:\[\])?\s*(?:\|\|.*)?[\s}]*$`)

// objectPath returns the fields of an expression that only reads one from the object, or nil.
func objectPath(expression string) (path []string) {
	if found := plainPath.FindStringSubmatch(expression); found != nil {
		for _, step := range namePattern.FindAllString(found[1], -1) {
			path = append(path, strings.Trim(step, `"`))
		}
	}
	return path
}

// sampleOfConditions meets those conditions that compare a field with a constant.
func sampleOfConditions(conditions value.Value, is shapes) (object value.Value) {
	for _, list := range []value.Value{conditions, conditions.Get("all"), listOf(first(conditions.Get("any")))} {
		for _, c := range list.Items() {
			path, against := objectPath(c.Get("key").Str()), c.Get("value")
			if against.Kind() == value.Array {
				against = first(against)
			}
			text, isScalar := against.Text()
			if strings.Contains(c.Get("operator").Str(), "Not") {
				text = "other"
			}
			if path != nil && isScalar {
				object = put(object, path, scalarOf(instance(text), is.at(path)))
			}
		}
	}
	return object
}

func sample(pattern value.Value, is shapes, want aim) value.Value {
	switch pattern.Kind() {
	case value.Object:
		var members []value.Member
		for _, member := range pattern.Members() {
			members = append(members, sampleOfMember(member, is, want))
		}
		if object := objectOf(members); object.Len() > 0 || want != toBePatched {
			return object
		}
	case value.Array:
		if item := sample(first(pattern), is.item(), want); item.Exists() {
			return listOf(item)
		}
	case value.String, value.Number, value.Bool:
		text, _ := pattern.Text()
		switch {
		case want == toPass:
			return scalarOf(passing(text), is)
		case want == toFail && text != "*" && text != "?*":
			return scalarOf(failing(text), is)
		}
	}
	return value.Value{}
}

func sampleOfMember(member value.Member, owner shapes, want aim) value.Member {
	anchor, key := cursor.ParseAnchor(member.Key)
	is, _ := owner.field(key)
	switch {
	case template.HasVariables(key), anchor == cursor.Negation && want != toFail:
		return value.Member{}
	case anchor == cursor.Negation:
		return value.Member{Key: instance(key), Value: scalarOf("1", is)}
	case isCondition(member):
		want = toPass
	}
	return value.Member{Key: instance(key), Value: sample(member.Value, is, want)}
}

// instance is a text that a wildcard matches.
func instance(text string) string { return strings.NewReplacer("*", "a", "?", "a").Replace(text) }

var (
	comparison  = regexp.MustCompile(`^([<>]=?)\s*(\d{1,9})(\w*)$`)
	amountRange = regexp.MustCompile(`^(\d+\w*)-\d+\w*$`)
)

// passing guesses a text that passes a pattern's leaf.
func passing(leaf string) string {
	alternative, _, _ := strings.Cut(leaf, "|")
	for term := range strings.SplitSeq(alternative, "&") {
		term = strings.TrimSpace(term)
		if parts := comparison.FindStringSubmatch(term); parts != nil {
			bound, _ := strconv.Atoi(parts[2])
			return strconv.Itoa(bound+map[string]int{">": 1, "<": -1}[parts[1]]) + parts[3]
		}
		if parts := amountRange.FindStringSubmatch(term); parts != nil {
			return parts[1]
		}
		if term == "*" || term == "?*" || template.HasVariables(leaf) {
			return "1" // It is a name, a number and a quantity.
		}
		if !strings.HasPrefix(term, "!") {
			return instance(term)
		}
	}
	return "example"
}

// failing guesses a text that fails a pattern's leaf.
func failing(leaf string) string {
	term := leaf
	if end := strings.IndexAny(leaf, "|&"); end >= 0 {
		term = leaf[:end]
	}
	term = strings.TrimSpace(term)
	switch {
	case term == "true" || term == "false":
		return strconv.FormatBool(term == "false")
	case strings.HasPrefix(term, "!"):
		return instance(term[1:])
	case strings.HasPrefix(term, "<"):
		return "9" + strings.TrimLeft(term, "<= ")
	case term == "0":
		return "1"
	case strings.HasPrefix(term, ">"), amountRange.MatchString(term), numberOf(term).Exists():
		return "0"
	}
	return "other"
}

// scalarOf gives text the type of a field, or the type that it looks like if that is not known.
func scalarOf(text string, is shapes) value.Value {
	number := numberOf(text)
	switch {
	case is.mayBe(value.Bool) && (text == "true" || text == "false"):
		return value.OfBool(text == "true")
	case is.mayBe(value.Number) && number.Exists():
		return number
	case is.mayBe(value.String):
		return value.OfString(text)
	case is.mayBe(value.Array):
		return listOf(scalarOf(text, is.item()))
	case is.mayBe(value.Object):
		return value.EmptyObject
	case is.mayBe(value.Bool):
		return value.OfBool(text != "0")
	}
	return numberOf("1")
}

// at follows a path. What is not there is unknown.
func (all shapes) at(path []string) shapes {
	for _, step := range path {
		if step == firstItem {
			all = all.item()
		} else {
			all, _ = all.field(step)
		}
	}
	return all
}
