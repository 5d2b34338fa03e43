package celpolicy

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// compileControllers gives the Pod controllers that a policy applies to as well.
func compileControllers(autogen cursor.Node, c *constraints) (chosen program.Controllers) {
	autogen.Allow("podControllers", "validatingAdmissionPolicy", "mutatingAdmissionPolicy")
	for _, key := range []string{"validatingAdmissionPolicy", "mutatingAdmissionPolicy"} {
		if isEnabled(autogen.Field(key), false) {
			warnOfNoNativePolicy(autogen.Field(key))
		}
	}
	autogen.Field("podControllers").Allow("controllers")
	written := autogen.Field("podControllers").Field("controllers")
	names := written.Strings()
	for _, item := range written.Items() {
		isNamed := func(kind admission.GroupVersionKind) bool {
			return kind.Group != "" && admission.Plural(kind.Kind) == item.Value.Str()
		}
		if item.Value.Str() != "none" && !slices.ContainsFunc(program.ControllerKinds[:], isNamed) {
			item.Warnf("%q names no Pod controller", item.Value.Str()).Suggest(`write a plural in lower case, such as "deployments"`)
		}
	}
	for i, kind := range program.ControllerKinds {
		if c.namesOnlyPods() && kind.Group != "" && (!written.IsSet() || slices.Contains(names, admission.Plural(kind.Kind))) {
			chosen |= 1 << i
		}
	}
	return chosen
}

func warnOfNoNativePolicy(n cursor.Node) {
	n.Warnf("Stile enforces this policy itself, and generates no policy for the API server")
}

// through gives a controller the spec and the metadata of its Pod template. The
// name and the namespace stay the controller's, since a template has none.
func through(s eval.Session, view program.View, object value.Value) value.Value {
	if view == program.Direct || object.IsNil() {
		return object
	}
	arena, template := s.Env().Arena, object.At(view.Path()...)
	metadata := template.Get("metadata")
	if metadata.IsNil() {
		metadata = value.EmptyObject
	}
	if metadata.Get("name").Str() == "" {
		metadata = arena.With(metadata, "name", object.At("metadata", "name"))
	}
	// A template may claim any namespace, but its Pods are made in the controller's.
	metadata = arena.With(metadata, "namespace", object.At("metadata", "namespace"))
	return arena.With(arena.With(object, "spec", template.Get("spec")), "metadata", metadata)
}
