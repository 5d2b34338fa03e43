package value_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

func TestEqual(t *testing.T) {
	// Texts are equal within a group, and only there.
	groups := [][]string{
		{`null`}, {`true`}, {`false`}, {`0`, `-0`, `0.0`}, {`1`, `1.0`, `10e-1`}, {`"1"`, `"\u0031"`}, {`""`}, {`[]`}, {`{}`},
		{`[1,2]`, `[1.0,2]`}, {`[2,1]`}, {`{"a":1,"b":2}`, `{"b":2,"a":1}`}, {`{"a":null}`}, {`{"b":null}`},
	}
	for i, xs := range groups {
		for j, ys := range groups {
			for _, y := range ys {
				assert.Equal(t, i == j, value.Equal(value.MustParse(xs[0]), value.MustParse(y)), "%s and %s", xs[0], y)
			}
		}
	}
	assert.True(t, value.Equal(value.Value{}, value.NullValue))
}

func TestAccessorsGiveZeroOnOtherKinds(t *testing.T) {
	for _, v := range append(value.MustParse(`[null,true,12,"text",[1],{"a":1}]`).Items(), value.Value{}) {
		assert.Equal(t, v.Kind() == value.String, v.Str() != "", v)
		assert.Equal(t, v.Kind() == value.Array, v.Items() != nil, v)
		assert.Equal(t, v.Kind() == value.Object, v.At("a").Exists(), v)
		assert.Equal(t, v.Kind() == value.Number, v.Float() != 0, v)
		assert.Equal(t, v.Kind() == value.Bool, v.IsTrue(), v)
		assert.Equal(t, v.IsContainer(), v.Len() > 0, v)
	}
}

func TestGetTellsKeysApartByEachByte(t *testing.T) {
	for size := 1; size <= 26; size++ {
		key := strings.Repeat("a", size)
		var members []value.Member
		for i := range size {
			members = append(members, value.Member{Key: key[:i] + "b" + key[i+1:], Value: value.False})
		}
		assert.False(t, value.OfMembers(members).Get(key).Exists(), size)
		assert.True(t, value.OfMembers(append(members, value.Member{Key: strings.Clone(key), Value: value.True})).Get(key).IsTrue(), size)
	}
}

func TestChangesCopyOnWrite(t *testing.T) {
	const text = `{"a":{"b":1},"c":[2]}`
	object := value.MustParse(text)
	for _, a := range []*value.Arena{nil, new(value.Arena)} {
		changed := a.WithPath(object, []string{"a", "x", "y"}, value.True)
		assert.Equal(t, `{"a":{"b":1,"x":{"y":true}},"c":[2]}`, changed.String())
		assert.True(t, value.Same(object.Get("c"), changed.Get("c")))
		assert.Equal(t, `{"c":[2]}`, a.With(object, "a", value.Value{}).String())
		assert.True(t, value.Same(object, a.With(object, "c", object.Get("c"))))
		assert.True(t, value.Same(object, a.WithPath(object, []string{"no", "such"}, value.Value{})))
		assert.Equal(t, `{"a":{"b":1,"d":3},"c":[]}`, a.Overlay(object, value.MustParse(`{"a":{"d":3},"c":[]}`)).String())
	}
	assert.Equal(t, text, object.String())
}

func TestIndexFindsKeysInAnyOrder(t *testing.T) {
	const size = 300
	var a value.Arena
	builder := a.NewObject()
	for i := range size {
		builder.Add(strconv.Itoa(i), a.Int(int64(i)))
	}
	object := builder.Done()
	index := value.NewIndex(object)
	for _, i := range rand.New(rand.NewPCG(3, 3)).Perm(2 * size) {
		require.Equal(t, object.Get(strconv.Itoa(i)), index.Get(strconv.Itoa(i)))
	}
}

func TestDetachOutlivesTextAndArena(t *testing.T) {
	const text = `{"key":["plain","a\nb",12]}`
	var a value.Arena
	buf := []byte(text)
	v, err := a.Parse(buf)
	require.NoError(t, err)
	detached := value.Detach(v)
	assert.Positive(t, a.Used())
	a.Reset()
	assert.Zero(t, a.Used())
	clear(buf)
	assert.Equal(t, "overwritten", a.Concat("over", "written"))
	assert.Equal(t, text, detached.String())
}

func TestWeightStopsOnSharedSubtrees(t *testing.T) {
	v := value.OfString("leaf")
	assert.Equal(t, 12, value.Weight(v, 100))
	for range 100 {
		v = value.OfItems([]value.Value{v, v})
	}
	assert.Greater(t, value.Weight(v, 10_000), 10_000)
}
