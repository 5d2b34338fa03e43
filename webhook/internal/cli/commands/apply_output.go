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
func (o *applyOutput) writeObjects(stdout io.Writer, outcomes []*offline.Outcome, policies []*offline.Policy) error {
	if !o.pipe && o.path == "" {
		return nil
	}
	// As in Kyverno, --output has every resource if there are mutate rules, and else those that a mutation in CEL ran on.
	keepsAll := slices.ContainsFunc(policies, (*offline.Policy).HasMutateRules)
	var stream []byte
	byFile := map[string][]byte{}
	for _, outcome := range outcomes {
		keepsResource := keepsAll || slices.ContainsFunc(outcome.Results, func(r offline.Result) bool {
			return r.Type == engine.RuleMutate || r.Type == engine.RuleMutateExisting
		})
		for _, product := range productsOf(outcome) {
			text, err := formats.ToYAML(product.object)
			if err != nil {
				return fmt.Errorf("%s: %w", outcome.Resource.Doc.Position(""), err)
			}
			text = append([]byte("---\n"), text...)
			stream = append(stream, text...)
			if keepsResource || !product.isResource {
				path := o.pathOf(product.name)
				byFile[path] = append(byFile[path], text...)
			}
		}
	}
	if o.pipe {
		if _, err := stdout.Write(stream); err != nil || o.path == "" {
			return err
		}
	}
	return o.writeFiles(byFile)
}

// writeFiles leaves an empty folder or file if there is nothing to write, for the pipeline's next step to find.
func (o *applyOutput) writeFiles(byFile map[string][]byte) error {
	folder, paths := o.path, slices.Sorted(maps.Keys(byFile))
	if o.isOneFile() {
		folder, paths = filepath.Dir(o.path), []string{o.path}
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	for _, path := range paths {
		if err := files.Write(path, byFile[path], 0o600); err != nil { // It may hold a Secret.
			return err
		}
	}
	return nil
}

func (o *applyOutput) isOneFile() bool {
	extension := filepath.Ext(o.path)
	return extension == ".yaml" || extension == ".yml"
}

func (o *applyOutput) pathOf(name string) string {
	if o.isOneFile() {
		return o.path
	}
	return filepath.Join(o.path, url.PathEscape(name)+".yaml") // Escaped, so that no name leads out of the folder.
}

// product is an object to write, and the name of its file in a folder.
type product struct {
	name       string
	object     []byte
	isResource bool
}

func productsOf(outcome *offline.Outcome) []product {
	mutated := outcome.Resource.ID.Name + "-mutated"
	products := []product{{name: mutated, object: outcome.Object, isResource: true}}
	for _, result := range outcome.Results {
		if result.PatchedTarget != nil && result.Status == engine.StatusPass {
			products = append(products, product{name: mutated, object: result.PatchedTarget})
		}
		for _, object := range result.Generated {
			products = append(products, product{name: result.Policy.ID.Name + "-generated", object: object})
		}
	}
	return products
}
