package compile

import (
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

const (
	classicGroup    = "kyverno.io"
	celGroup        = "policies.kyverno.io"
	kubernetesGroup = "admissionregistration.k8s.io"
)

// groupOfKind has every kind of policy, also those that are refused.
var groupOfKind = map[string]string{
	"ClusterPolicy": classicGroup, "Policy": classicGroup, "PolicyException": classicGroup,
	"ClusterCleanupPolicy": classicGroup, "CleanupPolicy": classicGroup,

	"ValidatingPolicy": celGroup, "NamespacedValidatingPolicy": celGroup,
	"MutatingPolicy": celGroup, "NamespacedMutatingPolicy": celGroup,
	"GeneratingPolicy": celGroup, "NamespacedGeneratingPolicy": celGroup,
	"DeletingPolicy": celGroup, "NamespacedDeletingPolicy": celGroup,
	"ImageValidatingPolicy": celGroup, "NamespacedImageValidatingPolicy": celGroup,

	"ValidatingAdmissionPolicy": kubernetesGroup, "ValidatingAdmissionPolicyBinding": kubernetesGroup,
	"MutatingAdmissionPolicy": kubernetesGroup, "MutatingAdmissionPolicyBinding": kubernetesGroup,
}

var policyKinds = slices.Sorted(maps.Keys(groupOfKind))

// isMisspeltPolicy reports whether both the group and the kind are near a policy's.
// Other projects have kinds such as ClusterPolicy too, so the kind alone does not tell.
func isMisspeltPolicy(k admission.GroupVersionKind, doc value.Value) bool {
	// Every resource that the command line reads comes here, so the cheap checks are first.
	switch {
	case k.Group == "" && (!doc.Get("spec").Exists() || len(k.Kind) < len("Policy")):
		return false
	case k.Group == "" && k.Kind == "Policy": // The scheduler once had this kind.
		return doc.At("spec", "rules").Exists()
	case k.Group != "" && !isNearPolicyGroup(k.Group):
		return false
	}
	return diag.Closest(k.Kind, policyKinds) != ""
}

func isNearPolicyGroup(group string) bool {
	return strings.Contains(group, "kyverno") || strings.HasPrefix(group, "admission") ||
		diag.Closest(group, []string{classicGroup, celGroup, kubernetesGroup}) != ""
}
