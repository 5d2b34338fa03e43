package registration

import (
	"net/url"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Target is where the API server finds Stile, and what Stile is called.
type Target struct {
	// Name starts the names of the configurations, and is part of each webhook's.
	Name      string
	Namespace string
	// URL, if set, is used in place of the Service.
	URL         string
	Service     string
	ServicePort int
}

// Hosts are the names by which the API server calls.
func (t Target) Hosts() []string {
	if address, err := url.Parse(t.URL); err == nil && t.URL != "" {
		return []string{address.Hostname()}
	}
	return []string{t.Service + "." + t.Namespace + ".svc"}
}

// Configurations selects each of the target's webhook configurations.
func (t Target) Configurations() (selections []kube.Selection) {
	for _, object := range t.objects() {
		selections = append(selections, kube.Selection{Resource: object.resource, Name: object.name})
	}
	return selections
}

// Owns is false for the configuration of an installation that has the same name, in another namespace.
func (t Target) Owns(configuration *kube.Meta) bool {
	namespace := configuration.Labels[namespaceLabel]
	return namespace == "" || namespace == t.Namespace
}

// object is one of the three configurations.
type object struct {
	resource   kube.Resource
	kind, name string
	ruleType   engine.RuleType // "" for the one that checks policies
}

func (o object) path() string { return o.resource.Path("", o.name) }

func (t Target) objects() []object {
	return []object{
		{kube.ValidatingWebhooks, "ValidatingWebhookConfiguration", t.Name + "-resource-validating-webhook-cfg", engine.RuleValidate},
		{kube.MutatingWebhooks, "MutatingWebhookConfiguration", t.Name + "-resource-mutating-webhook-cfg", engine.RuleMutate},
		{kube.ValidatingWebhooks, "ValidatingWebhookConfiguration", t.Name + "-policy-validating-webhook-cfg", ""},
	}
}
