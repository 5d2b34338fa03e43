package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/program"
	"github.com/stile-policy/stile/bench/internal/figures/page"
)

// Choose returns the groups that a list with commas names, or all if it is empty.
func Choose[G fmt.Stringer](groups []G, list string) ([]G, error) {
	wanted := strings.Fields(strings.ReplaceAll(list, ",", " "))
	for _, name := range wanted {
		if !slices.ContainsFunc(groups, func(g G) bool { return g.String() == name }) {
			return nil, fmt.Errorf("there is no group %q: choose among %v", name, groups)
		}
	}
	return slices.DeleteFunc(slices.Clone(groups), func(g G) bool {
		return len(wanted) > 0 && !slices.Contains(wanted, g.String())
	}), nil
}

// MeasureEach measures groups in turn. One that fails does not stop the others, since a run is long.
func MeasureEach[G fmt.Stringer](ctx context.Context, out io.Writer, groups []G, measure func(G) error) (failures error) {
	fmt.Fprintf(out, "Measuring on %s.\n", page.Hardware())
	var missed []string
	for _, group := range groups {
		err := measure(group)
		if errors.Is(err, program.ErrMissed) {
			missed = append(missed, group.String())
		} else if err != nil {
			failures = errors.Join(failures, fmt.Errorf("measuring the group %s: %w", group, err))
		}
		if ctx.Err() != nil {
			return errors.Join(failures, ctx.Err())
		}
	}
	if len(missed) > 0 {
		fmt.Fprintf(out, "\nTargets are MISSED in: %s.\n", strings.Join(missed, ", "))
	}
	switch {
	case failures != nil:
		return failures
	case len(missed) > 0:
		return program.ErrMissed
	}
	fmt.Fprintln(out, "\nEvery target measured is met.")
	return nil
}

// Output is where a group's figures go.
type Output struct {
	Terminal io.Writer
	// Page has a block with the group's name, and is under Root. If it is "", nothing is written.
	Root, Page string
	// Details adds each row's [Row.Detail] to the page.
	Details bool
}

// Measure measures one group, and prints its table. Only a whole table replaces the one on the page.
func (o Output) Measure(name string, measure func() (Table, error)) error {
	if o.Page != "" {
		if err := page.Check(o.Root, o.Page, name); err != nil {
			return err
		}
	}
	start := time.Now()
	table, err := measure()
	// What was measured before an error is still worth seeing.
	table.print(o.Terminal, fmt.Sprintf("%s, %s", name, time.Since(start).Round(time.Second)))
	if err == nil && o.Page != "" && !table.Partial {
		err = page.Write(o.Root, o.Page, map[string]string{name: table.markdown(page.Hardware(), o.Details)})
	}
	if err == nil && slices.ContainsFunc(table.Rows, Row.Missed) {
		return program.ErrMissed
	}
	return err
}
