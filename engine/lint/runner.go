package lint

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// The limits of trials. They count work and not time, so a policy always gets the same findings.
const (
	maxTriedBytes = 64 << 10
	// Each evaluation and each compilation costs the size of the policy.
	maxPolicyWork     = 32 << 20
	compilationCost   = 8
	maxRunsForFinding = 400
	maxRunBytes       = 4 << 20
	maxYields         = 16
)

// runner evaluates one policy and its mended forms. It is their host, which looks nothing up, and their limiter.
type runner struct {
	ctx context.Context
	// size is the policy's, and work what is left to spend on it.
	size, work int
	// runs are those left for the finding on trial, and rule is its rule.
	runs int
	rule string

	scene          *scene
	result         engine.Result
	bytes, yields  int
	isInconclusive bool
}

// outcome is what a rule makes of a request.
type outcome struct {
	status engine.Status
	// output is what the rule writes.
	output string
	// isKnown is false if a look-up or a limit had a part in it.
	isKnown bool
}

func (o outcome) blocks() bool {
	return o.status == engine.StatusFail || o.status == engine.StatusError
}

func (o outcome) admits() bool { return o.isKnown && !o.blocks() }

// differs reports whether both are known, and a user could tell them apart.
func (o outcome) differs(from outcome) bool {
	return o.isKnown && from.isKnown && (o.blocks() != from.blocks() || o.output != from.output)
}

func (r *runner) isSpent() bool { return r.runs <= 0 || r.work <= 0 || r.ctx.Err() != nil }

// compile gives nil for a policy that does not run.
func (r *runner) compile(policy value.Value) *engine.Set {
	if !policy.Exists() || r.isSpent() {
		return nil
	}
	r.work -= compilationCost * r.size
	docs, _ := engine.ParseFile("", value.AppendJSON(nil, policy))
	if len(docs) != 1 {
		return nil
	}
	compiled, problems := engine.CompileStored(docs[0])
	if problems.Err() != nil || compiled == nil {
		return nil
	}
	return engine.NewSet(compiled)
}

func (s scene) request(object value.Value) engine.Attributes {
	// No Pod is created with ephemeral containers.
	if ephemeral := []string{"spec", "ephemeralContainers"}; s.seesEphemeral && s.operation == engine.Create && object.At(ephemeral...).Exists() {
		s.operation, s.subresource, s.old = engine.Update, "ephemeralcontainers", put(object, ephemeral, value.Value{})
	}
	attributes := engine.Attributes{Operation: s.operation, Object: value.AppendJSON(nil, object), Resource: s.kind.Resource}
	switch {
	case s.operation == engine.Delete:
		attributes.Object, attributes.OldObject = nil, attributes.Object
	case s.operation == engine.Update && s.old.Exists():
		attributes.OldObject = value.AppendJSON(nil, s.old)
	case s.operation == engine.Update:
		attributes.OldObject = attributes.Object
	}
	if s.subresource != "" {
		attributes.Subresource, attributes.ParentKind = s.subresource, s.kind.Kind
		attributes.ParentAPIVersion = path.Join(s.kind.Group, s.kind.Version)
	}
	return attributes
}

// severities orders the results of a rule that has several.
var severities = []engine.Status{"", engine.StatusSkip, engine.StatusPass, engine.StatusFail, engine.StatusError}

func (r *runner) run(set *engine.Set, s *scene, object value.Value) (o outcome) {
	if r.isSpent() {
		return o
	}
	attributes := s.request(object)
	r.runs--
	r.work -= r.size + len(attributes.Object)
	request, err := engine.NewRequest(attributes)
	if err != nil {
		return o
	}
	r.scene, r.bytes, r.isInconclusive = s, 0, false
	set.Apply(r.ctx, request, engine.Options{Host: r, Limiter: r}, &r.result)
	for i, result := range r.result.Rules() {
		if r.rule != "" && result.Rule != r.rule {
			continue
		}
		if slices.Index(severities, result.Status) > slices.Index(severities, o.status) {
			o.status = result.Status
		}
		if result.Type == engine.RuleMutate && result.Status == engine.StatusPass {
			o.output = string(r.result.ObjectAfter(i))
		}
		o.output += string(slices.Concat(result.Generated...))
	}
	o.isKnown = !r.isInconclusive && r.ctx.Err() == nil
	return o
}

func (r *runner) example(s *scene, object value.Value, result, meant engine.Status) *Example {
	e := &Example{Request: s.request(object), Rule: r.rule, Result: result, Meant: meant}
	if s.namespaceLabels.Len() > 0 {
		e.NamespaceLabels = value.AppendJSON(nil, s.namespaceLabels)
	}
	return e
}

var errNotInTrial = errors.New("a trial cannot do this")

// Lookup implements [engine.Host].
func (r *runner) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	switch query.Type {
	case engine.QueryNamespaceLabels:
		return engine.ParseData(value.AppendJSON(nil, r.scene.namespaceLabels))
	case engine.QueryNamespace:
		namespace := put(value.Value{}, []string{"metadata", "name"}, value.OfString(query.Namespace))
		return engine.ParseData(value.AppendJSON(nil, put(namespace, []string{"metadata", "labels"}, r.scene.namespaceLabels)))
	case engine.QueryKind, engine.QuerySchema:
		return engine.Data{}, nil
	}
	r.isInconclusive = true
	return engine.Data{}, errNotInTrial
}

// Reserve implements [engine.Limiter].
func (r *runner) Reserve(_ context.Context, bytes int) error {
	r.bytes += bytes
	r.work -= bytes
	return r.stopIf(r.bytes > maxRunBytes)
}

// Yield implements [engine.Limiter].
func (r *runner) Yield(context.Context) error {
	r.yields++
	return r.stopIf(r.yields > maxYields)
}

// stopIf ends all the trials of a policy that is this costly to run.
func (r *runner) stopIf(isOver bool) error {
	if !isOver {
		return nil
	}
	r.work, r.isInconclusive = 0, true
	return errNotInTrial
}
