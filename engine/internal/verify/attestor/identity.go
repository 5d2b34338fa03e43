package attestor

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// identity is an images.Identity.
type identity struct {
	subjects, issuers []value.Value
}

func (i *identity) json() value.Value {
	var b builder
	b.set("subjects", value.OfItems(i.subjects))
	b.set("issuers", value.OfItems(i.issuers))
	return value.OfMembers(b.members)
}

// appendPattern adds a regular expression, unless it is empty.
func (b *builder) appendPattern(patterns []value.Value, pattern string) []value.Value {
	const longest = 4 << 10
	if pattern == "" {
		return patterns
	}
	if len(pattern) > longest {
		b.fail("a subject or an issuer can have at most %d bytes", longest)
	} else if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		b.fail("%v", err)
	}
	return append(patterns, value.OfString(pattern))
}

// exactly gives the regular expression for one text, or "" for none.
func exactly(text string) string {
	if text == "" {
		return ""
	}
	return "(?s)^" + regexp.QuoteMeta(text) + "$"
}

var wildcards = strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".")

// like is exactly for a text with the wildcards * and ?.
func like(text string) string { return wildcards.Replace(exactly(text)) }
