package bridge

import (
	"slices"
	"strings"
)

// isClusterScoped knows Kubernetes' own kinds and those of the definitions
// among objects, as `stile apply` does. Any other counts as namespaced.
func isClusterScoped(r *resource, definitions []*resource) bool {
	group := groupOf(r.doc.APIVersion())
	return slices.Contains(clusterScopedKinds[group], r.doc.Kind()) || slices.ContainsFunc(definitions, func(d *resource) bool {
		spec := member(d.tree, "spec")
		return textAt(spec, "group") == group && textAt(spec, "names", "kind") == r.doc.Kind() && textAt(spec, "scope") == "Cluster"
	})
}

func groupOf(apiVersion string) string {
	if group, _, grouped := strings.Cut(apiVersion, "/"); grouped {
		return group
	}
	return ""
}

var clusterScopedKinds = map[string][]string{
	"": {"ComponentStatus", "Namespace", "Node", "NodeProxyOptions", "PersistentVolume"},
	"admissionregistration.k8s.io": {
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
	},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"authentication.k8s.io":        {"SelfSubjectReview", "TokenReview"},
	"authorization.k8s.io":         {"SelfSubjectAccessReview", "SelfSubjectRulesReview", "SubjectAccessReview"},
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"kyverno.io":                   {"ClusterCleanupPolicy", "ClusterPolicy", "GlobalContextEntry"},
	"policies.kyverno.io":          {"DeletingPolicy", "GeneratingPolicy", "ImageValidatingPolicy", "MutatingPolicy", "ValidatingPolicy"},
	"networking.k8s.io":            {"IPAddress", "IngressClass", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	"rbac.authorization.k8s.io":    {"ClusterRole", "ClusterRoleBinding"},
	"resource.k8s.io":              {"DeviceClass", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
}
