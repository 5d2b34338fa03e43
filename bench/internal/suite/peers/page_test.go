package peers

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWritePage(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(root, "docs"), os.DirFS("../../../../docs")))
	require.NoError(t, os.WriteFile(filepath.Join(root, "README.md"), nil, 0o600))
	require.NoError(t, CheckPage(root))
	costs := []cost{{"2", []float64{10, 20}, []float64{0, 0}}, {"70", []float64{15, 30}, []float64{3, 3}}}
	r := &Results{
		servers: []serverResult{
			{name: floorName, cpu: []float64{50, 100}},
			{name: "Slow", cpu: []float64{1000, 2000}, resident: 3, topRate: 1234},
			{name: "a|b <!-- end cpu -->", topRate: 7},
		},
		inProcess: costs, tenants: []scaling{{"Policies", costs}},
	}
	write := func() string {
		require.NoError(t, r.WritePage(root))
		page, err := os.ReadFile(filepath.Join(root, "docs", "performance.md"))
		require.NoError(t, err)
		return string(page)
	}
	page := write()
	assert.Contains(t, page, "| Slow | 1.50 ms | 3.00 MiB | 1,234 |")
	assert.Contains(t, page, "| a&#124;b &#60;!-- end cpu --&#62; | – | – | 7 |")
	assert.Contains(t, page, "| 70 | 22.5 µs | 3 |")
	assert.NotContains(t, page, "| Floor | 75.0 µs", "the CPU time over the floor's has one place")
	chart, err := os.ReadFile(filepath.Join(root, "docs", "charts", "cpu.svg"))
	require.NoError(t, err)
	assert.Contains(t, string(chart), "Slow")
	assert.Equal(t, page, write())
}
