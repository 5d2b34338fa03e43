package eval

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// declare brings a context's entries into scope. None is loaded until it is read.
func (e *Evaluator) declare(entries []program.Entry) {
	for i := range entries {
		e.bindings = append(e.bindings, binding{entry: &entries[i], view: e.view})
	}
}

// load gives the value of the entry at e.bindings[i], or Absent if the host has
// no source for it. An entry sees only the bindings before it.
func (e *Evaluator) load(i int) (value.Value, error) {
	b := &e.bindings[i]
	if b.loaded {
		return b.value, b.err
	}
	// A chain of entries recurses through the expressions that join them.
	const stepsPerEntry = 32
	if !e.env.Meter.Spend(stepsPerEntry + i) {
		return value.Value{}, e.env.Meter.Err()
	}
	bindings, view := e.bindings, e.view
	e.bindings, e.view = bindings[:i], b.view
	e.env.Trace.Begin(trace.Context, b.entry.Name)
	b.value, b.err = e.resolve(b.entry)
	switch {
	case errors.Is(b.err, ErrUnavailable):
		b.value, b.err = value.Value{}, nil
		e.env.Trace.End("unavailable", "there is nothing to look it up in")
	case b.err != nil:
		b.err = &entryError{b.entry.Name, b.err}
		fallthrough
	default:
		e.env.Trace.EndWith(b.value, b.err)
	}
	e.bindings, e.view, b.loaded = bindings, view, true
	return b.value, b.err
}

type entryError struct {
	name string
	err  error
}

// Error names only the entry where a chain of them broke.
func (e *entryError) Error() string {
	if inner, ok := errors.AsType[*entryError](e.err); ok {
		return inner.Error()
	}
	return fmt.Sprintf("failed to load context entry %s: %v", e.name, e.err)
}

func (e *entryError) Unwrap() error { return e.err }

func (e *Evaluator) resolve(entry *program.Entry) (value.Value, error) {
	if entry.Variable != nil {
		return e.resolveVariable(entry)
	}
	if preset := e.presets.Get(entry.Name); preset.Exists() {
		return preset, nil
	}
	if entry.Source != nil {
		loaded, err := entry.Source.(Source).Load(Session{e})
		if err != nil {
			return loaded, err
		}
		return entry.Filter.Search(&e.env, loaded)
	}
	query, err := e.queryFor(entry)
	if err != nil {
		return value.Value{}, err
	}
	answer, err := e.ask(query)
	if err != nil {
		fallback, fallbackErr := entry.Default.Eval(&e.env)
		if fallback.IsNil() || fallbackErr != nil || errors.Is(err, ErrNoHost) {
			return value.Value{}, err
		}
		return fallback, nil
	}
	e.noteRead(answer)
	if entry.ConfigMap != nil {
		answer = e.arena.With(e.arena.With(value.EmptyObject, "data", answer.Get("data").OrNull()), "metadata", answer.Get("metadata").OrNull())
	}
	return entry.Filter.Search(&e.env, answer)
}

// ErrNotFound is the host's answer that an object is not there. Unlike an outage, a variable's default may stand in for it.
var ErrNotFound = errors.New("it does not exist")

var errNilVariable = errors.New("it evaluated to nil")

func (e *Evaluator) resolveVariable(entry *program.Entry) (value.Value, error) {
	fallback, err := entry.Default.Eval(&e.env)
	if err != nil {
		return fallback, err
	}
	v, err := entry.Variable.Eval(&e.env)
	_, isConstant := entry.Variable.Constant()
	switch {
	case err != nil:
		return v, err
	case !isConstant || !v.IsNil():
		v, err = entry.Filter.Search(&e.env, v)
	case entry.Filter != nil:
		v, err = entry.Filter.Eval(&e.env)
	}
	switch {
	case err == nil && !v.IsNil():
		return v, nil
	case !fallback.IsNil() && (!IsOutage(err) || errors.Is(err, ErrNotFound)):
		return fallback, nil
	}
	return value.Value{}, cmp.Or(err, errNilVariable)
}

// queryFor substitutes an entry's variables, and confines a namespaced policy
// to its namespace.
func (e *Evaluator) queryFor(entry *program.Entry) (query Query, err error) {
	switch {
	case entry.Call != nil:
		return e.queryForCall(entry.Call)
	case entry.Global != nil:
		query.Type = QueryGlobalContext
		query.Name, err = entry.Global.String(&e.env)
		if err == nil && e.policy.ID.Namespace != "" {
			err = errors.New("a namespaced policy cannot read a GlobalContextEntry, which may hold any namespace's data")
		}
		return query, err
	}
	query.Type = QueryConfigMap
	query.Name, err = entry.ConfigMap.Name.String(&e.env)
	if err != nil {
		return query, err
	}
	query.Namespace, err = entry.ConfigMap.Namespace.String(&e.env)
	if err != nil {
		return query, err
	}
	query.Namespace, err = e.confine(query.Namespace)
	query.Namespace = cmp.Or(query.Namespace, "default")
	return query, err
}

func (e *Evaluator) queryForCall(call *program.Call) (Query, error) {
	query := Query{Type: QueryAPICall, Method: call.Method}
	var errs [4]error
	var body value.Value
	query.URL, errs[0] = call.URL.String(&e.env)
	query.CABundle, errs[1] = call.CABundle.String(&e.env)
	query.Headers, errs[2] = call.Headers.Eval(&e.env)
	body, errs[3] = call.Body.Eval(&e.env)
	if err := cmp.Or(errs[:]...); err != nil {
		return query, err
	}
	if !e.env.Meter.Traverse(body) || !e.env.Meter.Traverse(query.Headers) {
		return query, e.env.Meter.Err()
	}
	if call.Method == "POST" { //nolint:usestdlibvars // The engine does not link net/http.
		object := e.arena.NewObject()
		for _, pair := range body.Items() {
			object.Add(pair.Get("key").Str(), pair.Get("value").OrNull())
		}
		query.Body = object.Done()
	}
	if call.IsService {
		query.Type = QueryService
	} else if own := e.policy.ID.Namespace; own != "" && !isPathWithin(query.URL, own) {
		return query, fmt.Errorf("the path %q is not within the policy's namespace, %s", query.URL, own)
	}
	return query, nil
}

// confine returns the namespace that the policy means, if it may touch it.
func (e *Evaluator) confine(namespace string) (string, error) {
	own := e.policy.ID.Namespace
	if own != "" && namespace != "" && namespace != own {
		return "", fmt.Errorf("the namespace %q is not the policy's own, %s", namespace, own)
	}
	return cmp.Or(namespace, own), nil
}

// isPathWithin accepts only a plain API path under a namespace: one that no
// cleaning or unescaping could lead elsewhere.
func isPathWithin(url, namespace string) bool {
	path, _, _ := strings.Cut(url, "?")
	steps := strings.Split(strings.TrimPrefix(path, "/"), "/")
	prefix := map[string]int{"api": 2, "apis": 3}[steps[0]]
	return prefix > 0 && len(steps) >= prefix+2 && steps[prefix] == "namespaces" && steps[prefix+1] == namespace &&
		!strings.ContainsAny(path, `%\#`) && !slices.Contains(steps[:prefix], "") &&
		!slices.Contains(steps, "..") && !slices.Contains(steps, ".")
}
