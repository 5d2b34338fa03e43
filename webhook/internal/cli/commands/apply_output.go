package commands

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// applyOutput says what apply prints and writes.
type applyOutput struct {
	textFlags
	format             string
	table              bool
	explain            bool
	policyReport       bool
	generateExceptions bool
	exceptionTTL       time.Duration
	path               string
	pipe               bool
}

var (
	applyFormats = []string{"text", "json", "yaml", "junit", "sarif"}
	applyReports = map[string]func(io.Writer, formats.Run) error{
		"json": formats.JSON, "yaml": formats.YAML, "junit": formats.JUnit, "sarif": formats.SARIF,
	}
)

func (o *applyOutput) register(command *cobra.Command) {
	o.textFlags.register(command)
	flags := command.Flags()
	flags.StringVar(&o.format, "output-format", "", "the `format`: text (the default), json, yaml, junit or sarif; for a policy report or exceptions, yaml (the default) or json")
	flags.BoolVarP(&o.table, "table", "t", false, "print the results as a table")
	flags.BoolVar(&o.explain, "explain", false, "show why each rule matched or not, and its variables, conditions and failed paths")
	flags.BoolVarP(&o.policyReport, "policy-report", "p", false, "print the results as policy reports")
	flags.BoolVar(&o.generateExceptions, "generate-exceptions", false, "print a PolicyException for each failure")
	flags.DurationVar(&o.exceptionTTL, "generated-exception-ttl", 30*24*time.Hour, "how long those exceptions last; 0 is for ever")
	flags.StringVarP(&o.path, "output", "o", "", "write the mutated and generated objects to this `path`: a .yaml file or a folder")
	flags.BoolVarP(&o.pipe, "stdin", "i", false, "print the mutated and generated objects, to pipe them on; the results go to standard error")
	completeChoices(command, "output-format", applyFormats...)
	completeChoices(command, "generated-exception-ttl", "24h", "168h", "720h", "0")
	complete(command, "output", cobra.FixedCompletions([]cobra.Completion{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt))
}

// check lets --policy-report win over --generate-exceptions, and that over
// --table, as Kyverno does.
func (o *applyOutput) check() error {
	objects := o.policyReport || o.generateExceptions
	structured := o.format == "json" || o.format == "yaml"
	switch {
	case o.format != "" && !slices.Contains(applyFormats, o.format):
		return unknownFormat(o.format, applyFormats)
	case objects && o.format != "" && !structured:
		return errors.New("with --policy-report or --generate-exceptions, --output-format must be yaml or json")
	case o.table && !objects && applyReports[o.format] != nil:
		return fmt.Errorf("--table cannot go with --output-format %s", o.format)
	case o.explain && (objects || o.table || o.format == "junit" || o.format == "sarif"):
		return errors.New("--explain goes only with the text, json and yaml formats, without a table, a policy report or exceptions")
	case o.exceptionTTL < 0:
		return errors.New("--generated-exception-ttl cannot be negative")
	}
	return nil
}

func (o *applyOutput) printResults(command *cobra.Command, run formats.Run, policies int) error {
	out, encoding := command.OutOrStdout(), formats.AsYAML
	if o.pipe {
		out = command.ErrOrStderr()
	}
	if !printer.IsTerminal(out) { // On a terminal the results are the progress.
		defer printer.StartProgress(command.ErrOrStderr(), "Writing results", 0).Stop()
	}
	if o.format == "json" {
		encoding = formats.AsJSON
	}
	switch write := applyReports[o.format]; {
	case write != nil && !o.policyReport && !o.generateExceptions: // These tell of broken inputs too.
		return write(out, run)
	case len(run.Outcomes) == 0:
		return nil
	case o.policyReport:
		return formats.PolicyReports(out, run, encoding, time.Now())
	case o.generateExceptions:
		return formats.Exceptions(out, run, encoding, o.exceptionTTL)
	case o.table:
		return o.print(out, func(text *printer.Text) { text.OutcomeTable(run.Outcomes, policies) })
	}
	return o.print(out, func(text *printer.Text) { text.Outcomes(run.Outcomes, policies) })
}

// writeObjects writes each resource after its mutations, with the targets that
// it patched and the objects that it generated, where --stdin and --output say.
func (o *applyOutput) writeObjects(stdout io.Writer, outcomes []*offline.Outcome) error {
	if !o.pipe && o.path == "" {
		return nil
	}
	var stream []byte
	byFile := map[string][]byte{}
	for _, outcome := range outcomes {
		for _, product := range productsOf(outcome) {
			text, err := formats.ToYAML(product.object)
			if err != nil {
				return fmt.Errorf("%s: %w", outcome.Resource.Doc.Position(""), err)
			}
			text = append([]byte("---\n"), text...)
			path := o.pathOf(product.name)
			stream, byFile[path] = append(stream, text...), append(byFile[path], text...)
		}
	}
	if o.pipe {
		if _, err := stdout.Write(stream); err != nil || o.path == "" {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := files.Write(path, byFile[path], 0o600); err != nil { // It may hold a Secret.
			return err
		}
	}
	return nil
}

func (o *applyOutput) pathOf(name string) string {
	if extension := filepath.Ext(o.path); extension == ".yaml" || extension == ".yml" {
		return o.path
	}
	return filepath.Join(o.path, url.PathEscape(name)+".yaml") // Escaped, so that no name leads out of the folder.
}

// product is an object to write, and the name of its file in a folder.
type product struct {
	name   string
	object []byte
}

func productsOf(outcome *offline.Outcome) []product {
	mutated := outcome.Resource.ID.Name + "-mutated"
	products := []product{{mutated, outcome.Object}}
	for _, result := range outcome.Results {
		if result.PatchedTarget != nil && result.Status == engine.StatusPass {
			products = append(products, product{mutated, result.PatchedTarget})
		}
		for _, object := range result.Generated {
			products = append(products, product{result.Policy.ID.Name + "-generated", object})
		}
	}
	return products
}
