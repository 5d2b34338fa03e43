package commands

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

var errOneStdin = errors.New("only one input can come from standard input")

// applyInput names what apply reads.
type applyInput struct {
	policies, resources, exceptions, targets, crds []string
	parameters, payloads                           []string
	assignments                                    []string
	valuesFile, userFile, contextFile              string
	exceptionsInResources, exceptionsInPolicies    bool
	cluster                                        applyCluster
	git                                            gitInputs
}

// applyAliases are Kyverno's second names for flags.
var applyAliases = map[string]string{
	"resources": "resource", "exceptions": "exception", "target-resources": "target-resource", "crd-path": "crd-paths",
	"exceptions-with-resources": "exceptions-within-resources",
}

func (in *applyInput) register(command *cobra.Command) {
	in.cluster.register(command)
	in.git.register(command)
	flags := command.Flags()
	flags.StringSliceVarP(&in.resources, "resource", "r", nil, "the `path` of a file or folder of resources, or - for standard input")
	flags.StringSliceVarP(&in.exceptions, "exception", "e", nil, "the `path` of a file or folder of PolicyExceptions")
	flags.BoolVar(&in.exceptionsInResources, "exceptions-within-resources", false, "use the PolicyExceptions among the resources")
	flags.BoolVar(&in.exceptionsInPolicies, "exceptions-within-policies", false, "use the PolicyExceptions among the policies")
	flags.StringSliceVar(&in.targets, "target-resource", nil, "the `path` of objects that exist, for rules to mutate, clone or look up")
	flags.StringSliceVar(&in.parameters, "parameter-resource", nil, "the `path` of objects that policies in CEL take as parameters")
	flags.StringSliceVar(&in.payloads, "json", nil, "a `file` with any JSON object, for the policies in JSON mode")
	flags.StringSliceVar(&in.crds, "crd-paths", nil, "the `path` of CRDs, which give their kinds' scopes, plurals and schemas")
	flags.StringVar(&in.contextFile, "context-file", "", "a Context `file` of more objects that exist, and of mocked images")
	flags.StringVarP(&in.valuesFile, "values-file", "f", "", "a `file` of variables, namespace labels and subresources")
	flags.StringSliceVarP(&in.assignments, "set", "s", nil, "a variable, as `KEY=VALUE`")
	flags.StringVarP(&in.userFile, "userinfo", "u", "", "a `file` that says who makes the requests")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if first, ok := applyAliases[name]; ok {
			name = first
		}
		return pflag.NormalizedName(name)
	})
	completeManifests(command, "resource", "exception", "target-resource", "parameter-resource", "json", "crd-paths", "context-file", "values-file", "userinfo")
	completeChoices(command, "set", "request.operation=CREATE", "request.operation=UPDATE", "request.operation=DELETE", "request.operation=CONNECT")
}

func (in *applyInput) check() error {
	paths := append(slices.Concat(in.pathLists()...), in.valuesFile, in.userFile, in.contextFile)
	switch {
	case len(in.policies) == 0:
		return errors.New("name at least one policy file or folder")
	case len(in.resources)+len(in.payloads) == 0 && !in.cluster.enabled:
		return errors.New("name the resources with --resource")
	case len(slices.DeleteFunc(paths, func(path string) bool { return path != files.Stdin })) > 1:
		return errOneStdin
	}
	return nil
}

// pathLists are the paths that may be Git URLs.
func (in *applyInput) pathLists() [][]string {
	return [][]string{in.policies, in.resources, in.exceptions, in.targets, in.parameters, in.payloads, in.crds}
}

// dropEmptyItems forgives the comma that a script leaves at the end of a list. It warns, since an unset variable looks the same.
func (in *applyInput) dropEmptyItems(command *cobra.Command) {
	command.Flags().Visit(func(flag *pflag.Flag) {
		list, isList := flag.Value.(pflag.SliceValue)
		if !isList {
			return
		}
		items := list.GetSlice()
		kept := slices.DeleteFunc(slices.Clone(items), func(item string) bool { return strings.TrimSpace(item) == "" })
		if len(kept) < len(items) {
			command.PrintErrf("warning: --%s has an empty item, which is left out\n", flag.Name)
			_ = list.Replace(kept) // A list of strings takes any.
		}
	})
}

// applyWork is what was read. Close its resources when done.
type applyWork struct {
	config      offline.Config
	resources   *offline.ResourceSet
	payloads    []*offline.Resource
	canJudge    bool
	diagnostics engine.Diagnostics
}

