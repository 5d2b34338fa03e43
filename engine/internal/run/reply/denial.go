package reply

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// Bounds on a denial's text, which the API server returns and logs whole.
const (
	maxDenialBytes  = 64 << 10
	maxMessageBytes = 8 << 10
)

// AppendDenial appends why a request is denied, as Kyverno words it: a YAML
// map from policy to rule to message. It appends nothing if it is allowed.
func AppendDenial(dst []byte, v *verdict.Verdict) []byte { return appendDenial(dst, v, nil) }

func appendDenial(dst []byte, v *verdict.Verdict, arena *value.Arena) []byte {
	if v.Allowed() {
		return dst
	}
	start := len(dst)
	dst = appendCELDenials(dst, v)
	var previous *verdict.Rule
	for i := range v.Rules {
		rule := &v.Rules[i]
		if !rule.Denies || isInCEL(rule) {
			continue
		}
		if previous == nil {
			dst = appendAll(dst, "\n\nresource ", v.Kind, "/", v.Namespace, "/", v.Name, " was blocked due to the following policies \n\n")
		}
		if len(dst)-start > maxDenialBytes {
			return append(dst, "# More rules failed than fit here.\n"...)
		}
		if previous == nil || previous.Policy != rule.Policy {
			dst = append(appendScalar(dst, rule.Policy.ID.Name), ":\n"...)
		}
		dst = append(appendScalar(append(dst, "  "...), rule.Name(arena)), ": "...)
		dst = append(appendScalar(dst, cut(rule.Message, maxMessageBytes)), '\n')
		previous = rule
	}
	return dst
}

// isInCEL tells the kinds whose policies have one rule, without a name.
func isInCEL(rule *verdict.Rule) bool { return rule.Rule.Name == "" }

func appendCELDenials(dst []byte, v *verdict.Verdict) []byte {
	start := len(dst)
	for i := 0; i < len(v.Rules) && len(dst)-start <= maxDenialBytes; i++ {
		if rule := &v.Rules[i]; rule.Denies && isInCEL(rule) {
			if len(dst) > start {
				dst = append(dst, "; "...)
			}
			dst = append(appendCELPrefix(dst, rule), cut(rule.Message, maxMessageBytes)...)
		}
	}
	return dst
}

func appendCELPrefix(dst []byte, rule *verdict.Rule) []byte {
	if rule.Status == verdict.Error {
		return appendAll(dst, "Policy ", rule.Policy.ID.Name, " error: ")
	}
	return appendAll(dst, "Policy ", rule.Policy.ID.Name, " failed: ")
}

// yamlWords are not strings unless they are quoted.
var yamlWords = []string{"true", "false", "yes", "no", "y", "n", "on", "off", "null"}

// appendScalar appends text as YAML that reads back as the same string.
func appendScalar(dst []byte, text string) []byte {
	plain := text != "" && text[0]|0x20 >= 'a' && text[0]|0x20 <= 'z' && text[len(text)-1] != ' ' && text[len(text)-1] != ':'
	for i, c := range text {
		switch {
		case !strconv.IsPrint(c):
			return strconv.AppendQuote(dst, text) // YAML has all of Go's escapes.
		case c == ' ' && i > 0 && text[i-1] == ':', c == '#' && i > 0 && text[i-1] == ' ':
			plain = false
		}
	}
	if plain && !slices.ContainsFunc(yamlWords, func(word string) bool { return strings.EqualFold(word, text) }) {
		return append(dst, text...)
	}
	for dst = append(dst, '\''); ; {
		before, after, found := strings.Cut(text, "'")
		dst = append(append(dst, before...), '\'')
		if !found {
			return dst
		}
		dst, text = append(dst, '\''), after
	}
}

func appendAll(dst []byte, parts ...string) []byte {
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return dst
}
