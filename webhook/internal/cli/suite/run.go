package suite

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/sourcegraph/conc/iter"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// Options choose what a run checks, and how strictly.
type Options struct {
	Selector Selector
	// Lenient accepts the rows that Kyverno lets through unchecked.
	Lenient bool
	// Registry, if set, answers for the images that have no mock.
	Registry *offline.Registry
	// Done, if set, is called after each manifest, from any goroutine.
	Done func()
}

// Run runs the cases of the given manifests in parallel, and returns them in
// order. A case of which the selector chooses nothing is left out.
func Run(ctx context.Context, source offline.Source, manifests []string, options Options) []*Case {
	return slices.Concat(iter.Map(manifests, func(path *string) []*Case {
		if options.Done != nil {
			defer options.Done()
		}
		if ctx.Err() != nil {
			return nil
		}
		return runFile(ctx, source, *path, options)
	})...)
}

func runFile(ctx context.Context, source offline.Source, path string, options Options) []*Case {
	loader := offline.Loader{Source: source}
	docs := loader.Documents(path)
	if len(docs) == 0 && !loader.Failed() {
		loader.Report(engine.Diagnostic{Position: engine.Position{File: files.Name(path)}, Message: "this file holds no test"})
	}
	var cases []*Case
	if loader.Failed() {
		cases = append(cases, &Case{Path: path, Diagnostics: loader.Diagnostics})
		loader.Diagnostics = nil
	}
	for _, doc := range docs {
		run := caseRun{Loader: loader, doc: doc, dir: filepath.Dir(path), Options: options}
		if checks := run.run(ctx); len(checks) > 0 || run.Failed() {
			cases = append(cases, &Case{Path: path, Diagnostics: run.Diagnostics, Checks: checks})
		}
		loader.Diagnostics = nil // The file's own warnings go with its first case.
	}
	return cases
}

// caseRun is the running of one Test document.
type caseRun struct {
	offline.Loader
	Options
	doc engine.Document
	dir string

	policies []*offline.Policy
	// triggers are the manifest's resources, and targets its targetResources.
	triggers, targets []*offline.Resource
	byName            map[string][]*offline.Resource
	isTrigger         map[*offline.Resource]bool
	isTarget          map[offline.ResourceID]bool
	// files are those that rows name, by their paths as written.
	files     map[string]*resourceFile
	evaluator *offline.Evaluator
	outcomes  map[request]*offline.Outcome
}

// request is everything in which two evaluations of a case can differ.
type request struct {
	resource    *offline.Resource
	operation   engine.Operation
	cloneSource string
	explain     bool
}

func (r row) request(resource *offline.Resource) request {
	return request{resource: resource, operation: r.Operation, cloneSource: r.CloneSourceResource}
}

func (c *caseRun) run(ctx context.Context) []Check {
	m, found := decodeManifest(c.doc)
	if c.Report(found...); c.Failed() {
		return nil
	}
	if c.Selector.narrows() { // It chooses by names, which an assertion does not have.
		m.Checks = nil
	}
	if len(m.Checks) == 0 && !slices.ContainsFunc(m.Results, c.Selector.choosesRow) {
		return nil
	}
	config := c.load(ctx, m)
	if c.Failed() {
		return nil
	}
	// Each case has Secrets of its own, so cases cannot share what they have verified.
	stop := config.Cluster.OpenRegistry(c.Registry, nil)
	defer stop()
	c.evaluator, c.outcomes = offline.NewEvaluator(config), map[request]*offline.Outcome{}
	var checks []Check
	for i, r := range m.Results {
		if c.Selector.choosesRow(r) {
			checks = append(checks, c.checkRow(ctx, r, decode.Item("/results", i))...)
		}
	}
	for i := range m.Checks {
		checks = append(checks, c.checkAssertion(ctx, &m.Checks[i], decode.Item("/checks", i))...)
	}
	return checks
}

func (c *caseRun) outcomeOf(ctx context.Context, key request) *offline.Outcome {
	if c.outcomes[key] == nil {
		evaluator := c.evaluator
		if file := c.files[key.cloneSource]; file != nil { // The test's other resources are then no sources.
			evaluator = evaluator.WithSources(append(slices.Clone(file.resources), key.resource))
		}
		if key.explain {
			evaluator = evaluator.Explaining()
		}
		c.outcomes[key] = evaluator.Evaluate(ctx, key.resource, key.operation)
	}
	return c.outcomes[key]
}

// conclude places a check that is not met; finding a position is too slow to do
// for all. It accepts the check if the run is lenient and Kyverno would.
func (c *caseRun) conclude(check Check, pointer string) Check {
	if check.Failure != "" {
		check.Position = c.doc.Position(pointer)
	}
	if check.Unchecked && c.Lenient {
		check.Waived, check.Failure = check.Failure, ""
	}
	return check
}
