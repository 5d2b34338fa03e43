//go:build e2e

package jmespath

import (
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	quantity "k8s.io/apimachinery/pkg/api/resource"

	"github.com/stile-policy/stile/fuzz/differential/kyverno"
)

// difference is a row of "Differences from Kyverno".
type difference struct {
	name string
	// explains is nil if only a composition shows it.
	explains func(t *testing.T, p pair) bool
}

var differences = []difference{
	{"projection-nulls", nil},
	{"sort-copies", nil},
	{"document-order", isReordered},
	{"items-array", misreadsItems},
	{"compare-number", misreadsCompare},
	{"contains-by-value", comparesContainers},
	{"error-for-panic", panicsOnBadArgument},
	{"expression-as-value", takesExpressionAsValue},
	{"not-finite", isNotFinite},
	{"overflow", overflows},
	{"quantity-magnitude", dropsMagnitude},
	{"quantity-modulo", roundsModulo},
	{"whole-number-text", roundsText},
	{"exact-integers", roundsIntegers},
	{"random-syntax", refusesPerlSyntax},
}

// oldDifferences are mended in 1.19.
var oldDifferences = []difference{
	{"label-match-nested", comparesNestedLabels},
}

func differencesFrom(release string) []difference {
	if release == kyverno.Old {
		return slices.Concat(differences, oldDifferences)
	}
	return differences
}

func TestDifferencesAreDocumented(t *testing.T) {
	var names []string
	for _, d := range slices.Concat(differences, oldDifferences) {
		names = append(names, d.name)
	}
	require.ElementsMatch(t, names, kyverno.Documented(t, "../../../docs/language/jmespath.md"))
}

// nameOf returns "" for a difference that is not deliberate.
func nameOf(t *testing.T, p pair, known []difference) string {
	for _, d := range known {
		if d.name == p.shows || (d.explains != nil && d.explains(t, p)) {
			return d.name
		}
	}
	return ""
}

func (c *call) isTo(functions ...string) bool { return slices.Contains(functions, c.function) }

func (c *call) hasArgument(prefix string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, prefix) })
}

func (p pair) bothSucceed() bool      { return !p.kyverno.failed && !p.stile.failed }
func (p pair) onlyKyvernoFails() bool { return p.kyverno.failed && !p.stile.failed }
func (p pair) onlyStileFails() bool   { return !p.kyverno.failed && p.stile.failed }

func isReordered(_ *testing.T, p pair) bool {
	sorted := func(o outcome) (texts []string) {
		for _, item := range o.value.([]any) {
			texts = append(texts, encode(item))
		}
		slices.Sort(texts)
		return texts
	}
	return p.isTo("keys", "values") && p.bothSucceed() && slices.Equal(sorted(p.kyverno), sorted(p.stile))
}

func misreadsItems(_ *testing.T, p pair) bool {
	isWrapped := p.isTo("to_array") && reflect.DeepEqual(p.kyverno.value, []any{p.stile.value})
	return p.hasArgument("=items(") && (p.kyverno.crashed || p.onlyKyvernoFails() || isWrapped)
}

func misreadsCompare(_ *testing.T, p pair) bool {
	isNotFound := p.isTo("contains") && p.kyverno.value == false && p.stile.value == true
	return p.hasArgument("=compare(") && (p.onlyKyvernoFails() || isNotFound)
}

func comparesContainers(_ *testing.T, p pair) bool {
	return p.isTo("contains") && p.kyverno.crashed && !p.stile.failed && strings.ContainsAny(p.args[1][:1], "[{=")
}

func comparesNestedLabels(_ *testing.T, p pair) bool {
	return p.isTo("label_match") && p.kyverno.crashed && !p.stile.failed && strings.ContainsAny(p.args[0][1:], "[{")
}

func panicsOnBadArgument(_ *testing.T, p pair) bool {
	return p.isTo("merge", "semver_compare") && p.kyverno.crashed && p.stile.failed
}

func takesExpressionAsValue(_ *testing.T, p pair) bool {
	return p.isTo("contains", "not_null", "to_array", "to_string") && p.hasArgument("&") && p.onlyStileFails()
}

// number returns an argument that is a number, or else NaN.
func (c *call) number(i int) float64 {
	f, err := strconv.ParseFloat(c.args[i], 64)
	if err != nil {
		return math.NaN()
	}
	return f
}

func isNotFinite(t *testing.T, p pair) bool {
	switch {
	case !p.onlyKyvernoFails():
		return false
	case p.isTo("avg"):
		return p.args[0] == "[]" && p.stile.value == nil
	case p.isTo("to_number"):
		f, err := strconv.ParseFloat(p.argument(0), 64)
		return err == nil && (math.IsInf(f, 0) || math.IsNaN(f)) && p.stile.value == nil
	case p.isTo("round"):
		scaled := p.number(0) * math.Pow(10, p.number(1))
		return (math.IsInf(scaled, 0) || math.IsNaN(scaled)) && p.stile.value == decode(t, p.args[0])
	}
	return false
}

