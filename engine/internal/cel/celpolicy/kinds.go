// Package celpolicy compiles and runs the policies that are written in CEL.
// Each becomes a program of one rule, whose body is a script.
package celpolicy

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

const (
	kyvernoGroup    = "policies.kyverno.io"
	kubernetesGroup = "admissionregistration.k8s.io"
)

// Extension is what package engine/cel registers.
var Extension = compile.Extension{
	Kinds: []compile.Kind{
		kind(kyvernoGroup, "DeletingPolicy", compileDeleting),
		kind(kyvernoGroup, "GeneratingPolicy", compileGenerating),
		kind(kyvernoGroup, "ImageValidatingPolicy", compileImagePolicy),
		kind(kyvernoGroup, "MutatingPolicy", compileMutating),
		kind(kyvernoGroup, "NamespacedDeletingPolicy", compileDeleting),
		kind(kyvernoGroup, "NamespacedGeneratingPolicy", compileGenerating),
		kind(kyvernoGroup, "NamespacedImageValidatingPolicy", compileImagePolicy),
		kind(kyvernoGroup, "NamespacedMutatingPolicy", compileMutating),
		kind(kyvernoGroup, "NamespacedValidatingPolicy", compileValidating),
		kind(kyvernoGroup, "PolicyException", compileException),
		kind(kyvernoGroup, "ValidatingPolicy", compileValidating),
		kind(kubernetesGroup, "MutatingAdmissionPolicy", compileNativeMutating),
		kind(kubernetesGroup, "MutatingAdmissionPolicyBinding", compileBinding),
		kind(kubernetesGroup, "ValidatingAdmissionPolicy", compileNativeValidating),
		kind(kubernetesGroup, "ValidatingAdmissionPolicyBinding", compileBinding),
	},
	Bodies:     map[string]func(cursor.Node, *program.Rule){"validate.cel": compileRuleBody},
	Conditions: compileWebhookConditions,
}

func kind(group, name string, compileSpec func(spec cursor.Node, p *program.Policy)) compile.Kind {
	return compile.Kind{
		Group: group, Name: name, Versions: []string{"v1", "v1beta1", "v1alpha1"},
		Namespaced: strings.HasPrefix(name, "Namespaced") || name == "PolicyException",
		Compile: func(root cursor.Node, p *program.Policy) {
			p.Admission, p.Background, p.FailurePolicy = true, true, program.FailClosed
			compileSpec(root.Field("spec").Required(), p)
			if group == kyvernoGroup {
				compileRollout(root.Field("metadata").Field("annotations"), p)
			}
			if len(p.Rules) > 0 {
				compile.KeepForPrefetch(root.Report(), p, &p.Rules[0])
			}
		},
	}
}
