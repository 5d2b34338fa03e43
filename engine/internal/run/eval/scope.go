package eval

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// binding is a context entry or, if entry is nil, the element of a running foreach.
type binding struct {
	value value.Value

	entry  *program.Entry
	err    error
	loaded bool
	view   program.View

	index, nesting int
}

// bareScope and textScope differ on a DELETE. There {{ request.object }} is the
// old object, but in a foreach list it is null, so that a rule about a Pod's
// containers does not stop the Pod from being deleted.
type (
	bareScope struct{ e *Evaluator }
	textScope struct{ e *Evaluator }
)

func (s bareScope) Variable(name string) (value.Value, error) { return s.e.variable(name, false) }
func (s textScope) Variable(name string) (value.Value, error) { return s.e.variable(name, true) }
func (s bareScope) Root() (value.Value, error)                { return s.e.root(false) }
func (s textScope) Root() (value.Value, error)                { return s.e.root(true) }

// startScope gives the rule its own variables.
func (e *Evaluator) startScope() {
	e.bindings, e.target = e.bindings[:0], value.Value{}
	if e.phase == program.Cleanup {
		e.target = e.subject.Object
	}
	if e.options.HasPresets {
		e.presets = e.options.Host.Presets(e.policy, e.rule.Name)
	}
}

func (e *Evaluator) variable(name string, inText bool) (value.Value, error) {
	if name == "request" {
		return e.requestVariable(inText)
	}
	if name == template.RequestAsSent || name == template.RequestWithoutView {
		view := e.view
		e.view = program.Direct
		request, err := e.requestVariable(inText && name == template.RequestWithoutView)
		e.view = view
		return request, err
	}
	if suffix, ok := strings.CutPrefix(name, "element"); ok {
		if v := e.elementVariable(suffix); v.Exists() {
			return v, nil
		}
	}
	for i := len(e.bindings) - 1; i >= 0; i-- {
		if entry := e.bindings[i].entry; entry != nil && entry.Name == name {
			if v, err := e.load(i); v.Exists() || err != nil {
				return v, err
			}
		}
	}
	if preset := e.presets.Get(name); preset.Exists() {
		return preset, nil
	}
	if defined := e.defined.Get(name); defined.Exists() {
		return defined, nil
	}
	return e.builtIn(name)
}

func (e *Evaluator) builtIn(name string) (value.Value, error) {
	switch namespace, account := serviceAccount(e.request.UserInfo); name {
	case "images":
		return e.imagesVariable()
	case "target":
		return e.target, nil
	case "serviceAccountName":
		return value.OfString(account), nil
	case "serviceAccountNamespace":
		return value.OfString(namespace), nil
	}
	return value.Value{}, nil
}

// elementVariable finds element, elementIndex, and their numbered forms.
func (e *Evaluator) elementVariable(suffix string) value.Value {
	suffix, isIndex := strings.CutPrefix(suffix, "Index")
	nesting, numbered := value.ParseInt(suffix)
	for i := len(e.bindings) - 1; i >= 0 && (numbered || suffix == ""); i-- {
		switch b := &e.bindings[i]; {
		case b.entry != nil, numbered && int64(b.nesting) != nesting:
		case isIndex:
			return e.arena.Int(int64(b.index))
		default:
			return b.value
		}
	}
	return value.Value{}
}

func serviceAccount(userInfo value.Value) (namespace, name string) {
	if rest, ok := strings.CutPrefix(userInfo.Get("username").Str(), "system:serviceaccount:"); ok {
		namespace, name, ok = strings.Cut(rest, ":")
		if ok {
			return namespace, name
		}
	}
	return "", ""
}

// root is all the variables that need no look-up, as one object.
func (e *Evaluator) root(inText bool) (value.Value, error) {
	root := e.defined
	for _, name := range [...]string{"request", "serviceAccountName", "serviceAccountNamespace", "element", "elementIndex", "target"} {
		v, err := e.variable(name, inText)
		if err != nil {
			return v, err
		}
		root = e.arena.With(root, name, v)
	}
	return root, nil
}

// requestVariables caches the variable "request" for as long as it is the same.
type requestVariables struct {
	object     value.Value
	operation  admission.Operation
	view       program.View
	bare, text value.Value
}

func (e *Evaluator) requestVariable(inText bool) (value.Value, error) {
	cached := &e.variables
	if !value.Same(cached.object, e.subject.Object) || cached.view != e.view || cached.operation != e.subject.Operation {
		e.buildRequestVariables()
	}
	request := cached.bare
	if inText {
		request = cached.text
	}
	if e.rule.ReadsRoles && e.request.UserInfo.Len() > 0 {
		bound, err := e.Roles()
		if err != nil {
			return bound, err
		}
		for _, key := range [...]string{"roles", "clusterRoles"} {
			request = e.arena.With(request, key, bound.Get(key).OrNull())
		}
	}
	if preset := e.presets.Get("request"); preset.Exists() {
		request = e.arena.Overlay(request, preset)
	}
	return request, nil
}

func (e *Evaluator) buildRequestVariables() {
	request := e.arena.With(e.request.Value, "oldObject", e.throughView(e.oldObject))
	if !e.request.FromAPIServer { // The anonymous user that a made-up request may show is only for CEL.
		request = e.arena.With(request, "userInfo", e.request.UserInfo)
	}
	if e.subject.Operation != e.request.Operation {
		request = e.arena.With(request, "operation", value.OfString(e.subject.Operation.String()))
	}
	text := e.arena.With(request, "object", e.throughView(e.subject.Object))
	e.variables = requestVariables{e.subject.Object, e.subject.Operation, e.view, text, text}
	if e.subject.Operation == admission.Delete {
		e.variables.bare = request
	}
}

// throughView gives a controller the spec and metadata of its Pod template.
func (e *Evaluator) throughView(object value.Value) value.Value {
	if e.view == program.Direct || object.IsNil() {
		return object
	}
	podTemplate := object.At(e.view.Path()...)
	return e.arena.With(e.arena.With(object, "spec", podTemplate.Get("spec")), "metadata", podTemplate.Get("metadata"))
}
