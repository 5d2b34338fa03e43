package kube

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Resource is a kind of object, as the API addresses it.
type Resource struct {
	Group, Version, Name string
}

// The resources that Stile itself uses.
var (
	Namespaces          = Resource{"", "v1", "namespaces"}
	ConfigMaps          = Resource{"", "v1", "configmaps"}
	Secrets             = Resource{"", "v1", "secrets"}
	Pods                = Resource{"", "v1", "pods"}
	Services            = Resource{"", "v1", "services"}
	EndpointSlices      = Resource{"discovery.k8s.io", "v1", "endpointslices"}
	Events              = Resource{"", "v1", "events"}
	Leases              = Resource{"coordination.k8s.io", "v1", "leases"}
	ClusterRoles        = Resource{"rbac.authorization.k8s.io", "v1", "clusterroles"}
	RoleBindings        = Resource{"rbac.authorization.k8s.io", "v1", "rolebindings"}
	ClusterRoleBindings = Resource{"rbac.authorization.k8s.io", "v1", "clusterrolebindings"}
	ValidatingWebhooks  = Resource{"admissionregistration.k8s.io", "v1", "validatingwebhookconfigurations"}
	MutatingWebhooks    = Resource{"admissionregistration.k8s.io", "v1", "mutatingwebhookconfigurations"}
	CustomResources     = Resource{"apiextensions.k8s.io", "v1", "customresourcedefinitions"}
	APIServices         = Resource{"apiregistration.k8s.io", "v1", "apiservices"}
	// GlobalContextEntries is in the one version that every release of Kyverno serves.
	GlobalContextEntries = Resource{"kyverno.io", "v2alpha1", "globalcontextentries"}
)

// APIVersion returns group/version as an object spells it.
func (r Resource) APIVersion() string { return path.Join(r.Group, r.Version) }

// FullName returns name.group, as kubectl and a CRD spell it.
func (r Resource) FullName() string { return strings.TrimSuffix(r.Name+"."+r.Group, ".") }

// Path returns the path of one object, or of the list if name is empty. An
// empty namespace is every namespace, or none. Names may come from a request,
// so each stays one step of the path.
func (r Resource) Path(namespace, name string) string {
	result := "/apis/" + escape(r.Group) + "/" + escape(r.Version)
	if r.Group == "" {
		result = "/api/" + escape(r.Version)
	}
	if namespace != "" {
		result += "/namespaces/" + escape(namespace)
	}
	if result += "/" + escape(r.Name); name != "" {
		result += "/" + escape(name)
	}
	return result
}

// escape doubles the escaping of a slash or a dot step, because the server
// routes by the unescaped path. No object has such a name, so it is not found.
func escape(step string) string {
	if step == "." || step == ".." {
		return "%252E"
	}
	if escaped := url.PathEscape(step); path.Base(step) != step {
		return url.PathEscape(escaped)
	}
	return url.PathEscape(step)
}

// Key names an object of a known resource.
type Key struct {
	Namespace, Name string
}

func (k Key) String() string { return path.Join(k.Namespace, k.Name) }

// Compare orders keys as a list does.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name))
}

// Meta is an object's metadata, less what Stile never reads.
type Meta struct {
	Name              string            `json:"name,omitempty"`
	Namespace         string            `json:"namespace,omitempty"`
	UID               string            `json:"uid,omitempty"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	Generation        int64             `json:"generation,omitempty"`
	Created           time.Time         `json:"creationTimestamp,omitzero"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	Finalizers        []string          `json:"finalizers,omitempty"`
	OwnerReferences   []Owner           `json:"ownerReferences,omitempty"`
}

// Key returns the object's key.
func (m *Meta) Key() Key { return Key{m.Namespace, m.Name} }

// With returns a copy of labels or annotations that has one more.
func With(pairs map[string]string, key, value string) map[string]string {
	more := map[string]string{}
	maps.Copy(more, pairs)
	more[key] = value
	return more
}

// Owner is an owner reference.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

// Object is any object, of which only the metadata is decoded.
type Object struct {
	Meta Meta `json:"metadata"`
}

// LabelSelector is Kubernetes' label selector.
type LabelSelector struct {
	MatchLabels      map[string]string `json:"matchLabels,omitempty"`
	MatchExpressions []Requirement     `json:"matchExpressions,omitempty"`
}

// IsEmpty reports whether the selector selects everything.
func (s LabelSelector) IsEmpty() bool { return len(s.MatchLabels)+len(s.MatchExpressions) == 0 }

// And returns a selector that has more requirements.
func (s LabelSelector) And(more []Requirement) LabelSelector {
	s.MatchExpressions = slices.Concat(s.MatchExpressions, more)
	return s
}

// Check says what the API server would have against the selector.
func (s LabelSelector) Check() error {
	_, err := s.compile()
	return err
}

// Selects reports whether a selector that passes its check selects the labels.
func (s LabelSelector) Selects(set map[string]string) bool {
	selector, err := s.compile()
	return err == nil && selector.Matches(labels.Set(set))
}

func (s LabelSelector) compile() (labels.Selector, error) {
	operators := map[string]selection.Operator{"In": selection.In, "NotIn": selection.NotIn, "Exists": selection.Exists, "DoesNotExist": selection.DoesNotExist}
	selector, err := labels.ValidatedSelectorFromSet(s.MatchLabels)
	for i := 0; err == nil && i < len(s.MatchExpressions); i++ {
		r := s.MatchExpressions[i]
		var requirement *labels.Requirement
		if requirement, err = labels.NewRequirement(r.Key, operators[r.Operator], r.Values); err == nil {
			selector = selector.Add(*requirement)
		}
	}
	return selector, err
}

// Requirement is one of a selector's expressions.
type Requirement struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values,omitempty"`
}

// Condition is a webhook's match condition.
type Condition struct {
	Name       string `json:"name"`
	Expression string `json:"expression"`
}

// Reference names an object of any kind.
type Reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	UID        string `json:"uid,omitempty"`
}

func (r Reference) String() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }

// Group returns the group of the object's apiVersion.
func (r Reference) Group() string {
	group, _ := path.Split(r.APIVersion)
	return strings.TrimSuffix(group, "/")
}

// Key returns the object's key.
func (r Reference) Key() Key { return Key{r.Namespace, r.Name} }

// Reference names one of the resource's objects.
func (s *Served) Reference(key Key, uid string) Reference {
	return Reference{s.APIVersion(), s.Kind, key.Namespace, key.Name, uid}
}
