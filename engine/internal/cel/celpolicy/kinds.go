// Package celpolicy compiles and runs the policies that are written in CEL.
// Each becomes a program of one or two rules whose bodies are scripts.
package celpolicy

import (
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

const (
	kyvernoGroup    = "policies.kyverno.io"
	kubernetesGroup = "admissionregistration.k8s.io"
)

// Compiler implements compile.Extension.
type Compiler struct{}

var kinds = map[string]map[string]func(spec cursor.Node, p *program.Policy){
	kyvernoGroup: {
		"ValidatingPolicy": compileValidating, "NamespacedValidatingPolicy": compileValidating,
		"MutatingPolicy": compileMutating, "NamespacedMutatingPolicy": compileMutating,
		"GeneratingPolicy": compileGenerating, "NamespacedGeneratingPolicy": compileGenerating,
		"DeletingPolicy": compileDeleting, "NamespacedDeletingPolicy": compileDeleting,
		"PolicyException": compileException,
	},
	kubernetesGroup: {
		"ValidatingAdmissionPolicy": compileNativeValidating, "ValidatingAdmissionPolicyBinding": compileBinding,
		"MutatingAdmissionPolicy": compileNativeMutating, "MutatingAdmissionPolicyBinding": compileBinding,
	},
}

// Kind implements compile.Extension.
func (Compiler) Kind(root cursor.Node, kind admission.GroupVersionKind) (namespaced, ok bool) {
	switch {
	case kind.Group == kyvernoGroup && verifiesImages(kind.Kind):
		root.Field("kind").Refuse(kind.Kind)
		return strings.HasPrefix(kind.Kind, "Namespaced"), true // A stored one still gets a stand-in.
	case kinds[kind.Group][kind.Kind] == nil:
		root.Field("kind").OneOf(slices.Sorted(maps.Keys(kinds[kind.Group]))...)
	case !slices.Contains([]string{"v1", "v1beta1", "v1alpha1"}, kind.Version):
		root.Field("apiVersion").ValueErrorf("%s has no version %s", kind.Kind, kind.Version).Suggest("write %s/v1", kind.Group)
	default:
		return strings.HasPrefix(kind.Kind, "Namespaced") || kind.Kind == "PolicyException", true
	}
	return false, false
}

// Policy implements compile.Extension.
func (Compiler) Policy(root cursor.Node, p *program.Policy) {
	p.Admission, p.Background, p.FailurePolicy = true, true, program.FailClosed
	if verifiesImages(p.ID.Kind) {
		compileImageStandIn(root.Value.Get("spec"), p)
		return
	}
	p.MutatesOnce = strings.HasSuffix(p.ID.Kind, "MutatingPolicy") && root.Value.At("spec", "reinvocationPolicy").Str() != "IfNeeded"
	kinds[p.ID.Group][p.ID.Kind](root.Field("spec").Required(), p)
	if len(p.Rules) > 0 {
		compile.KeepOwn(root.Report(), p, &p.Rules[0])
	}
}
