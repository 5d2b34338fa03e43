package registration

import "github.com/stile-policy/stile/webhook/internal/k8s/kube"

// These have every field of admissionregistration.k8s.io/v1. Stile sets each
// one that the server would default, so what it reads back compares equal.

type configuration struct {
	APIVersion string    `json:"apiVersion,omitempty"`
	Kind       string    `json:"kind,omitempty"`
	Meta       kube.Meta `json:"metadata"`
	Webhooks   []webhook `json:"webhooks"`
}

type webhook struct {
	Name               string             `json:"name"`
	ClientConfig       clientConfig       `json:"clientConfig"`
	Rules              []rule             `json:"rules,omitempty"`
	FailurePolicy      string             `json:"failurePolicy"`
	MatchPolicy        string             `json:"matchPolicy"`
	NamespaceSelector  kube.LabelSelector `json:"namespaceSelector"`
	ObjectSelector     kube.LabelSelector `json:"objectSelector"`
	SideEffects        string             `json:"sideEffects"`
	TimeoutSeconds     int                `json:"timeoutSeconds"`
	ReviewVersions     []string           `json:"admissionReviewVersions"`
	ReinvocationPolicy string             `json:"reinvocationPolicy,omitempty"`
	MatchConditions    []kube.Condition   `json:"matchConditions,omitempty"`
}

type clientConfig struct {
	URL      string   `json:"url,omitempty"`
	Service  *service `json:"service,omitempty"`
	CABundle []byte   `json:"caBundle,omitempty"`
}

type service struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Path      string `json:"path"`
	Port      int    `json:"port"`
}

type rule struct {
	Operations  []string `json:"operations"`
	APIGroups   []string `json:"apiGroups"`
	APIVersions []string `json:"apiVersions"`
	Resources   []string `json:"resources"`
	Scope       string   `json:"scope"`
}
