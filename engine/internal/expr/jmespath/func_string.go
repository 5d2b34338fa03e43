package jmespath

import (
	"math"
	"path"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
)

var stringFunctions = []*function{
	define("compare", takes(aString, aString), aNumber, compareStrings, "-1, 0 or 1 as the first string sorts before, with or after the second."),
	define("equal_fold", takes(aString, aString), aBoolean, stringTest(strings.EqualFold), "Whether the strings are the same but for case."),
	define("path_canonicalize", takes(aString), aString, cleanPath, "The shortest file path that means the same, without . or .. or doubled slashes."),
	define("pattern_match", takes(aString, aString|aNumber), aBoolean, patternMatch, "Whether the second argument matches a pattern with the wildcards * and ?."),
	define("replace", takes(aString, aString, aString, aNumber), aString, replace, "The first string with the second changed to the third, so many times; a negative count means all."),
	define("replace_all", takes(aString, aString, aString), aString, replace, "The first string with the second changed to the third everywhere."),
	define("split", takes(aString, aString), stringArray, split, "The parts of the first string between occurrences of the second."),
	define("to_boolean", takes(aString), aBoolean, toBoolean, "The boolean that 'true' or 'false' spells, in any case."),
	define("to_lower", takes(aString), aString, mapRunes(unicode.ToLower), "The string in lower case."),
	define("to_upper", takes(aString), aString, mapRunes(unicode.ToUpper), "The string in upper case."),
	define("trim", takes(aString, aString), aString, trim, "The first string without any of the second's characters at either end."),
	define("trim_prefix", takes(aString, aString), aString, trimPrefix, "The first string without the second at its start."),
	define("truncate", takes(aString, aNumber), aString, truncate, "At most so many characters from the start of the string."),
}

// text is a scalar as the functions that take one for a string see it. Kyverno
// writes a fraction with the precision of a float32.
func (m *Machine) text(scalar value.Value) string {
	text, _ := scalar.Text()
	if scalar.Kind() != value.Number || !strings.ContainsAny(text, ".eE") {
		return text
	}
	var buf [64]byte
	return m.Arena.Text(strconv.AppendFloat(buf[:0], scalar.Float(), 'f', -1, 32))
}

// count drops a number's fraction, and brings it within the range of an int.
func count(number value.Value) int { return int(min(max(number.Float(), -1), math.MaxInt32)) }

func compareStrings(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	return m.Arena.Int(int64(strings.Compare(args[0].Str(), args[1].Str()))), nil
}

func cleanPath(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	if args[0].Str() == "" {
		return args[0], nil
	}
	return m.keep(append(m.Arena.Scratch(), path.Clean(args[0].Str())...))
}

func patternMatch(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	pattern, text := args[0].Str(), m.text(args[1])
	if !m.Meter.Scan(wildcard.Cost(pattern, text)) {
		return m.exceeded()
	}
	return value.OfBool(wildcard.Match(pattern, text)), nil
}

func replace(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	text, old, fresh := args[0].Str(), args[1].Str(), args[2].Str()
	times := strings.Count(text, old)
	if len(args) > 3 && count(args[3]) >= 0 {
		times = min(times, count(args[3]))
	}
	if times == 0 {
		return args[0], nil
	}
	if !m.reserve(int64(len(text))+int64(times)*int64(len(fresh))) || !m.Meter.Spend(times) {
		return m.exceeded()
	}
	buf := m.Arena.Scratch()
	for i := range times {
		at := strings.Index(text, old)
		if old == "" && i > 0 { // An empty string occurs around each character.
			_, at = utf8.DecodeRuneInString(text)
		}
		buf, text = append(append(buf, text[:at]...), fresh...), text[at+len(old):]
	}
	return m.keep(append(buf, text...))
}

func split(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	text, separator := args[0].Str(), args[1].Str()
	size := strings.Count(text, separator) + 1
	if separator == "" {
		size = utf8.RuneCountInString(text)
	}
	if !m.reserve(int64(size) * itemBytes) {
		return m.exceeded()
	}
	parts := m.Arena.Items(size)
	for i := range parts {
		end := len(text)
		if separator == "" {
			_, end = utf8.DecodeRuneInString(text)
		} else if i < size-1 {
			end = strings.Index(text, separator)
		}
		parts[i], text = value.OfString(text[:end]), text[min(end+len(separator), len(text)):]
	}
	return value.OfItems(parts), nil
}

func toBoolean(_ *Machine, c *callNode, args []value.Value) (value.Value, error) {
	switch text := args[0].Str(); {
	case strings.EqualFold(text, "true"):
		return value.True, nil
	case len(text) == len("false") && strings.EqualFold(text, "false"): // ſ folds to s.
		return value.False, nil
	}
	return c.fail("the argument is neither 'true' nor 'false'")
}

func mapRunes(change func(rune) rune) implementation {
	return func(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
		if !m.Meter.Spend(len(args[0].Str())) {
			return m.exceeded()
		}
		buf := m.Arena.Scratch()
		for _, r := range args[0].Str() {
			buf = utf8.AppendRune(buf, change(r))
		}
		return m.keep(buf)
	}
}

func trim(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	text, set := args[0].Str(), args[1].Str()
	// Trim searches the set for each character, unless the set is ASCII.
	if strings.ContainsFunc(set, func(r rune) bool { return r >= utf8.RuneSelf }) && !m.spend(int64(len(text))*int64(len(set))/4) {
		return m.exceeded()
	}
	return value.OfString(strings.Trim(text, set)), nil
}

func trimPrefix(_ *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	return value.OfString(strings.TrimPrefix(args[0].Str(), args[1].Str())), nil
}

func truncate(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	text, left := args[0].Str(), count(args[1])
	for i := range text {
		if left <= 0 {
			return m.validText(text[:i])
		}
		left--
	}
	return args[0], nil
}

// validText changes each byte that is not UTF-8 to U+FFFD, as Kyverno does when it cuts a text.
func (m *Machine) validText(text string) (value.Value, error) {
	if utf8.ValidString(text) {
		return value.OfString(text), nil
	}
	return mapRunes(func(r rune) rune { return r })(m, nil, []value.Value{value.OfString(text)})
}