// overflows holds if a length or a duration is beyond an int64.
func overflows(_ *testing.T, p pair) bool {
	if p.isTo("truncate") {
		return p.bothSucceed() && p.number(1) >= 1<<63 && p.kyverno.value == ""
	}
	if !p.isTo("add", "subtract", "multiply", "divide") || !p.onlyStileFails() {
		return false
	}
	operand := func(i int) float64 {
		if d, err := time.ParseDuration(p.argument(i)); err == nil {
			return float64(d)
		}
		return p.number(i)
	}
	a, b := operand(0), operand(1)
	nanoseconds := map[string]float64{"add": a + b, "subtract": a - b, "multiply": a * b, "divide": a / b}[p.function]
	return math.Abs(nanoseconds) >= 1<<63
}

var beyondSuffixes = regexp.MustCompile(`^(-?\d+)(e-?\d+|Ei)$`)

// dropsMagnitude holds if Kyverno has Stile's digits, less any factors of 1024, and no suffix.
func dropsMagnitude(_ *testing.T, p pair) bool {
	ours, _ := p.stile.value.(string)
	theirs, _ := p.kyverno.value.(string)
	parts := beyondSuffixes.FindStringSubmatch(ours)
	if !p.isTo("add", "subtract", "multiply", "divide") || parts == nil {
		return false
	}
	digits, _ := new(big.Int).SetString(parts[1], 10)
	if parts[2] == "Ei" {
		digits.Rsh(digits, digits.TrailingZeroBits()/10*10)
	}
	return theirs == digits.String()
}

// exactQuantity returns nil for a text that is no quantity.
func exactQuantity(text string) *big.Rat {
	q, err := quantity.ParseQuantity(text)
	if err != nil {
		return nil
	}
	exact, _ := new(big.Rat).SetString(q.AsDec().String())
	return exact
}

// roundsModulo holds if Stile has the true remainder of two whole quantities, and Kyverno another amount or none.
func roundsModulo(_ *testing.T, p pair) bool {
	ours, _ := p.stile.value.(string)
	theirs, _ := p.kyverno.value.(string)
	a, b, got := exactQuantity(p.argument(0)), exactQuantity(p.argument(1)), exactQuantity(ours)
	if !p.isTo("modulo") || a == nil || b == nil || got == nil || !a.IsInt() || !b.IsInt() {
		return false
	}
	want := new(big.Rat).SetInt(new(big.Int).Rem(a.Num(), b.Num()))
	other := exactQuantity(theirs)
	return got.Cmp(want) == 0 && (other == nil || other.Cmp(want) != 0)
}

// longInteger finds those that a float32 may round, with the character before them.
var longInteger = regexp.MustCompile(`(^|[^.\d])(\d{8,})`)

func changeIntegers(text string, change func(digits string) string) string {
	return longInteger.ReplaceAllStringFunc(text, func(found string) string {
		parts := longInteger.FindStringSubmatch(found)
		return parts[1] + change(parts[2])
	})
}

// stileWith asks Stile again, with the long integers in the arguments changed.
func (p pair) stileWith(t *testing.T, change func(digits string) string) outcome {
	changed := *p.call
	changed.text, changed.data = changeIntegers(p.text, change), changeIntegers(p.data, change)
	return askStile(t, &changed)
}

// roundsText holds if Stile agrees once the integers are written as fractions, which it rounds as Kyverno does.
func roundsText(t *testing.T, p pair) bool {
	if !p.isTo("object_from_lists", "pattern_match", "regex_match", "regex_replace_all", "regex_replace_all_literal") || !p.bothSucceed() {
		return false
	}
	again := p.stileWith(t, func(digits string) string { return digits + ".0" })
	return reflect.DeepEqual(again, p.kyverno)
}

// roundsIntegers holds if Stile agrees once its arguments and its result are rounded to floats.
func roundsIntegers(t *testing.T, p pair) bool {
	nearestFloat := func(digits string) string {
		f, _ := json.Number(digits).Float64()
		return strconv.FormatFloat(f, 'f', 0, 64)
	}
	if !p.bothSucceed() {
		return false
	}
	again := p.stileWith(t, nearestFloat)
	return changeIntegers(again.String(), nearestFloat) == changeIntegers(p.kyverno.String(), nearestFloat)
}

func refusesPerlSyntax(_ *testing.T, p pair) bool {
	if !p.isTo("random") || !p.onlyKyvernoFails() {
		return false
	}
	_, err := syntax.Parse(p.argument(0), syntax.POSIX)
	return err != nil && regexp.MustCompile(`^(?:`+p.argument(0)+`)$`).MatchString(p.stile.value.(string))
}
