package commands

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/cli/top"
	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

// exitPartial is the status of a view that lacks a replica, or anything else.
const exitPartial = 2

type topOptions struct {
	connection   connectionFlags
	installation installationFlags
	query        top.Query
	limit        int
	format       string
	watches      bool
	interval     time.Duration
}

func newTopCommand() *cobra.Command {
	var o topOptions
	cmd := &cobra.Command{
		Use:   "top [POLICY...]",
		Short: "Show what each policy of a cluster matches and costs",
		Long: `Show each policy's matches, failures, errors, share of the CPU time and
exceptions, summed over Stile's replicas, and list what never matches.
A POLICY is a name or namespace/name, and may have wildcards.

It needs the rights of the Role stile-top in Stile's namespace. The exit status
is 2 if the view is partial, as when a replica does not answer.`,
		Example: `  stile top
  stile top 'require-*' --sort would-deny --watch
  stile top --unmatched --output-format json`,
		RunE: func(cmd *cobra.Command, names []string) error {
			o.query.Names = names
			if o.format == "json" && !cmd.Flags().Changed("limit") {
				o.limit = 0
			}
			if err := errors.Join(o.check(cmd), o.query.Check(), o.installation.check()); err != nil {
				return err
			}
			return o.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	o.connection.register(flags)
	o.installation.register(flags)
	flags.StringSliceVar(&o.query.Namespaces, "policy-namespace", nil, "only the policies in this `NAMESPACE`, which may have wildcards")
	flags.StringSliceVar(&o.query.Kinds, "kind", nil, "only the policies of this `KIND`, such as ClusterPolicy")
	flags.BoolVar(&o.query.Unmatched, "unmatched", false, "only the policies that have matched no request")
	flags.BoolVar(&o.query.Excepted, "with-exceptions", false, "only the policies that an exception names")
	flags.StringVar(&o.query.Sort, "sort", "cpu", "the `ORDER`: one of "+top.Orders())
	flags.IntVar(&o.limit, "limit", 20, "the most `ROWS` in each list, or 0 for all; JSON has all unless this is given")
	flags.StringVarP(&o.format, "output-format", "o", "text", "the `FORMAT`: text or json")
	flags.BoolVarP(&o.watches, "watch", "w", false, "ask again and again, until interrupted")
	flags.DurationVar(&o.interval, "interval", 5*time.Second, "the pause between the views of --watch")
	return cmd
}

func (o *topOptions) check(cmd *cobra.Command) error {
	switch {
	case o.format != "text" && o.format != "json":
		return errors.New("--output-format must be text or json")
	case o.limit < 0:
		return errors.New("--limit must not be negative")
	case o.interval < time.Second:
		return errors.New("--interval must be at least 1s")
	case cmd.Flags().Changed("interval") && !o.watches:
		return errors.New("--interval goes with --watch")
	}
	return nil
}

func (o *topOptions) run(ctx context.Context, stdout, stderr io.Writer) error {
	client, err := o.connection.connect()
	if err != nil {
		return err
	}
	stile := top.Installation{Client: client, Namespace: o.installation.namespace, Name: o.installation.name}
	report, err := stile.Fetch(ctx)
	if err != nil {
		return err
	}
	err = o.show(stdout, report)
	switch {
	case err != nil:
		return err
	case o.watches:
		return o.watch(ctx, stile, stdout, stderr)
	case !report.IsComplete:
		return exitError{exitPartial}
	}
	return nil
}

// watch outlasts a restart of Stile, but not the loss of a right.
func (o *topOptions) watch(ctx context.Context, stile top.Installation, stdout, stderr io.Writer) error {
	for loop.Sleep(ctx, o.interval) {
		report, err := stile.Fetch(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, top.ErrForbidden):
			return err
		case err != nil:
			err = printer.Verbatim(stderr, fmt.Sprintf("stile: the last view is out of date: %v\n", err))
		default:
			err = o.show(stdout, report)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *topOptions) show(out io.Writer, report *usage.Report) error {
	o.query.Apply(report)
	if o.format == "json" {
		return o.showJSON(out, report)
	}
	if o.watches && !printer.ClearScreen(out) {
		fmt.Fprintf(out, "--- %s\n", report.Time.Format(time.RFC3339))
	}
	text := printer.NewText(out, printer.Options{Color: printer.WantsColor(out)})
	text.Top(report, o.limit)
	return text.Flush()
}

// showJSON gives each view of a watch one line.
func (o *topOptions) showJSON(out io.Writer, report *usage.Report) error {
	if o.limit > 0 {
		report.Policies = report.Policies[:min(o.limit, len(report.Policies))]
	}
	text, err := json.Marshal(report)
	if !o.watches {
		text, err = json.MarshalIndent(report, "", "  ")
	}
	if err != nil {
		return err
	}
	return printer.Verbatim(out, string(text)+"\n")
}
