package lint

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// mended returns the policy as the claim's theory has it. It does not exist if there is no such policy.
func (c *claim) mended(policy value.Value) value.Value {
	at, written := c.at.Path(), c.at.Value
	parent := at[:len(at)-1]
	var meant value.Value
	switch c.theory {
	case meantKey:
		return put(put(policy, at, value.Value{}), extend(parent, c.with), written.OrNull())
	case meantNoItem:
		return put(policy, at, value.Value{})
	case meantDeny:
		return put(put(policy, at, value.Value{}), extend(parent, "validate"), value.MustParse(`{"deny": {}}`))
	case meantKind:
		return c.withKind(policy)
	case meantText:
		meant = value.OfString(replaceWord(written.Str(), c.old, c.with))
	case meantValue, meantWildcard:
		meant = value.OfString(c.with)
		if written.Kind() == value.Array {
			meant = listOf(meant)
		}
	case meantType:
		is, _ := c.owner.field(c.field)
		if _, err := strconv.Atoi(at[len(at)-1]); err == nil {
			is = is.item()
		}
		meant = retyped(written, is)
	case meantNoConditions:
		meant = withoutConditions(written)
	}
	if !meant.Exists() {
		return meant
	}
	return put(policy, at, meant)
}

// asWildcard guesses a wildcard for some of the names that a regular expression, a list or a negation is meant for.
func asWildcard(text string) string {
	if strings.HasPrefix(text, "!") {
		return "example"
	}
	text = strings.TrimLeft(strings.ToLower(text), "^( ")
	if end := strings.IndexAny(text, "|,[()$ "); end >= 0 {
		text = text[:end]
	}
	return strings.NewReplacer(".*", "*", ".+", "*", "_", "-", ".", "-").Replace(text)
}

// replaceWord leaves old alone where it is a part of a longer name.
func replaceWord(text, old, with string) string {
	quoted := regexp.QuoteMeta(old)
	if wordPattern.FindString(old) == old {
		quoted = `\b` + quoted + `\b`
	}
	pattern, err := regexp.Compile(quoted)
	if err != nil {
		return text
	}
	return pattern.ReplaceAllLiteralString(text, with)
}

// withKind writes the group and the version of c.kind in the way of the place that names it.
func (c *claim) withKind(policy value.Value) value.Value {
	at := c.at.Path()
	apiVersion := path.Join(c.kind.Group, c.kind.Version)
	switch {
	case c.at.Key() == "kind":
		return put(policy, extend(at[:len(at)-1], "apiVersion"), value.OfString(apiVersion))
	case at[len(at)-2] == "resources":
		rule := at[:len(at)-2]
		policy = put(policy, extend(rule, "apiGroups"), listOf(value.OfString(c.kind.Group)))
		policy = put(policy, extend(rule, "apiVersions"), listOf(value.OfString(c.kind.Version)))
		return put(policy, extend(rule, "resources"), listOf(c.at.Value))
	}
	written, _ := match.ParseKind(c.at.Value.Str())
	return put(policy, at, value.OfString(path.Join(apiVersion, c.kind.Kind, written.Subresource)))
}

// retyped returns the value of the right type that written stands for, if that is clear.
func retyped(written value.Value, is shapes) value.Value {
	text, isScalar := written.Text()
	if isScalar && is.mayBe(value.Array) {
		if item := is.item(); !item.mayBe(written.Kind()) {
			written = retyped(written, item)
		}
		return listOf(written)
	}
	switch {
	case is.mayBe(value.Array):
		return listOf(written)
	case written.Kind() == value.Array && written.Len() == 1:
		return written.Items()[0]
	case !isScalar:
	case is.mayBe(value.String):
		return value.OfString(text)
	case is.mayBe(value.Object) && text == "?*":
		return value.EmptyObject
	case is.mayBe(value.Bool) && slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(text)):
		return value.OfBool(true)
	case is.mayBe(value.Bool) && slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(text)):
		return value.False
	case is.mayBe(value.Number):
		return numberOf(text)
	}
	return value.Value{}
}

// withoutConditions makes each condition of a pattern a demand.
func withoutConditions(pattern value.Value) value.Value {
	switch pattern.Kind() {
	case value.Array:
		items := slices.Clone(pattern.Items())
		for i := range items {
			items[i] = withoutConditions(items[i])
		}
		return value.OfItems(items)
	case value.Object:
		members := slices.Clone(pattern.Members())
		for i, member := range members {
			if isCondition(member) {
				_, members[i].Key = cursor.ParseAnchor(member.Key)
			}
			members[i].Value = withoutConditions(member.Value)
		}
		return value.OfMembers(members)
	}
	return pattern
}
