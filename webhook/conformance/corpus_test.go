// Package conformance runs the public corpus of policies and `kyverno test` cases.
package conformance

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const corpus = "../../../shared/corpus"

func needCorpus(t *testing.T) {
	if _, err := os.Stat(corpus); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the conformance corpus is absent (../shared/corpus from the repository's root), so none of it ran")
	}
}

// readTable returns the fields of each line of a TSV file, after its header.
func readTable(t *testing.T, path string, columns int) [][]string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	var rows [][]string
	for line := range strings.Lines(string(content)) {
		fields := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		require.Len(t, fields, columns, "%s: %s", path, line)
		rows = append(rows, fields)
	}
	return rows[1:]
}
