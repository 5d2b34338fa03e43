package target

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/bench/internal/drive/program"
	"github.com/stile-policy/stile/bench/internal/figures/page"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

func TestChooseKeepsTheOrderAndRefusesAnUnknownGroup(t *testing.T) {
	groups, err := Choose(Groups, "size, decision")
	require.NoError(t, err)
	require.Len(t, groups, 2)
	assert.Equal(t, []string{"decision", "size"}, []string{groups[0].Name, groups[1].Name})
	groups, err = Choose(Groups, "")
	require.NoError(t, err)
	assert.Len(t, groups, len(Groups))
	_, err = Choose(Groups, "size,speed")
	assert.ErrorContains(t, err, `no group "speed"`)
}

func TestAMissOrAFailureStopsNoOtherGroup(t *testing.T) {
	failure := errors.New("no control plane")
	var out strings.Builder
	outcomes, calls := map[string]error{"a": failure, "b": program.ErrMissed}, 0
	run := func() error {
		return MeasureEach(t.Context(), &out, []Group{{Name: "a"}, {Name: "b"}, {Name: "c"}}, func(g Group) error {
			calls++
			return outcomes[g.Name]
		})
	}
	err := run()
	assert.ErrorIs(t, err, failure)
	assert.NotErrorIs(t, err, program.ErrMissed, "a failure has its own exit status")
	assert.Equal(t, 3, calls)
	assert.Contains(t, out.String(), "MISSED in: b.")
	delete(outcomes, "a")
	assert.ErrorIs(t, run(), program.ErrMissed)
	delete(outcomes, "b")
	assert.NoError(t, run())
}

func TestOnlyAWholeTableGoesOnThePage(t *testing.T) {
	const old = "<!-- begin a -->old<!-- end a --><!-- begin b -->kept<!-- end b -->"
	output := Output{Terminal: io.Discard, Root: t.TempDir(), Page: "page.md", Details: true}
	path := filepath.Join(output.Root, output.Page)
	require.NoError(t, page.ReplaceFile(path, old))
	require.NoError(t, page.ReplaceFile(filepath.Join(output.Root, "README.md"), ""))
	table := Table{Title: "A crowd", Reported: "Other 1.0: it fell.", Method: []string{"one", "two"}, Partial: true, Rows: []Row{
		AtMost("time", 1.234, "x", 2, "a|b"), AtMost("memory", 1044.2, " MiB", 1024, ""), {Name: "writes", Value: 3},
	}}
	after := func(failure, want error) string {
		require.ErrorIs(t, output.Measure("a", func() (Table, error) { return table, failure }), want)
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(content)
	}
	assert.Equal(t, old, after(nil, program.ErrMissed))
	table.Partial = false
	assert.Equal(t, old, after(io.EOF, io.EOF))
	assert.Equal(t, strings.Replace(old, "old", `

Reported of Other 1.0: it fell.

| A crowd | Measured | Target, at most | Detail |
|---|--:|--:|--:|
| time | 1.23× | 2× | a&#124;b |
| memory | **1,044 MiB** | 1024 MiB |  |
| writes | 3 |  |  |

Method: one; two.
Measured on `+page.Escape(page.Hardware())+".\n\n", 1), after(nil, program.ErrMissed))

	assert.ErrorContains(t, output.Measure("c", nil), "begin c", "a missing block shows before the measurement")
}

func TestOnlyTheFullEffortIsWritten(t *testing.T) {
	for name, effort := range Efforts {
		suite := Suite{Effort: effort, Sources: new(workload.Sources)}
		assert.Equal(t, name == "full", suite.Output(true).Page != "", name)
		assert.Empty(t, suite.Output(false).Page, name)
	}
}

func TestEveryGroupHasItsBlock(t *testing.T) {
	for _, group := range Groups {
		assert.NoError(t, page.Check("../../../..", page.Performance, group.Name))
	}
}
