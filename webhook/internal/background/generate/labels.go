package generate

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// These are Kyverno's. They are the only record of what was generated, and why.
const (
	prefix               = "generate.kyverno.io/"
	policyLabel          = prefix + "policy-name"
	policyNamespaceLabel = prefix + "policy-namespace"
	ruleLabel            = prefix + "rule-name"
	triggerUIDLabel      = prefix + "trigger-uid"
	sourceUIDLabel       = prefix + "source-uid"
	sourceNamespaceLabel = prefix + "source-namespace"
)

// orphanLabel is Stile's own. It marks an object that an edit of its rule has left behind.
const orphanLabel = "stile-policy.io/orphaned"

// Owner is a rule, as labels can name it. A policy in CEL has no Rule.
type Owner struct {
	Namespace, Policy, Rule string
}

// OwnerOf names a rule.
func OwnerOf(policy engine.PolicyID, rule string) Owner {
	return Owner{policy.Namespace, labelValue(policy.Name), labelValue(rule)}
}

var labelSyntax = regexp.MustCompile(`^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$`)

// labelValue puts a hash in place of a name that a label cannot hold.
func labelValue(name string) string {
	if labelSyntax.MatchString(name) {
		return name
	}
	return fmt.Sprintf("sha256-%.16x", sha256.Sum256([]byte(name)))
}

// Object is a generated object, as its labels describe it.
type Object struct {
	Resource     kube.Resource
	Key          kube.Key
	UID, Version string
	// Created is in Unix seconds.
	Created int64
	Owner   Owner
	// Trigger has no name.
	Trigger kube.Reference
	// SourceUID is set for a copy.
	SourceUID, SourceNamespace string
	isOrphan                   bool
}

// Place is where the object is.
func (o *Object) Place() work.Place { return work.PlaceOf(o.Resource, o.Key) }

// IsFor reports whether the labels name the trigger's kind and namespace.
func (o *Object) IsFor(trigger kube.Reference) bool {
	return o.Trigger.Kind == trigger.Kind && o.Trigger.Group() == trigger.Group() && o.Trigger.Namespace == trigger.Namespace
}

// RuleExists says whether a rule exists.
type RuleExists func(Owner) bool

// parse reads the labels. It gives false for an object that no rule can have generated.
func (exists RuleExists) parse(resource kube.Resource, meta *kube.Meta) (Object, bool) {
	labels := meta.Labels
	o := Object{
		Resource: resource, Key: meta.Key(), UID: meta.UID, Version: meta.ResourceVersion, Created: meta.Created.Unix(),
		Owner: Owner{labels[policyNamespaceLabel], labels[policyLabel], labels[ruleLabel]},
		Trigger: kube.Reference{
			APIVersion: path.Join(labels[prefix+"trigger-group"], path.Base(labels[prefix+"trigger-version"])),
			Kind:       labels[prefix+"trigger-kind"], Namespace: labels[prefix+"trigger-namespace"], UID: labels[triggerUIDLabel],
		},
		SourceUID: labels[sourceUIDLabel], SourceNamespace: labels[sourceNamespaceLabel], isOrphan: labels[orphanLabel] != "",
	}
	if o.isOrphan {
		o.Trigger = kube.Reference{}
	}
	// Kyverno does not say which namespace a NamespacedGeneratingPolicy is in. It can only be the object's.
	if _, isSaid := labels[policyNamespaceLabel]; !isSaid && !exists(o.Owner) && exists(Owner{meta.Namespace, o.Owner.Policy, o.Owner.Rule}) {
		o.Owner.Namespace = meta.Namespace
	}
	return o, o.Owner.Policy != "" && (o.Owner.Namespace == "" || o.Owner.Namespace == meta.Namespace)
}

// IsMadeBy reports whether an object has the labels of one that the policy generated.
func IsMadeBy(meta *kube.Meta, policy engine.PolicyID) bool {
	isSameGroup := (meta.Labels[ruleLabel] == "") == (policy.Group == policygroup.CEL)
	return isSameGroup && meta.Labels[policyLabel] == labelValue(policy.Name) && meta.Labels[policyNamespaceLabel] == policy.Namespace
}

// selectorFor selects what the groups' policies have generated. Only the kyverno.io kinds have rules.
func selectorFor(groups policygroup.Choice) string {
	switch groups {
	case policygroup.Classic:
		return policyLabel + "," + ruleLabel
	case policygroup.CEL:
		return policyLabel + ",!" + ruleLabel
	default:
		return policyLabel
	}
}

func labelsFor(owner Owner, trigger kube.Reference, source engine.Origin) map[string]string {
	labels := map[string]string{work.ManagedByLabel: work.ManagedBy, policyLabel: owner.Policy, policyNamespaceLabel: owner.Namespace}
	if owner.Rule != "" {
		labels[ruleLabel] = owner.Rule
	} else if labelSyntax.MatchString(trigger.Name) {
		labels[prefix+"trigger-name"] = trigger.Name
	}
	describe := func(role string, r kube.Reference) {
		for key, value := range map[string]string{"group": r.Group(), "version": path.Base(r.APIVersion), "kind": r.Kind, "namespace": r.Namespace, "uid": r.UID} {
			labels[prefix+role+"-"+key] = labelValue(value)
		}
	}
	describe("trigger", trigger)
	if source.UID != "" {
		describe("source", kube.Reference{APIVersion: source.APIVersion, Kind: source.Kind, Namespace: source.Namespace, UID: source.UID})
	}
	return labels
}
