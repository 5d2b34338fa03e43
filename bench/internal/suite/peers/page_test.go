package peers

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWritePage(t *testing.T) {
	original, err := os.ReadFile("../../../../docs/performance.md")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "page.md")
	require.NoError(t, os.WriteFile(path, original, 0o600))
	costs := []cost{{"2", []float64{10, 20}, []float64{0, 0}}, {"70", []float64{15, 30}, []float64{3, 3}}}
	r := &Results{
		servers: []serverResult{
			{name: floorName, cpu: []float64{50, 100}},
			{name: "Slow", cpu: []float64{1000, 2000}, resident: 3 << 20, topRate: 1234},
			{name: "a|b <!-- end cpu -->", topRate: 7},
		},
		inProcess: costs, tenants: []scaling{{"Policies", costs}},
	}
	write := func() string {
		require.NoError(t, r.WritePage(path))
		page, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(page)
	}
	page := write()
	assert.Contains(t, page, "| Slow | 1.50 ms | 20.0× | 3.00 MiB | 1,234 |")
	assert.Contains(t, page, "| a&#124;b &#60;&#33;-- end cpu --&#62; | – | – | – | 7 |")
	assert.Contains(t, page, "| 70 | 22.5 µs | 1.50× | 3 |")
	assert.FileExists(t, filepath.Join(filepath.Dir(path), "charts", "cpu.svg"))
	assert.Equal(t, page, write())

	before, err := fillPage("../../../../docs/performance.md", nil)
	require.NoError(t, err)
	after, err := fillPage(path, nil)
	require.NoError(t, err)
	assert.Equal(t, before, after, "the rest of the page is as it was")
}

func TestFillBlock(t *testing.T) {
	const begin, end = "<!-- begin a -->", "<!-- end a -->"
	page, err := fillBlock("x\r\n"+begin+"old"+end+"y", "a", "new\n")
	require.NoError(t, err)
	assert.Equal(t, "x\r\n"+begin+"\r\n\r\nnew\r\n\r\n"+end+"y", page)

	for _, broken := range []string{"", begin, end + begin, begin + end + begin + end, begin + "<!-- begin b -->" + end} {
		_, err := fillBlock(broken, "a", "")
		assert.ErrorContains(t, err, begin, broken)
	}
}
