package quantity

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompare(t *testing.T) {
	// Each group is equal within itself, and less than the next.
	groups := [][]string{
		{"-1e2000000000"},
		{"-9Ei", "-9223372036854775807"},
		{"-1", "-1000m"},
		{"-1n", "-1e-2000000000"},
		{"0", "-0", "0.0e99", "+", ".", "Ki", "m"},
		{"1n", "0.1n", "0.0000000000001Ki"},
		{"2n", "1.0001n"},
		{"1", "1.", "+001", "0.9999999999", "1e4294967296"},
		{"1k", "1e3", "1E+3", ".001M"},
		{"1.5Ki", "1536"},
		{"1E", "1e18"},
		{"8Ei", "99999999999999999999Ki", "9223372036854775807"},
		{"9999999999999999999.999999999"},
		{"10E", "9999999999999999999.9999999991"},
		{"10000000000000000000.000000001", "10000000000000000000.0000000001"},
		{"1e100", "1" + strings.Repeat("0", 100)},
		{"1e2000000000"},
		{"1.1e2000000000"},
	}
	rank := map[string]int{}
	for i, group := range groups {
		for _, text := range group {
			rank[text] = i
		}
	}
	for a, i := range rank {
		x, ok := Parse(a)
		require.True(t, ok, a)
		for b, j := range rank {
			y, _ := Parse(b)
			assert.Equal(t, cmp.Compare(i, j), Compare(x, y), "%s and %s", a, b)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{"", " ", "1 ", " 1", "1K", "1ki", "1 i", "1i", "1e", "1e1.5", "1.2.3", "--1", "1Mi1", "Ei", "e-10", "1e99999999999999999999", "nginx"} {
		_, ok := Parse(text)
		assert.False(t, ok, "%q", text)
	}
}

func TestReadingDoesNotAllocate(t *testing.T) {
	texts := []string{"500m", "1.5Gi", "1e400", "0.1234567890123456789012345", "nginx:1.27", "1h30m", "1.2.3", "5d", ""}
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		for _, text := range texts {
			q, _ := Parse(text)
			Compare(q, q)
			ParseDuration(text)
		}
	}))
}

func TestParseDurationEqualsTheStandardLibrarys(t *testing.T) {
	pieces := []string{"", "-", "+", "0", "15", ".", "9999999999", "h", "m", "s", "n", "u", "\u00b5s", "\u03bcs", "d"}
	var try func(text string, depth int)
	try = func(text string, depth int) {
		want, err := time.ParseDuration(text)
		if got, ok := ParseDuration(text); got != want || ok != (err == nil) {
			t.Fatalf("%q gave %v, %v; want %v, %v", text, got, ok, want, err)
		}
		for i := 0; depth > 0 && i < len(pieces); i++ {
			try(text+pieces[i], depth-1)
		}
	}
	try("", 4)
	try("-1.5h", 3)
}
