package value_test

import (
	"cmp"
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

func TestFloatIsWrittenAsByEncodingJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	floats := []float64{0, 1, -1.5, 1e-6, 1e-7, -2.5e-9, 1e-10, 1 << 53, 1e20, 1e21, math.MaxFloat64, math.SmallestNonzeroFloat64}
	for range 2000 {
		floats = append(floats, r.NormFloat64()*math.Pow(10, float64(r.IntN(60)-30)))
	}
	var a value.Arena
	for _, f := range floats {
		want, err := json.Marshal(f)
		require.NoError(t, err)
		require.Equal(t, string(want), a.Float(f).String())
		require.Equal(t, f, a.Float(f).Float())
	}
	assert.Equal(t, value.NullValue, a.Float(math.NaN()))
	assert.Equal(t, value.NullValue, a.Float(math.Inf(-1)))
}

var integers = []string{
	"0", "-0", "1", "-1", "255", "256", "9007199254740992", "9007199254740993", "9223372036854775807", "9223372036854775808",
	"-9223372036854775808", "-9223372036854775809", "18446744073709551616", "18446744073709551617", "-100000000000000000001",
}

func TestIntegersCompareExactlyWithinInt64(t *testing.T) {
	for _, x := range integers {
		for _, y := range integers {
			bigX, _ := new(big.Int).SetString(x, 10)
			bigY, _ := new(big.Int).SetString(y, 10)
			want := bigX.Cmp(bigY)
			if !bigX.IsInt64() || !bigY.IsInt64() {
				floatX, _ := bigX.Float64()
				floatY, _ := bigY.Float64()
				want = cmp.Compare(floatX, floatY)
			}
			assert.Equal(t, want, value.CompareNumbers(value.MustParse(x), value.MustParse(y)), "%s and %s", x, y)
		}
	}
}

func FuzzParseInt(f *testing.F) {
	for _, seed := range append([]string{"", "-", "+", "+5", "007", "1_0", "1.0", "--1"}, integers...) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, err := strconv.ParseInt(s, 10, 64)
		got, ok := value.ParseInt(s)
		if require.Equal(t, err == nil, ok); ok {
			require.Equal(t, want, got)
			require.Equal(t, strconv.FormatInt(want, 10), new(value.Arena).Int(got).String())
		}
	})
}

func TestIntAndParseFloat(t *testing.T) {
	for text, want := range map[string]int64{"3": 3, "3.0": 3, "-2e2": -200} {
		got, ok := value.MustParse(text).Int()
		assert.True(t, ok, text)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"1.5", "1e19", "1e999", `"1"`, "9223372036854775808"} {
		_, ok := value.MustParse(text).Int()
		assert.False(t, ok, text)
	}
	for text, want := range map[string]float64{"+2": 2, ".5": 0.5, "-1E2": -100} {
		got, ok := value.ParseFloat(text)
		assert.True(t, ok, text)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", "inf", "NaN", "0x10", "1.2.3", "1_0", "e", "1e999", " 1"} {
		_, ok := value.ParseFloat(text)
		assert.False(t, ok, text)
	}
}
