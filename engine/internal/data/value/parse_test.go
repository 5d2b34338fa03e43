package value_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

var (
	stringParts = []string{
		"a", "name", "0123456789", " ", "é", "日本", "😀", "<&>", "\x7f", "\u2028", "\ufffd", "\xff", "\xe2\x82", "\xed\xa0\x80",
		`\"`, `\\`, `\/`, `\b\f\n\r\t`, `\u0000`, `\u0061`, `\u00E9`, `\ud83d`, `\ude00`, `\ud83d\ude00`,
	}
	literals = []string{"null", "true", "false", "0", "-0", "7", "-12", "1.50", "1e3", "2E-7", "1e+999", "18446744073709551616"}
	spaces   = []string{"", "", "", " ", "\n", "\t\r "}
)

func pick(r *rand.Rand, from []string) string { return from[r.IntN(len(from))] }

func randomString(r *rand.Rand) string {
	text := `"`
	for range r.IntN(5) {
		text += pick(r, stringParts)
	}
	return text + `"`
}

func randomText(r *rand.Rand, depth int) string {
	choice := r.IntN(2 + 2*min(depth, 2))
	switch choice {
	case 0:
		return pick(r, literals)
	case 1:
		return randomString(r)
	}
	size := r.IntN(5)
	if r.IntN(40) == 0 {
		size, depth = 70, 1 // large objects find duplicates another way
	}
	parts := make([]string, size)
	for i := range parts {
		if parts[i] = pick(r, spaces) + randomText(r, depth-1) + pick(r, spaces); choice%2 == 0 {
			parts[i] = pick(r, spaces) + randomString(r) + pick(r, spaces) + ":" + parts[i]
		}
	}
	return fmt.Sprintf([]string{"{%s}", "[%s]"}[choice%2], strings.Join(parts, ",")+pick(r, spaces))
}

func corrupt(r *rand.Rand, text []byte) []byte {
	const noise = "{}[]\",:\\u0-+.eE \x00\x1f\x0b\x80tfn"
	i := r.IntN(len(text))
	switch r.IntN(4) {
	case 0:
		return text[:i]
	case 1:
		return slices.Delete(text, i, i+1)
	case 2:
		return slices.Insert(text, i, noise[r.IntN(len(noise))])
	}
	text[i] = noise[r.IntN(len(noise))]
	return text
}

func standard(t testing.TB, text []byte) (decoded any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&decoded), "%q", text)
	return decoded
}

// withFloats reads each number that is not written as an integer as a float64, as the canonical form does.
func withFloats(decoded any) any {
	switch v := decoded.(type) {
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return f
		}
	case []any:
		for i := range v {
			v[i] = withFloats(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = withFloats(v[key])
		}
	}
	return decoded
}

func agreeWithStandard(t testing.TB, a *value.Arena, text []byte) {
	a.Reset()
	v, err := a.Parse(text)
	require.Equal(t, json.Valid(text), err == nil, "%q: %v", text, err)
	if err != nil {
		var syntax *value.SyntaxError
		require.ErrorAs(t, err, &syntax)
		require.True(t, syntax.Offset >= 0 && syntax.Offset <= len(text), "%q: %v", text, err)
		return
	}
	want := standard(t, text)
	require.Equal(t, want, standard(t, value.AppendJSON(nil, v)), "%q", text)
	canonical, err := json.Marshal(withFloats(want))
	require.NoError(t, err)
	require.Equal(t, string(canonical), string(a.AppendCanonical(nil, v)), "%q", text)
	require.True(t, value.Equal(v, value.MustParse(string(canonical))), "%q", text)
}

func TestParseAgreesWithEncodingJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var a value.Arena
	for range 3000 {
		text := randomText(r, 3)
		agreeWithStandard(t, &a, []byte(text))
		for range 4 {
			agreeWithStandard(t, &a, corrupt(r, []byte(text)))
		}
	}
}

// The parser looks at some tens of bytes at a time, so each part of a member is tried at each distance.
func TestParseAtEveryLength(t *testing.T) {
	var a value.Arena
	for indent := range 8 {
		for keyBytes := range 66 {
			for _, valueBytes := range []int{0, 1, max(51-keyBytes, 0), max(52-keyBytes, 0), max(53-keyBytes, 0), 120} {
				member := fmt.Sprintf(`"%s":"%s"`, strings.Repeat("k", keyBytes), strings.Repeat(",", valueBytes))
				agreeWithStandard(t, &a, []byte(strings.Repeat(" ", indent)+"{"+member+`,"next":1}`))
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{``, `{"a":[1,-0.5e+3,true,null],"a":{}}`, `"\ud83d\ude00\ud83d"`, "\"\xff\"", `[1,]`, `01`, `1.e1`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= value.MaxDepth {
			agreeWithStandard(t, new(value.Arena), text)
		}
	})
}

func FuzzAppendString(f *testing.F) {
	for _, seed := range append([]string{"\x00\x1f\b\f\n\r\t\"\\", "12345678\u2029<"}, stringParts...) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, err := json.Marshal(s)
		require.NoError(t, err)
		require.Equal(t, string(want), string(new(value.Arena).AppendCanonical(nil, value.OfString(s))))
		require.Equal(t, standard(t, want), standard(t, value.AppendString(nil, s)))
	})
}

func TestParseLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	flat := func(values int) string { return "[" + strings.Repeat("0,", values-2) + "0]" }
	var a value.Arena
	for _, text := range []string{nested(value.MaxDepth), flat(value.MaxValues)} {
		_, err := a.ParseString(text)
		require.NoError(t, err)
	}
	_, err := a.ParseString(nested(value.MaxDepth + 1))
	require.ErrorContains(t, err, "nesting deeper than 1000 levels")
	_, err = a.ParseString(flat(value.MaxValues + 1))
	require.ErrorContains(t, err, "more than 1000000 values")
}

func TestFailedParseLeavesOpenBuildersIntact(t *testing.T) {
	var a value.Arena
	list := a.NewList()
	list.Add(value.True)
	_, err := a.ParseString(`[1,{"a":2,"b":[3,`)
	require.EqualError(t, err, "the text ends where a value should be at byte 17")
	require.Equal(t, "[true]", list.Done().String())
}

func TestWarmParseAndEncodeDoNotAllocate(t *testing.T) {
	var a value.Arena
	var out []byte
	run := func() {
		a.Reset()
		v, _ := a.ParseString(`{"z":[1,2.5,{"k":"a\nb"}],"a":"é"}`)
		out = a.AppendCanonical(out[:0], v)
	}
	require.Zero(t, testing.AllocsPerRun(10, run))
	require.Equal(t, `{"a":"é","z":[1,2.5,{"k":"a\nb"}]}`, string(out))
}
