package formats

import (
	"encoding/json"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/k8s/reportfields"
)

// policyFacts are what reports say of a policy, beyond what the engine keeps.
type policyFacts struct {
	Metadata struct{ Annotations map[string]string }
	Spec     struct {
		Background, Admission *bool
		Rules                 []struct{ Name string }
	}
}

// policyCache reads each policy once.
type policyCache map[*offline.Policy]*policyFacts

func (c policyCache) of(policy *offline.Policy) *policyFacts {
	if c[policy] == nil {
		c[policy] = new(policyFacts)
		// The policy compiled. A member of another type is left out, and the rest is read.
		_ = json.Unmarshal(policy.Doc.JSON(), c[policy])
	}
	return c[policy]
}

func (p *policyFacts) annotation(name string) string {
	return p.Metadata.Annotations["policies.kyverno.io/"+name]
}

// severity is "" unless it is one that a report may have.
func (p *policyFacts) severity() string {
	if severity := p.annotation("severity"); reportfields.IsSeverity(severity) {
		return severity
	}
	return ""
}

// process names what would give the policy's results in a cluster.
func (p *policyFacts) process() string {
	switch {
	case p.Spec.Background == nil || *p.Spec.Background:
		return "background scan"
	case p.Spec.Admission == nil || *p.Spec.Admission:
		return "admission review"
	}
	return ""
}

// namesOf lists the names that a rule has on a Pod, a controller and a CronJob.
func namesOf(rule string) []string {
	return []string{rule, offline.ControllerRuleName(rule, false), offline.ControllerRuleName(rule, true)}
}
