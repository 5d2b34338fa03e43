package celexpr

import (
	"regexp"
	"strings"
)

const sampleObject = `{"s": "web-1", "empty": "", "uni": "é,ü", "n": 2, "zero": 0, "big": 9223372036854775807, "small": -9223372036854775808,
	"huge": 9223372036854775808, "half": 0.5, "whole": 2.0, "t": true, "f": false, "nil": null, "none": [], "hollow": {},
	"names": ["a", "b", "web-1"], "nums": [1, 300, 2.0], "mixed": [1, "a", null, [1], {"a": 1}, true], "labels": {"b": "x", "a": "web-1"},
	"spec": {"n": 1, "containers": [{"name": "a", "n": 300, "labels": {"a": "b"}, "names": ["a"]}, {"name": "b", "t": true, "nil": null}]}}`

// sampleVariables may read those before them.
var sampleVariables = [][2]string{
	{"names", "object.names + ['c']"}, {"broken", "object.absent"}, {"maybe", "object.?spec"}, {"nothing", "object.?absent"},
	{"looped", "variables.names.filter(x, object.nums.exists(y, y == size(x)))"},
}

// grammar has the forms of each type of expression. The first of a type's forms are leaves, so that a text can end.
var grammar = map[string][]string{
	"bool": {
		"true", "false", "object.t", "object.f", "has($root.$key)", "has($any.$key)", "has($optional.$key)", "!($bool)", "($bool && $bool)", "($bool || $bool)",
		"($bool && $bool || $bool || $bool)", "($any == $any)", "($any != $any)", "($string == $string)", "($int == $number)", "($list == $list)", "($map != $map)",
		"($int $order $int)", "(dyn($number) $order $number)", "($string $order $string)", "($any in $list)", "($string in $list)", "($string in $map)", "($any in $any)",
		"($any in ['a','b','c','d','e','f','g','h','i','j','k','l','m','n','o','p','web-1',2,null])",
		"$string.startsWith($string)", "$string.endsWith($string)", "$string.contains($string)", "$string.matches('^[a-w]+-?')", "$string.matches($string)",
		"$range.all($new, $bool)", "$range.exists($new, $bool)", "$range.exists_one($new, $bool)", "$range.all($two, $bool)", "$range.exists($two, $bool)",
		"$range.existsOne($two, $bool)", "$optional.hasValue()", "($optional == $optional)", "(type($any) == $type)", "sets.contains($list, $list)",
		"quantity($string).isLessThan(quantity('1Gi'))", "isURL($string)",
	},
	"int": {
		"0", "1", "2", "object.n", "(-1)", "255", "256", "9223372036854775807", "object.big", "object.small", "($int + $int)", "($int - $int)", "($int * $int)",
		"($int / $int)", "($int % $int)", "-($int)", "size($list)", "$string.size()", "size($any)", "int($number)", "int($string)", "$string.indexOf($string)", "$list.indexOf($any)",
	},
	"number": {"1.0", "2u", "object.half", "object.whole", "object.huge", "$int", "double($int)", "uint($int)", "(dyn($number) + $number)", "(0.0 / 0.0)"},
	"string": {
		"'a'", "''", "object.s", "'web-1'", "','", "'100Mi'", "'2'", "object.uni", "object.empty", "($string + $string)", "string($any)", "$string.lowerAscii()",
		"$string.replace($string, $string)", "$string.substring($int)", "$string.trim()", "$list.join($string)", "$string.find('[a-z]+')", "'%s'.format([$string])",
	},
	"list": {
		"[]", "object.names", "object.spec.containers", "object.none", "object.nums", "object.mixed", "variables.names", "variables.looped", "['a', 'b']", "dyn([1, 2.0, 300, [2u]])",
		"[$any]", "[$any, $any]", "[?$optional, $any]", "[?$any]", "(dyn($list) + $list)", "$range.map($new, $any)", "$range.filter($new, $bool)", "$range.map($new, $bool, $any)",
		"$range.transformList($two, $any)", "$range.transformList($two, $bool, $any)", "$string.split($string)", "$string.split($string, $int)", "$string.findAll('[a-z]')",
		"$string.findAll('[a-z]', $int)", "$list.sortBy($new, $string)", "$list.reverse()", "$list.distinct()", "dyn($list).flatten()", "$list.slice($int, $int)",
	},
	"map": {
		"{}", "object.labels", "object.spec", "object.hollow", "{'a': 1}", "{'a': {'name': 'b'}}", "{1: 'a'}", "{'a': $any}", "{$mapkey: $any}", "{?'a': $optional}", "{?'a': $any}",
		"{'a': $any, 'a': $any}", "$range.transformMap($two, $any)", "$range.transformMap($two, $bool, $any)", "$range.transformMapEntry($two, {$mapkey: $any})",
	},
	"optional": {
		"object.?s", "object.?absent", "optional.none()", "object.?spec", "$root.?$key", "$any.?$key", "$root.?$key.?$key", "$root.?$key.$key", "$optional.$key", "$any[?$any]", "$list[?$int]",
		"$map[?$string]", "optional.of($any)", "optional.ofNonZeroValue($any)", "$optional.or($optional)", "$optional.optMap($new, $any)", "$optional.optFlatMap($new, $optional)",
		"$list.first()", "($bool ? $optional : $optional)", "variables.?$variable",
	},
	"any": {
		"$root", "$root.$key", "null", "variables.$variable", "dyn($bool)", "dyn($int)", "dyn($number)", "dyn($string)", "dyn($list)", "dyn($map)", "dyn($optional)", "$any.$key", "$any[$any]",
		"dyn($list)[$int]", "dyn($map)[$string]", "$root.$key.$key", "$optional.orValue($any)", "$any.orValue($any)", "dyn($optional.value())", "($bool ? $any : $any)", "($any + $any)",
		// cel-go takes an empty list or map that is bound for its own accumulator, and changes it. So one is bound inside a list.
		"cel.bind($new, [$any], $any)", "cel.bind($new, dyn($bool), $any)", "dyn(b'a')", "dyn(duration('1s'))", "dyn(google.protobuf.Int64Value{value: $int})",
	},
	// cel-go takes a list or a map for a key too, and then goes by its address.
	"mapkey":   {"'a'", "object.s", "object.n", "true", "string($any)", "size($any)"},
	"range":    {"object.names", "object.spec.containers", "object.labels", "object.mixed", "dyn($list)", "dyn($map)", "$any"},
	"key":      {"name", "spec", "n", "a", "labels", "names", "containers", "t", "nil", "s", "absent"},
	"variable": {"names", "broken", "maybe", "nothing", "looped"},
	"order":    {"<", "<=", ">", ">="},
	"type":     {"int", "string", "list", "map", "null_type", "double"},
}

