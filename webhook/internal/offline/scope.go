package offline

import (
	"slices"
	"strings"
)

type groupKind struct{ group, kind string }

func (id ResourceID) groupKind() groupKind {
	group, _, grouped := strings.Cut(id.APIVersion, "/")
	if !grouped {
		group = ""
	}
	return groupKind{group, id.Kind}
}

// isClusterScoped knows Kubernetes' own kinds and those of the CRDs that were
// read. Any other counts as namespaced.
func (l *Loader) isClusterScoped(id ResourceID) bool {
	key := id.groupKind()
	return l.kinds[key].clusterScoped || slices.Contains(clusterScopedKinds[key.group], key.kind)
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
