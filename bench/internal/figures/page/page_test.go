package page

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const begin, end = "<!-- begin a -->", "<!-- end a -->"

func repository(t *testing.T, performance, readme string) (root string) {
	root = t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "docs"), 0o755))
	require.NoError(t, ReplaceFile(filepath.Join(root, Performance), performance))
	require.NoError(t, ReplaceFile(filepath.Join(root, "README.md"), readme))
	return root
}

func read(t *testing.T, root, file string) string {
	content, err := os.ReadFile(filepath.Join(root, file))
	require.NoError(t, err)
	return string(content)
}

func TestOnlyTheNamedBlockIsRewritten(t *testing.T) {
	const other = "y<!-- begin b -->kept<!-- end b -->"
	root := repository(t, "x\r\n"+begin+"old"+end+other, "")
	require.NoError(t, Write(root, Performance, map[string]string{"a": "new\n"}))
	assert.Equal(t, "x\r\n"+begin+"\r\n\r\nnew\r\n\r\n"+end+other, read(t, root, Performance))
}

func TestBrokenMarkersLeaveThePageAlone(t *testing.T) {
	for _, broken := range []string{"", begin, end + begin, begin + end + begin + end, begin + "<!-- begin b -->" + end} {
		root := repository(t, broken, "")
		assert.ErrorContains(t, Check(root, Performance, "a"), begin, broken)
		assert.ErrorContains(t, Write(root, Performance, map[string]string{"a": "new"}), begin, broken)
		assert.Equal(t, broken, read(t, root, Performance))
	}
}

func TestTheReadmeFollowsThePage(t *testing.T) {
	const link = `(docs/performance.md#targets "a: allowed: time")`
	root := repository(t, begin+end, "[See](docs/cli.md) that it takes [9×]"+link+".")
	table := NewTable("What", "Measured", "Target")
	table.Row("allowed: time, in CEL", "7×", "8×")
	table.Row("allowed: time", "2×", "3×")
	require.NoError(t, Write(root, Performance, map[string]string{"a": table.String()}))
	assert.Equal(t, "[See](docs/cli.md) that it takes [2×]"+link+".", read(t, root, "README.md"))

	assert.ErrorContains(t, Write(root, Performance, map[string]string{"a": "no table"}), `quotes the row "allowed: time"`)
}

func TestTheProjectsReadmeQuotesThePresentFigures(t *testing.T) {
	const root = "../../../.."
	fresh, err := freshReadme(root)
	require.NoError(t, err)
	assert.Regexp(t, quote, fresh)
	assert.Equal(t, fresh, read(t, root, "README.md"))
}

func TestNumber(t *testing.T) {
	for value, want := range map[float64]string{-0.01: "-0.01", 1.466: "1.47", 9.996: "10.0", 57.74: "57.7", -123.4: "-123", 1044.2: "1,044"} {
		assert.Equal(t, want, Number(value))
	}
}
