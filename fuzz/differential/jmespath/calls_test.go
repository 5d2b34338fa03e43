//go:build e2e

package jmespath

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// overload has a pool for each parameter.
type overload []pool

// tries is smaller for small pools, where more would add only wrong calls.
func (o overload) tries() int {
	const least, most, perCombination = 30, 150, 4
	tries := perCombination
	for _, param := range o {
		tries *= len(param)
	}
	return min(max(tries, least), most)
}

// overloads lists every function of Kyverno 1.19, with arguments that suit it.
func overloads(t *testing.T) map[string][]overload {
	// Quantities and durations differ in more ways than numbers do.
	alike := []overload{{numbers, numbers}, {quantities, quantities}, {quantities, quantities}, {durations, durations}}
	scaled := []overload{{numbers, numbers}, {quantities, numbers}, {quantities, counts}, {durations, numbers}}
	mixed := []overload{{slices.Concat(numbers, quantities, durations), slices.Concat(numbers, quantities, durations)}}
	wholes := words(`0 1 2 3 7 10 -3 1024 1e3 4294967296`)
	dated := func(layout string, written ...string) overload {
		return overload{texts(layout), texts(written...), texts(written...)}
	}
	layouts := []overload{
		dated("2006-01-02", "2030-01-31", "1999-12-01", "2030-02-30", "soon"),
		dated("Jan 2 2006 15:04 -0700", "Mar 4 2031 05:06 +0100", "Dec 31 2030 23:59 -0930", "Mar 4 2031"),
		dated(`Mon Jan _2 15:04:05 MST 2006`, "Tue Mar  4 05:06:07 UTC 2031", "Tue Mar  4 05:06:07.25 GMT+3 2031", "Tue Mar  4 05:06:07 XYZ 2031"),
		dated("3:04PM", "5:06AM", "12:00PM", "13:00PM"),
		dated("1702691171", "0", "1900000000", "-1", "+5", "253402300800", "9223372036854775807", "1.5"),
		dated("20060102", "20300131", "19991201"),
		{texts("2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05.999999999Z07:00", "2006-01-02T15:04:05-07:00", "2006-01-02T15:04:05Z", ""), times, times},
	}
	var parsed []overload
	for _, layout := range layouts {
		parsed = append(parsed, layout[:2])
	}
	all := map[string][]overload{}
	add := func(names string, some ...overload) {
		for name := range strings.FieldsSeq(names) {
			all[name] = some
		}
	}
	add("abs ceil floor", overload{numbers})
	add("add subtract", slices.Concat(alike, mixed)...)
	add("avg", overload{numberLists})
	add("base64_decode", overload{base64s})
	add("base64_encode md5 sha1 sha256 to_lower to_upper", overload{strs})
	add("compare ends_with equal_fold split starts_with trim trim_prefix", overload{strs, strs})
	add("contains", overload{strs, strs}, overload{numberLists, counts}, overload{textLists, strs}, overload{lists, anything}, overload{records, objects})
	add("divide", slices.Concat(alike, scaled, mixed)...)
	add("image_normalize", overload{images})
	add("is_external_url", overload{urls})
	add("items", overload{objects, strs, strs}, overload{lists, strs, strs})
	add("join", overload{strs, textLists})
	add("keys values", overload{objects})
	add("label_match", overload{objects, objects})
	add("length", overload{strs}, overload{lists}, overload{objects})
	add("lookup", overload{objects, keys}, overload{lists, keys})
	add("map", overload{expressions, records}, overload{expressions, lists})
	add("max min sort", overload{numberLists}, overload{textLists})
	add("max_by min_by sort_by", overload{records, expressions}, overload{records, expressions}, overload{lists, expressions})
	add("merge", overload{objects}, overload{objects, objects}, overload{objects, objects, objects})
	add("modulo", slices.Concat(alike, mixed, []overload{{wholes, wholes}})...)
	add("multiply", slices.Concat(scaled, mixed, []overload{{numbers, quantities}, {numbers, durations}})...)
	add("not_null", overload{anything}, overload{words("null =missing"), anything, anything})
	add("object_from_lists", overload{textLists, lists}, overload{lists, lists})
	add("parse_json", overload{jsons})
	add("parse_yaml", overload{yamls})
	add("path_canonicalize", overload{paths}, overload{strs})
	add("pattern_match", overload{wildcards, scalars})
	add("random", overload{generators})
	add("regex_match", overload{regexes, scalars})
	add("regex_replace_all regex_replace_all_literal", overload{regexes, scalars, replacements}, overload{regexes, strs, scalars})
	add("replace", overload{strs, strs, strs, counts}, overload{texts("banana", "aaaa"), texts("a", "an", "aa", ""), strs, counts})
	add("replace_all", overload{strs, strs, strs})
	add("reverse", overload{strs}, overload{lists})
	add("round", overload{numbers, counts})
	add("semver_compare", overload{versions, ranges})
	add("sum", overload{numberLists}, overload{amountLists})
	add("time_add time_truncate", overload{times, durations})
	add("time_after time_before time_diff", overload{times, times})
	add("time_between", overload{times, times, times})
	add("time_now time_now_utc", overload{})
	add("time_parse", parsed...)
	add("time_since", slices.Concat(layouts, []overload{{texts(""), times, texts("")}})...)
	add("time_to_cron time_utc", overload{times})
	add("to_array to_string type", overload{anything})
	add("to_boolean", overload{booleans})
	add("to_number", overload{numerals}, overload{anything})
	add("truncate", overload{strs, counts})
	add("x509_decode", overload{certificates(t)})
	return all
}

