package kyverno

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

var namedRow = regexp.MustCompile("(?m)^\\| `([a-z0-9-]+)`: ")

// Documented returns the differences that a page names, each in a row that starts "| `some-name`: ".
func Documented(t testing.TB, page string) (names []string) {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	for _, row := range namedRow.FindAllSubmatch(text, -1) {
		names = append(names, string(row[1]))
	}
	return names
}
