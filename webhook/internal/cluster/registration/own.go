package registration

import (
	"slices"

	"github.com/stile-policy/stile/webhook/internal/cluster/registration/narrow"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// ChallengeRoute is the path, after its secret, of the webhook that shows a replica where the API servers' calls come from.
const ChallengeRoute = "/challenge"

// ChallengeLabels are those of the Leases, in Stile's namespace, that this webhook selects.
func (t Target) ChallengeLabels() map[string]string {
	return map[string]string{"stile-policy.io/challenge": t.Name}
}

// ownWebhooks are those that do not depend on the policies.
func (p *plan) ownWebhooks() []webhook { return []webhook{p.policyWebhook(), p.challengeWebhook()} }

// policyWebhook also takes the kinds that Stile does not run, to refuse them by name.
func (p *plan) policyWebhook() webhook {
	hook := p.newWebhook("validate-policy."+p.target.Name+".svc", "/policyvalidate", "Fail")
	writes := []string{"CREATE", "UPDATE"}
	if p.groups.Has(policygroup.Classic) {
		resources := []string{"cleanuppolicies", "clustercleanuppolicies", "clusterpolicies", "globalcontextentries", "policies", "policyexceptions"}
		if p.groups != policygroup.Both { // Both engines read the entries, and Kyverno checks them.
			resources = slices.DeleteFunc(resources, func(name string) bool { return name == kube.GlobalContextEntries.Name })
		}
		hook.Rules = append(hook.Rules, rule{writes, []string{policygroup.Classic}, []string{"*"}, resources, "*"})
	}
	if p.groups.Has(policygroup.CEL) {
		hook.Rules = append(hook.Rules, rule{writes, []string{policygroup.CEL}, []string{"*"}, []string{"*"}, "*"})
	}
	return hook
}

func (p *plan) challengeWebhook() webhook {
	hook := p.newWebhook("challenge."+p.target.Name+".svc", ChallengeRoute, "Ignore")
	hook.Rules = []rule{{[]string{"CREATE"}, []string{kube.Leases.Group}, []string{kube.Leases.Version}, []string{kube.Leases.Name}, "Namespaced"}}
	hook.NamespaceSelector.MatchLabels = map[string]string{narrow.NameLabel: p.target.Namespace}
	hook.ObjectSelector.MatchLabels = p.target.ChallengeLabels()
	hook.TimeoutSeconds = 2
	return hook
}