// call is one expression, most often a function and its arguments.
type call struct {
	function string
	args     []string // as they are in a pool
	text     string
	// field is the key in the resource's spec that holds data, which is the list of the arguments that are JSON.
	field, data string
	shows       string // the difference that a composition is written for
}

func (c *call) String() string {
	if c.function == "" {
		return c.text
	}
	return fmt.Sprintf("%s(%.400s)", c.function, strings.Join(c.args, ", "))
}

// newCall writes each argument either as a literal or as a path into the resource.
func newCall(dice *rand.Rand, number int, function string, args []string) *call {
	c := &call{function: function, args: args, field: fmt.Sprintf("%s%d", function, number)}
	var written, stored []string
	for _, arg := range args {
		switch {
		case arg[0] == '&' || arg[0] == '=':
			written = append(written, strings.TrimPrefix(arg, "="))
		case dice.IntN(2) == 0:
			written = append(written, "`"+arg+"`")
		default:
			written = append(written, fmt.Sprintf("request.object.spec.%s[%d]", c.field, len(stored)))
			stored = append(stored, arg)
		}
	}
	c.text = function + "(" + strings.Join(written, ", ") + ")"
	c.data = "[" + strings.Join(stored, ",") + "]"
	return c
}

func oneOf[T any](dice *rand.Rand, choices []T) T { return choices[dice.IntN(len(choices))] }

// generate returns calls with different arguments. About one in six has a wrong type or count.
func generate(dice *rand.Rand, function string, choices []overload) (calls []*call) {
	seen := map[string]bool{}
	keep := func(args []string) {
		if key := encode(args); !seen[key] {
			seen[key] = true
			calls = append(calls, newCall(dice, len(calls), function, args))
		}
	}
	for _, params := range choices {
		// A function of one argument gets the whole pool.
		if len(params) == 1 {
			for _, arg := range params[0] {
				keep([]string{arg})
			}
		}
		for range params.tries() {
			var args []string
			for _, param := range params {
				args = append(args, oneOf(dice, param))
			}
			keep(spoil(dice, args))
		}
	}
	return calls
}

// spoil now and then adds, drops or retypes an argument.
func spoil(dice *rand.Rand, args []string) []string {
	switch roll := dice.IntN(50); {
	case roll == 0:
		return append(args, oneOf(dice, wrong))
	case len(args) == 0:
	case roll == 1:
		return args[:len(args)-1]
	case roll < 8:
		args[dice.IntN(len(args))] = oneOf(dice, wrong)
	}
	return args
}

// compositions shows what no single call does. Each has the name of its difference, if it has one.
func compositions() (calls []*call) {
	for i, row := range [][2]string{
		{"{a: 'x'}.*", ""},
		{"{a: `1`}.*.to_string(@)", "projection-nulls"},
		{"{a: `1`}.*.abs(@)", "projection-nulls"},
		{"{b: `1`, c: `2`, a: `3`, e: `4`, d: `5`}.*", "document-order"},
		{"compare('a', 'a') == `0`", "compare-number"},
		{"compare('a', 'b') < `0`", "compare-number"},
		{"items({k: 'v'}, 'n', 's')[?s == 'v'].n", ""},
		{"items({k: 'v'}, 'n', 's') == [{n: 'k', s: 'v'}]", "items-array"},
		{"[{n: `2`}, {n: `1`}] | [sort_by(@, &n)[0], @[0]]", "sort-copies"},
		{"`9007199254740993` == `9007199254740992`", "exact-integers"},
		{"label_match({a: `[1]`}, {a: `[1]`})", "label-match-nested"},
		{"to_string(ceil(`-0.5`))", ""},
		{"ceil(`-0.5`) == `0`", ""},
		{"base64_encode(truncate(base64_decode('/2Fi'), `2`))", ""},
		{"base64_encode(reverse(base64_decode('/2Fi')))", ""},
		{"time_to_cron(time_add('2030-01-31T23:30:00.5+05:45', '45m'))", ""},
	} {
		calls = append(calls, &call{text: row[0], shows: row[1], field: fmt.Sprintf("composition%d", i), data: "[]"})
	}
	return calls
}

// resource returns an object that holds the arguments of calls.
func resource(calls []*call) string {
	var fields []string
	for _, c := range calls {
		fields = append(fields, encode(c.field)+": "+c.data)
	}
	return `{"apiVersion": "stile.test/v1", "kind": "Calls", "metadata": {"name": "calls", "namespace": "default"}, "spec": {` + strings.Join(fields, ", ") + "}}"
}

// variables returns what a policy would see of that resource.
func variables(calls []*call) []byte {
	return []byte(`{"request": {"object": ` + resource(calls) + "}}")
}
