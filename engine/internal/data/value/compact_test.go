package value_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

const fieldSet = `{"f:metadata":{"f:labels":{".":{},"f:a":{}}},"f:spec":{"k:{\"name\":\"web\"}":{".":{},".":{}}}}`

// agreeWithParse holds ParseReview against Parse, in its error and in all that can be asked of a value.
func agreeWithParse(t testing.TB, text []byte) {
	want, wantErr := new(value.Arena).Parse(text)
	// With nothing after the text, the race detector and checkptr see a read past its end.
	text = slices.Clip(slices.Clone(text))
	parse := func() value.Value {
		got, err := new(value.Arena).ParseReview(text)
		require.Equal(t, wantErr, err, "%q", text)
		return got
	}
	require.Equal(t, want.String(), parse().String(), "%q", text)
	require.Equal(t, want.Get("fieldsV1").Len(), parse().Get("fieldsV1").Len(), "%q", text)
	require.Equal(t, want.Get("fieldsV1").Kind(), parse().Get("fieldsV1").Kind(), "%q", text)
	require.True(t, value.Equal(want, parse()) && value.Equal(parse(), want), "%q", text)
	require.GreaterOrEqual(t, value.Weight(parse(), 1<<30)*6, value.Weight(want, 1<<30), "%q", text)
	require.Equal(t, value.Added(want, value.Detach(want), 1<<30), value.Added(parse(), value.Detach(want), 1<<30), "%q", text)
	require.Equal(t, want.String(), value.Detach(parse()).String(), "%q", text)
	require.Equal(t, want.String(), new(value.Copier).Copy(parse()).String(), "%q", text)
	var heap *value.Arena
	top := value.MustParse(`{"fieldsV1": {"f:spec": {"added": 1}}}`)
	require.Equal(t, heap.Overlay(want, top).String(), heap.Overlay(parse(), top).String(), "%q", text)
}

func TestParseReviewAgreesWithParse(t *testing.T) {
	nested := func(depth int) string {
		return strings.Repeat(`{"fieldsV1":`, depth) + "{}" + strings.Repeat("}", depth)
	}
	wide := func(values int) string { return `{"fieldsV1":{"a":{` + strings.Repeat(`"":{},`, values-4) + `"":{}}}}` }
	for _, text := range []string{
		`{"fieldsV1":{}}`, `{"fieldsV1":{"a":{},"a":{"b":{}}}}`, `{"fieldsV1":{"b":{},"a":{}}}`, `{"fieldsV1":{"\u0061":{},"a":{}}}`, `{"fieldsV1":{"a":1}}`, `{"fieldsV1":{"a":{},}}`,
		nested(value.MaxDepth - 1), nested(value.MaxDepth),
	} {
		agreeWithParse(t, []byte(text))
	}
	for values, isTooMany := range map[int]bool{value.MaxValues: false, value.MaxValues + 1: true} {
		_, err := new(value.Arena).ParseReview([]byte(wide(values)))
		assert.Equal(t, isTooMany, err != nil, values)
	}
	for size := range 70 {
		long := strings.Repeat("k", size)
		agreeWithParse(t, []byte(`{"`+long+`":"`+long+`","fieldsV1":{"`+long+`":{"`+long+`\"":{}}}}`+"\n"))
	}
	for _, children := range []int{0, 16, 17, 49, 64, 1024, 2500} {
		agreeWithParse(t, []byte(`{"a":[`+strings.Repeat(`{"b":[1],"c":2},`, children)+`0]}`))
		var members string
		for i := range children {
			members += fmt.Sprintf(`"k%d":{"b":[%d]},`, i, i)
		}
		for _, last := range []string{`"k1":1`, `"\u006b1":1`, `"new":1`} {
			agreeWithParse(t, []byte(`{"a":{"b":1},"c":{`+members+last+`}}`))
		}
	}
	r := rand.New(rand.NewPCG(2, 2))
	for range 3000 {
		var compact bytes.Buffer
		require.NoError(t, json.Compact(&compact, []byte(`{"a":`+randomText(r, 3)+`}`)))
		agreeWithParse(t, compact.Bytes())
		agreeWithParse(t, corrupt(r, compact.Bytes()))
		agreeWithParse(t, corrupt(r, []byte(`{"fieldsV1":`+fieldSet+`,"more":1}`)))
	}
}

func FuzzParseReview(f *testing.F) {
	f.Add([]byte(`{"fieldsV1":` + fieldSet + `}`))
	f.Add([]byte(`{"a":[1,"b",{"c":null},[]],"d\n":{},"e":-1.5}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		agreeWithParse(t, text)
	})
}

func TestAFieldSetIsBuiltOnceAndOnlyIfRead(t *testing.T) {
	// The members before it are each of the kinds that a review has, and none may make the reader give up.
	text := []byte(`{"s":"","é\n":"\"é","n":[0,12,-1.5e3,null,true,false,[],{}],"long":"` + strings.Repeat("l", 100) + `",` +
		`"fieldsV1":{"a":{"b":{},"c":{}},"z":{` + strings.Repeat(`"k:{\"a\":1}":{"y":{}},`, 2000) + `".":{}}}}`)
	var a value.Arena
	v, err := a.ParseReview(text)
	require.NoError(t, err)
	assert.Less(t, a.Used(), len(text)/4)

	var readers sync.WaitGroup
	var read [4]value.Value
	for i := range read {
		readers.Go(func() { read[i] = v.At("fieldsV1", "a") })
	}
	readers.Wait()
	assert.Equal(t, `{"b":{},"c":{}}`, read[0].String())
	assert.Equal(t, [4]value.Value{read[0], read[0], read[0], read[0]}, read)
}

func TestAReviewDefersOnlySoMuch(t *testing.T) {
	for mostBytes, sets := range map[int]string{
		256 << 10: strings.Repeat(`{"fieldsV1":{"a":{}}},`, 1000),
		1 << 10:   `{"fieldsV1":{"a":{"` + strings.Repeat("b", 200<<10) + `":{}}}},`,
	} {
		v, err := new(value.Arena).ParseReview([]byte(`{"sets":[` + sets + `0]}`))
		require.NoError(t, err)
		// Only what is built later allocates.
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for _, set := range v.Get("sets").Items() {
			set.At("fieldsV1", "a")
		}
		runtime.ReadMemStats(&after)
		assert.Less(t, int(after.TotalAlloc-before.TotalAlloc), mostBytes)
	}
}
