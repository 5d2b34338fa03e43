package registration

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

const defaultTimeoutSeconds = 10

// Scope narrows every webhook, as Kyverno's ConfigMap does.
type Scope struct {
	NamespaceSelector, ObjectSelector kube.LabelSelector
	MatchConditions                   []kube.Condition
	Annotations, Labels               map[string]string
	// No policy is to see these kinds, or anything in these namespaces.
	FilteredKinds, FilteredNamespaces []string
	// FilteredObjectsIn are namespaces in which policies see only subresources.
	FilteredObjectsIn []string
}

// plan is all that the webhooks follow from.
type plan struct {
	target     Target
	groups     policygroup.Choice
	scope      Scope
	finder     *finder
	placements []*store.Placement
	invalid    map[*store.Requirement]error // match conditions that the API server refuses
	// crowded are the namespaces, and "" for the cluster, whose policies with match conditions share a webhook.
	crowded   map[string]bool
	seenMoves string
	// prefix starts each path, and is the secret.
	prefix   string
	caBundle []byte
	shadow   bool
	// failsOpen registers each webhook for resources with Ignore.
	failsOpen bool
	// derivesNoConditions is set for an API server that refuses those that Stile writes.
	derivesNoConditions bool
}

// slot is what the policies that share a webhook have in common.
type slot struct {
	ruleType engine.RuleType
	group    string
	ignores  bool
	// reinvocation is set for the kinds that can choose.
	reinvocation string
	// conditions is the scope of policies with match conditions, and only the one that has this webhook to itself.
	conditions string
	only       engine.PolicyID
}

func (p *plan) slotOf(ruleType engine.RuleType, requirement *store.Requirement) slot {
	s := slot{ruleType: ruleType, group: requirement.Group, ignores: requirement.Webhook.FailurePolicy == engine.FailurePolicyIgnore}
	if ruleType == engine.RuleMutate && requirement.Group == store.CELGroup {
		s.reinvocation = "if-needed"
		if requirement.Webhook.MutatesOnce {
			s.reinvocation = "never"
		}
	}
	if requirement.Only.Name == "" {
		return s
	}
	s.conditions = "cluster"
	if requirement.Only.Namespace != "" {
		s.conditions = "namespaced"
	}
	if !p.crowded[requirement.Only.Namespace] {
		s.only = requirement.Only
	}
	return s
}

func (s slot) failurePolicy() string {
	if s.ignores {
		return "Ignore"
	}
	return "Fail"
}

func (p *plan) nameOf(s slot) string {
	prefix, suffix := string(s.ruleType), strings.ToLower(s.failurePolicy())
	if s.group == store.CELGroup {
		prefix = prefix[:1] + "pol.validate" // Kyverno's name, which a denial shows.
	}
	switch {
	case s.only.Name != "":
		// A policy's name may be too long to be part of a webhook's.
		suffix += fmt.Sprintf("-%.8x", sha256.Sum256([]byte(s.only.String())))
	case s.conditions != "":
		suffix += "-" + s.conditions + "-conditions"
	case s.reinvocation == "if-needed":
		suffix += "-reinvoked"
	}
	return fmt.Sprintf("%s.%s.svc-%s", prefix, p.target.Name, suffix)
}

// routeOf gives the path from which a replica learns what to run.
func (p *plan) routeOf(s slot, conversion string, leavesWork bool) string {
	if s.ruleType == marking {
		return "/mark"
	}
	route := path.Join("/", string(s.ruleType), strings.ToLower(s.failurePolicy()), s.group)
	add := func(key, value string) {
		if value != "" {
			route += "/" + key + "/" + value
		}
	}
	add("reinvocation", s.reinvocation)
	add("conditions", s.conditions)
	add("namespace", s.only.Namespace)
	add("policy", s.only.Name)
	add("converted", conversion)
	if leavesWork {
		add("work", "elsewhere")
	}
	if s.ruleType == engine.RuleMutate {
		add("moves", p.seenMoves)
	}
	return route
}
