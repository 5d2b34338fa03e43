package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster"
	"github.com/stile-policy/stile/webhook/internal/consolidate"
	"github.com/stile-policy/stile/webhook/internal/kube"
	"github.com/stile-policy/stile/webhook/internal/offline"
	"github.com/stile-policy/stile/webhook/internal/printer"
)

type consolidateOptions struct {
	readerFlags
	output, namespace string
	resources         []string
}

func newConsolidateCommand() *cobra.Command {
	var o consolidateOptions
	command := &cobra.Command{
		Use:   "consolidate (PATH... | --cluster) --output DIR",
		Short: "Merge the policies of many namespaces that differ only in constants",
		Long: `Consolidate writes one ClusterPolicy for each group of such policies, and ConfigMaps with their
constants. It checks the new against the old, says what it left and why, and prints the order for
the switch. It changes nothing in a cluster. Give it all your policies and exceptions, so that it
can see whether the order of mutations matters.`,
		Example:           "  stile consolidate policies/ --output merged/\n  stile consolidate --cluster --resource pods.yaml --output merged/",
		ValidArgsFunction: manifestFiles,
		RunE:              o.run,
	}
	o.register(command, "merge the policies that the cluster stores", "text", "json")
	flags := command.Flags()
	flags.StringVarP(&o.output, "output", "o", "", "the `folder` to write to")
	flags.StringSliceVarP(&o.resources, "resource", "r", nil, "the `path` of resources to check on, beside the generated ones")
	flags.StringVar(&o.namespace, "constants-namespace", "stile-system", "the `namespace` for the ConfigMaps, which tenants must not be able to write to")
	completeManifests(command, "resource")
	return command
}

func (o *consolidateOptions) run(command *cobra.Command, paths []string) error {
	switch {
	case o.inCluster == (len(paths) > 0):
		return errors.New("consolidate needs either paths or --cluster")
	case o.output == "":
		return errors.New("consolidate needs --output, the folder to write to")
	case !dnsLabel.MatchString(o.namespace):
		return fmt.Errorf("--constants-namespace must be the name of a namespace, not %q", o.namespace)
	}
	input, err := o.read(command, paths)
	if err != nil {
		return err
	}
	progress := printer.StartProgress(command.ErrOrStderr(), "Checking the new against the old", 0)
	plan, err := consolidate.Run(command.Context(), input)
	if progress.Stop(); err == nil {
		err = plan.Write(o.output)
	}
	if err != nil {
		return err
	}
	if o.format == "json" {
		return o.printJSON(command.OutOrStdout(), plan)
	}
	return printer.Verbatim(command.OutOrStdout(), o.describe(plan))
}

func (o *consolidateOptions) read(command *cobra.Command, paths []string) (input consolidate.Input, err error) {
	client, catalog, err := o.open(command.Context())
	loader := offline.Loader{Source: offline.Disk{Stdin: command.InOrStdin()}}
	if err == nil && client != nil {
		err = cluster.StoredPolicies(command.Context(), client, catalog, func(_ kube.Served, object []byte) {
			input.Policies = append(input.Policies, loader.Stored(object)...)
		})
	} else if err == nil {
		input.Holdings = loader.Holdings(paths...)
	}
	if err != nil {
		return input, err
	}
	input.Resources, input.Namespace = loader.Resources(o.resources...), o.namespace
	// The warnings of thousands of like policies are for stile lint.
	problems := slices.DeleteFunc(loader.Diagnostics, func(d engine.Diagnostic) bool { return d.Warning })
	for i := range problems {
		if problems[i].Warning = problems[i].Feature != ""; problems[i].Warning {
			problems[i].Suggestion = "it is not merged, and is left out of the check"
		}
	}
	if err := o.printDiagnostics(command, problems); err != nil || problems.Err() != nil {
		return input, errors.Join(err, exitError{1})
	}
	if len(input.Policies) == 0 {
		return input, errors.New("found no policy")
	}
	return input, nil
}

func (o *consolidateOptions) describe(plan consolidate.Plan) string {
	const mostNamed = 5
	var text strings.Builder
	for _, g := range plan.Groups {
		files, checked := g.FilesIn(o.output), g.Checked
		fmt.Fprintf(&text, "ClusterPolicy %s replaces %d policies, in %s\n", g.Name, len(g.Replaces), files.Policy)
		newTenant := "add it to the namespaces of each rule"
		if g.ConfigMaps != nil {
			fmt.Fprintf(&text, "  Constants: %s, in %s (ConfigMaps: %d)\n", strings.Join(g.Constants, ", "), files.Constants, len(g.ConfigMaps))
			newTenant = map[int]string{0: "give it an entry", 1: "name it like " + strings.Join(g.Scope, "") + ", and give it an entry"}[len(g.Scope)]
			if len(g.Scope) > 1 {
				newTenant = "give it an entry, and add it to the namespaces of each rule"
			}
		}
		fmt.Fprintf(&text, "  For a new namespace: %s\n", newTenant)
		fmt.Fprintf(&text, "  Old and new agree on %d requests: %d pass, %d break a rule, %d are mutated\n\n", checked.Passed+checked.Failed+checked.Mutated, checked.Passed, checked.Failed, checked.Mutated)
	}
	for kept := plan.Kept; len(kept) > 0; {
		var names []string
		reason := kept[0].Reason
		for ; len(kept) > 0 && kept[0].Reason == reason; kept = kept[1:] {
			names = append(names, kept[0].Policy.String())
		}
		if len(names) > mostNamed {
			names = append(names[:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
		}
		fmt.Fprintf(&text, "Not merged, because %s:\n  %s\n\n", reason, strings.Join(names, ", "))
	}
	if plan.Groups == nil {
		return text.String() + "Nothing can be merged, and nothing was written.\n"
	}
	text.WriteString("To switch, in this order:\n")
	for i, step := range plan.Steps(o.output, o.namespace) {
		fmt.Fprintf(&text, "%d. %s\n", i+1, strings.Join(append([]string{step.Do}, step.Commands...), "\n     "))
	}
	return text.String()
}

func (o *consolidateOptions) printJSON(out io.Writer, plan consolidate.Plan) error {
	type group struct {
		Name       string            `json:"name"`
		Files      consolidate.Files `json:"files"`
		Constants  []string          `json:"constants"`
		Checked    consolidate.Tally `json:"checked"`
		CanOverlap bool              `json:"canOverlap"`
		Replaces   []string          `json:"replaces"`
	}
	type kept struct {
		Kind   string `json:"kind"`
		Policy string `json:"policy"`
		Reason string `json:"reason"`
	}
	all := struct {
		Version int                `json:"version"`
		Groups  []group            `json:"groups"`
		Kept    []kept             `json:"notMerged"`
		Steps   []consolidate.Step `json:"steps"`
	}{1, []group{}, []kept{}, append([]consolidate.Step{}, plan.Steps(o.output, o.namespace)...)}
	for _, g := range plan.Groups {
		shown := group{g.Name, g.FilesIn(o.output), append([]string{}, g.Constants...), g.Checked, g.CanOverlap, nil}
		for _, id := range g.Replaces {
			shown.Replaces = append(shown.Replaces, id.String())
		}
		all.Groups = append(all.Groups, shown)
	}
	for _, k := range plan.Kept {
		all.Kept = append(all.Kept, kept{k.Policy.Kind, k.Policy.String(), k.Reason})
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(all)
}
