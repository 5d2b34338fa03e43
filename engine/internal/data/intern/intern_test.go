package intern_test

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

func TestStringIsSharedButDoesNotPinItsSource(t *testing.T) {
	file := strings.Repeat("name", 2000)
	first, second := intern.String(file[:4]), intern.String(file[4:8])
	assert.Equal(t, "name", first)
	assert.Same(t, unsafe.StringData(first), unsafe.StringData(second))
	assert.NotSame(t, unsafe.StringData(file), unsafe.StringData(first))
	assert.NotSame(t, unsafe.StringData(intern.String(file)), unsafe.StringData(intern.String(file)), "a long text is not kept")

	items := intern.Value(value.MustParse(`["same","same"]`)).Items()
	assert.True(t, value.Same(items[0], items[1]))
}

func TestTableSharesOnlyWhatItMay(t *testing.T) {
	var table intern.Table[int]
	builds := 0
	get := func(source string, shareable bool) int {
		return table.Get(value.MustParse(source), func() (int, bool) {
			builds++
			return builds, shareable
		})
	}
	assert.Equal(t, get(`{"a":1}`, true), get(`{ "a": 1 }`, true))
	assert.NotEqual(t, get(`1`, true), get(`"1"`, true))
	assert.NotEqual(t, get(`"private"`, false), get(`"private"`, true))
	large := strconv.Quote(strings.Repeat("x", 5000))
	assert.NotEqual(t, get(large, true), get(large, true))
}

func TestCollisionsAndRacesNeverGiveAnotherEntry(t *testing.T) {
	var table intern.Table[string]
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for i := range 10_000 {
				text := strconv.Itoa(i)
				assert.Equal(t, text, intern.String(text))
				assert.Equal(t, text, table.Get(value.OfString(text), func() (string, bool) { return text, true }))
			}
		})
	}
	workers.Wait()
}

func TestAPopularEntryOutlastsAnyNumberOfOthers(t *testing.T) {
	var table intern.Table[int]
	builds := 0
	for tenant := range 20_000 {
		table.Get(value.OfString("common"), func() (int, bool) { builds++; return 0, true })
		table.Get(value.OfString(strconv.Itoa(tenant)), func() (int, bool) { return tenant, true })
	}
	assert.Equal(t, 1, builds)
}
