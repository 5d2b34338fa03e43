//go:build e2e

package manual

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/tools/internal/shelltest"
)

var listedFunction = regexp.MustCompile(`Signature: (.+\)) (.+)\n +Note: +(.+)`)

// checkFunctionTable holds the table that ends the page on JMESPath to the engine's own list.
func checkFunctionTable(t *testing.T, shell shelltest.Shell) {
	const (
		path   = root + "/docs/language/jmespath.md"
		header = "| Function | Type | Result |\n|---|---|---|\n"
	)
	listing := shell.Run(t, "stile jp function")
	functions := listedFunction.FindAllStringSubmatch(listing, -1)
	require.NotEmpty(t, functions)
	require.Len(t, functions, strings.Count(listing, "Name: "))

	inCode, inProse := strings.NewReplacer("|", `\|`), strings.NewReplacer("|", `\|`, "*", `\*`, "$", `\$`, "<", `\<`)
	var want strings.Builder
	for _, function := range functions {
		fmt.Fprintf(&want, "| `%s` | `%s` | %s |\n", inCode.Replace(function[1]), inCode.Replace(function[2]), inProse.Replace(function[3]))
	}

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	before, rows, found := strings.Cut(string(text), header)
	require.True(t, found, "the page has no table of functions")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(before+header+want.String()), 0o600))
		return
	}
	assert.Equal(t, want.String(), rows, "Run with -update.")
}
