package fuzz

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/inf.v0"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stile-policy/stile/engine/jmespath"
)

func randomQuantity(dice *rand.Rand) string {
	digits := func() string {
		text := make([]byte, oneOf(dice, 0, 1, 1, 2, 3, 4, 9, 10, 18, 19, 20, 25))
		alphabet := oneOf(dice, "0123456789", "0123456789", "0001", "9")
		for i := range text {
			text[i] = alphabet[dice.IntN(len(alphabet))]
		}
		return string(text)
	}
	return oneOf(dice, "", "", "", "-", "+") + digits() + oneOf(dice, "", "", "."+digits()) +
		oneOf(dice, "", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei",
			"e0", "e3", "E+7", "e-4", "e-9", "e-10", "e30", "e", "K", "i", "Kii", ".", " ")
}

func TestQuantityArithmeticEqualsKubernetes(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		checkQuantities(t, randomQuantity(dice), randomQuantity(dice), int16(dice.IntN(2000)-1000))
	}
}

func FuzzQuantity(f *testing.F) {
	f.Add("1.5Gi", "100m", int16(3))
	f.Add("-12e6", ".5", int16(-7))
	// Kubernetes takes minutes over a long exponent, and durations add up too.
	outOfScope := regexp.MustCompile(`[eE][-+]?\d{3}|[hs]|m.|.{100}`)
	f.Fuzz(func(t *testing.T, a, b string, factor int16) {
		if !outOfScope.MatchString(a) && !outOfScope.MatchString(b) {
			checkQuantities(t, a, b, factor)
		}
	})
}

var quantityExpression, errQuantityExpression = jmespath.Compile("[add(a, b), subtract(a, b), multiply(a, n), n != `0` && divide(a, n) || '0']")

func checkQuantities(t *testing.T, a, b string, factor int16) {
	require.NoError(t, errQuantityExpression)
	document, err := json.Marshal(map[string]any{"a": a, "b": b, "n": factor})
	require.NoError(t, err)
	result, err := quantityExpression.Search(t.Context(), document)
	x, errX := resource.ParseQuantity(a)
	y, errY := resource.ParseQuantity(b)
	if errX != nil || errY != nil {
		require.Error(t, err, "%s", document)
		return
	}
	require.NoError(t, err, "%s", document)
	var got [4]string
	require.NoError(t, json.Unmarshal(result, &got))

	sum, difference := x.DeepCopy(), x.DeepCopy()
	sum.Add(y)
	difference.Sub(y)
	exact, n := x.AsDec(), inf.NewDec(int64(factor), 0)
	product, quotient := new(inf.Dec).Mul(exact, n), new(inf.Dec)
	if factor != 0 {
		quotient.QuoRound(exact, n, max(exact.Scale(), 0), inf.RoundDown)
	}
	for i, want := range []*resource.Quantity{
		&sum, &difference, resource.NewDecimalQuantity(*product, x.Format), resource.NewDecimalQuantity(*quotient, x.Format),
	} {
		if written := want.String(); got[i] != written {
			// Past its last suffix, Kubernetes writes the digits without their magnitude.
			reread := resource.MustParse(written)
			require.NotZero(t, want.Cmp(reread), "result %d for %s is %s, not %s", i, document, got[i], written)
			if want.Format != resource.BinarySI { // Reading one of those caps it.
				require.Zero(t, want.Cmp(resource.MustParse(got[i])), "result %d for %s is %s", i, document, got[i])
			}
		}
	}
}