// writer makes an expression from a stream of choices.
type writer struct {
	choices []byte
	names   []string
}

func (w *writer) choose(options int) int {
	if len(w.choices) == 0 {
		return 0
	}
	choice := int(w.choices[0]) % options
	w.choices = w.choices[1:]
	return choice
}

var placeholder = regexp.MustCompile(`\$[a-z]+`)

func (w *writer) write(kind string, depth int) string {
	const leaves, deepest = 4, 5
	switch kind {
	case "root":
		roots := append([]string{"object"}, w.names...)
		if len(roots) == 1 || w.choose(4) == 0 {
			return "object"
		}
		return "dyn(" + roots[len(roots)-1-w.choose(len(w.names))] + ")"
	case "bool", "int", "string", "list", "map":
		// A wrong type is how most errors come about.
		if w.choose(8) == 7 {
			kind = "any"
		}
	}
	forms := grammar[kind]
	if depth >= deepest && kind != "key" && kind != "variable" {
		forms = forms[:leaves]
	}
	return w.fill(forms[w.choose(len(forms))], depth)
}

func (w *writer) fill(form string, depth int) string {
	outer := w.names
	defer func() { w.names = outer }()
	var waiting []string
	return placeholder.ReplaceAllStringFunc(form, func(name string) string {
		switch name {
		case "$new":
			waiting = []string{[]string{"x", "y"}[w.choose(2)]}
		case "$two":
			waiting = []string{"k", "x"}
		default:
			// The value of a binding cannot read the name that it is bound to.
			if strings.HasPrefix(form, "cel.bind") && len(waiting) > 0 {
				text := w.write(name[1:], depth+1)
				w.names, waiting = append(w.names[:len(w.names):len(w.names)], waiting...), nil
				return text
			}
			w.names, waiting = append(w.names[:len(w.names):len(w.names)], waiting...), nil
			return w.write(name[1:], depth+1)
		}
		return strings.Join(waiting, ", ")
	})
}
