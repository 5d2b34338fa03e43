package value_test

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

const fieldSet = `{"f:metadata":{"f:labels":{".":{},"f:a":{}}},"f:spec":{"k:{\"name\":\"web\"}":{".":{},".":{}}}}`

// agreeWithEager holds a parse that defers against one that does not, in its error and in all that can be asked of a value.
func agreeWithEager(t testing.TB, text []byte) {
	want, wantErr := new(value.Arena).Parse(text)
	parse := func() value.Value {
		got, err := new(value.Arena).ParseDeferring(text, "set")
		require.Equal(t, wantErr, err, "%q", text)
		return got
	}
	require.Equal(t, want.String(), parse().String(), "%q", text)
	require.Equal(t, want.Get("set").Len(), parse().Get("set").Len(), "%q", text)
	require.Equal(t, want.Get("set").Kind(), parse().Get("set").Kind(), "%q", text)
	require.True(t, value.Equal(want, parse()) && value.Equal(parse(), want), "%q", text)
	require.GreaterOrEqual(t, value.Weight(parse(), 1<<30)*6, value.Weight(want, 1<<30), "%q", text)
	require.Equal(t, value.Added(want, value.Detach(want), 1<<30), value.Added(parse(), value.Detach(want), 1<<30), "%q", text)
	require.Equal(t, want.String(), value.Detach(parse()).String(), "%q", text)
	require.Equal(t, want.String(), new(value.Copier).Copy(parse()).String(), "%q", text)
	var heap *value.Arena
	top := value.MustParse(`{"set": {"f:spec": {"added": 1}}}`)
	require.Equal(t, heap.Overlay(want, top).String(), heap.Overlay(parse(), top).String(), "%q", text)
}

func TestDeferringChangesNothing(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{"set":`, depth) + "{}" + strings.Repeat("}", depth) }
	wide := func(values int) string { return `{"set":{"a":{` + strings.Repeat(`"":{},`, values-4) + `"":{}}}}` }
	for _, text := range []string{
		`{"set":{}}`, `{"set":{"a":{},"a":{"b":{}}}}`, `{"set":{"b":{},"a":{}}}`, `{"set":{"\u0061":{},"a":{}}}`, `{"set":{"a":1}}`, `{"set":{"a":{},}}`,
		nested(value.MaxDepth - 1), nested(value.MaxDepth),
	} {
		agreeWithEager(t, []byte(text))
	}
	for values, isTooMany := range map[int]bool{value.MaxValues: false, value.MaxValues + 1: true} {
		_, err := new(value.Arena).ParseDeferring([]byte(wide(values)), "set")
		assert.Equal(t, isTooMany, err != nil, values)
	}
	r := rand.New(rand.NewPCG(2, 2))
	for range 3000 {
		agreeWithEager(t, corrupt(r, []byte(`{"set":`+fieldSet+`,"more":1}`)))
	}
}

func FuzzDeferring(f *testing.F) {
	f.Add([]byte(`{"set":` + fieldSet + `}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		agreeWithEager(t, text)
		if strings.Count(string(text), "[")+strings.Count(string(text), "{") <= value.MaxDepth {
			agreeWithStandard(t, new(value.Arena), text)
		}
	})
}

func TestAFieldSetIsBuiltOnceAndOnlyIfRead(t *testing.T) {
	text := []byte(`{"set":{"a":{` + strings.Repeat(`"b":{},`, 1000) + `"c":{}}}}`)
	var a value.Arena
	v, err := a.ParseDeferring(text, "set")
	require.NoError(t, err)
	assert.Less(t, a.Used(), len(text)/4)

	var readers sync.WaitGroup
	var read [4]value.Value
	for i := range read {
		readers.Go(func() { read[i] = v.At("set", "a") })
	}
	readers.Wait()
	assert.Equal(t, `{"b":{},"c":{}}`, read[0].String())
	assert.Equal(t, [4]value.Value{read[0], read[0], read[0], read[0]}, read)
}