// load reads every input, so that all their problems are told at once. A broken
// policy or resource leaves the others to be judged. Any other broken input
// could change every result, so then nothing is.
func (in *applyInput) load(ctx context.Context, stdin io.Reader) applyWork {
	source := diskAndGit{offline.Disk{Stdin: stdin}, &in.git}
	loader := offline.Loader{Source: source}
	config := in.loadSetting(&loader)
	settingBroken := loader.Failed()

	in.loadPolicies(&loader, &config)
	if !offline.IsInClusterOrder(in.inGivenOrder(config.Policies)) {
		loader.Warn(engine.Diagnostic{Message: "policies mutate in the order of their names, as in a cluster, and not in the order given"})
	}
	if !loader.Failed() {
		loader.CheckValuesAgainst(config.Values, config.Policies)
	}
	resources := loader.NewResourceSet()
	if in.cluster.enabled {
		in.cluster.load(ctx, &loader, &config, resources, source, in.resources)
	} else if len(in.resources) > 0 {
		expectSome(&loader, "resource", func() int {
			resources.AddFiles(source.Open, in.resources...)
			return resources.Len()
		})
	}
	resources.Complete(&config.Cluster)
	loader.Report(resources.TypeWarnings()...)
	if in.exceptionsInResources {
		config.Exceptions = append(config.Exceptions, loader.ExceptionsAmong(resources.Held())...)
	}
	config.Exceptions = loader.Distinct(config.Exceptions)
	loader.FillGlobalEntries(ctx, &config.Cluster, resources.Held())
	var payloads []*offline.Resource
	for _, path := range in.payloads {
		payloads = append(payloads, loader.Payloads(path, files.Name(path))...)
	}
	return applyWork{config, resources, payloads, !settingBroken && len(config.Policies) > 0, loader.Diagnostics}
}

// inGivenOrder returns the first policy of each file that is an argument, in the arguments' order.
func (in *applyInput) inGivenOrder(policies []*offline.Policy) (given []*offline.Policy) {
	if len(in.policies) < 2 {
		return nil
	}
	byFile := map[string]*offline.Policy{}
	for _, policy := range slices.Backward(policies) {
		byFile[policy.Doc.Position("").File] = policy
	}
	for _, path := range in.policies {
		if policy := byFile[filepath.Clean(path)]; policy != nil {
			given = append(given, policy)
		}
	}
	return given
}

func (in *applyInput) loadSetting(loader *offline.Loader) offline.Config {
	var config offline.Config
	loader.CRDs(&config.Cluster, in.crds...)
	targets := loader.Resources(in.targets...)
	config.Cluster.Objects = append(config.Cluster.Objects, targets...)
	config.Cluster.Sources = loader.Resources(in.parameters...)
	loader.TakeScopes(slices.Concat(targets, config.Cluster.Sources))
	if in.contextFile != "" {
		loader.Context(&config.Cluster, in.contextFile)
	}
	config.Exceptions = loader.Exceptions(in.exceptions...)
	config.Overrides = loader.ParseAssignments(in.assignments)
	if in.valuesFile != "" {
		config.Values = loader.Values(in.valuesFile)
		if reflect.ValueOf(config.Values).IsZero() && !loader.Failed() {
			loader.Warn(engine.Diagnostic{Position: engine.Position{File: files.Name(in.valuesFile)}, Message: "this values file is empty"})
		}
	}
	if in.userFile != "" {
		config.User = loader.User(in.userFile)
	}
	return config
}

func (in *applyInput) loadPolicies(loader *offline.Loader, config *offline.Config) {
	expectSome(loader, "policy", func() int {
		held := loader.PoliciesAndConfigMaps(in.policies...)
		config.Cluster.Objects = append(config.Cluster.Objects, held.Objects...)
		for _, policy := range loader.Distinct(held.Policies) {
			switch {
			case !policy.IsException():
				config.Policies = append(config.Policies, policy)
			case in.exceptionsInPolicies:
				config.Exceptions = append(config.Exceptions, policy)
			default:
				problem := policy.Doc.Errorf("/kind", "the PolicyException %s is left out", policy.ID)
				problem.Suggestion = "give it with --exception, or add --exceptions-within-policies"
				loader.Warn(problem)
			}
		}
		return len(config.Policies)
	})
}

// expectSome reports that load found nothing, unless an error of its own says why.
func expectSome(loader *offline.Loader, what string, load func() (count int)) {
	before := len(loader.Diagnostics)
	count := load()
	if count == 0 && loader.Diagnostics[before:].Err() == nil {
		loader.Report(engine.Diagnostic{Message: "found no " + what})
	}
}
