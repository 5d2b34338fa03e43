package store

import (
	"crypto/sha256"
	"encoding/json"
	"path"
	"time"
	"unique"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// Source is a kind of policy, and its resource.
type Source struct {
	Kind     string
	Resource kube.Resource
}

// The kinds that the store watches.
var (
	ClusterPolicies = Source{"ClusterPolicy", kube.Resource{Group: "kyverno.io", Version: "v1", Name: "clusterpolicies"}}
	Policies        = Source{"Policy", kube.Resource{Group: "kyverno.io", Version: "v1", Name: "policies"}}
	Exceptions      = Source{"PolicyException", kube.Resource{Group: "kyverno.io", Version: "v2", Name: "policyexceptions"}}
	CELExceptions   = Source{"PolicyException", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "policyexceptions"}}

	otherPolicies = []*Source{
		{"ClusterCleanupPolicy", kube.Resource{Group: "kyverno.io", Version: "v2", Name: "clustercleanuppolicies"}},
		{"CleanupPolicy", kube.Resource{Group: "kyverno.io", Version: "v2", Name: "cleanuppolicies"}},
		{"GeneratingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "generatingpolicies"}},
		{"NamespacedGeneratingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "namespacedgeneratingpolicies"}},
		{"DeletingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "deletingpolicies"}},
		{"NamespacedDeletingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "namespaceddeletingpolicies"}},
		{"ValidatingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "validatingpolicies"}},
		{"NamespacedValidatingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "namespacedvalidatingpolicies"}},
		{"MutatingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "mutatingpolicies"}},
		{"NamespacedMutatingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "namespacedmutatingpolicies"}},
		{"ImageValidatingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "imagevalidatingpolicies"}},
		{"NamespacedImageValidatingPolicy", kube.Resource{Group: CELGroup, Version: "v1beta1", Name: "namespacedimagevalidatingpolicies"}},
	}
)

// CELGroup is the API group of Kyverno's kinds that are written in CEL.
const CELGroup = policygroup.CEL

// IsException reports whether the source's objects are exceptions, which have no status.
func (s *Source) IsException() bool { return s.Kind == "PolicyException" }

// otherVersions are those that other releases of Kyverno's CRDs serve.
func (s *Source) otherVersions() []string {
	if s.Resource.Group == CELGroup {
		return []string{"v1", "v1alpha1"}
	}
	return []string{"v2beta1", "v2alpha1"}
}

// Versions are those in which a cluster may serve the kind, the usual one first.
func (s *Source) Versions() []string {
	return append([]string{s.Resource.Version}, s.otherVersions()...)
}

func (s *Source) id(key kube.Key) engine.PolicyID {
	return engine.PolicyID{Group: s.Resource.Group, Kind: s.Kind, Namespace: key.Namespace, Name: key.Name}
}

// Record is what is known of one stored policy.
type Record struct {
	Source *Source
	Key    kube.Key
	// Version is the one in which it was read.
	Version    string
	UID        string
	Generation int64
	// SeenAt is the resourceVersion at which this replica compiled it. A replica whose watch has come that far has it too.
	SeenAt uint64
	// Requirement is nil if nothing of the policy can run.
	Requirement *Requirement
	// Placement is the same, in the policy's namespace.
	Placement *Placement
	// Problem is set if the policy does not run in full.
	Problem *policycheck.Problem
	// Ready is the condition as the cluster has it.
	Ready Condition
	// Permitted is the message of the condition RBACPermissionsGranted, which the CEL kinds have.
	Permitted string
	// Policy is nil if nothing of it can run.
	Policy *engine.Policy
	// Created is when it came, and Changed when its spec was last written.
	Created, Changed kube.Stamp
	// LastRun is when a cleanup last ran, in Unix seconds.
	LastRun int64
	// Unreported is set by the label that keeps a policy out of reports.
	Unreported bool

	digest [sha256.Size]byte
}

// ReplicaBehind is the reason of a policy that some replica does not have.
const ReplicaBehind = "ReplicaBehind"

// MissingPermissions is the reason of a policy whose work Stile may not do.
const MissingPermissions = "MissingPermissions"

// isRolledOut reports whether the status shows that this generation is registered, and that every replica has it.
func (r *Record) isRolledOut() bool {
	return r.Ready.ObservedGeneration == r.Generation && r.Ready.Reason != ReplicaBehind
}

// Path is where the API server has the policy.
func (r *Record) Path() string {
	resource := r.Source.Resource
	resource.Version = r.Version
	return resource.Path(r.Key.Namespace, r.Key.Name)
}

// Reference names the policy in an Event.
func (r *Record) Reference() kube.Reference {
	return kube.Reference{APIVersion: r.Source.Resource.Group + "/" + r.Version, Kind: r.Source.Kind, Namespace: r.Key.Namespace, Name: r.Key.Name, UID: r.UID}
}

// Condition is a policy's Ready condition.
type Condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Reason             string `json:"reason"`
	Message            string `json:"message"`
	ObservedGeneration int64  `json:"observedGeneration"`
}

// WebhookConfigured is the message of a policy in CEL that is ready.
const WebhookConfigured = "Webhook configured."

// readStatus finds the Ready condition, which the CEL kinds call WebhookConfigured. A status that cannot be read has none.
func (r *Record) readStatus(object json.RawMessage) {
	var policy struct {
		APIVersion string
		Status     struct {
			Conditions      []Condition
			ConditionStatus struct {
				Ready      bool
				Conditions []Condition
			}
			LastExecutionTime time.Time
		}
	}
	_ = json.Unmarshal(object, &policy)
	shared := func(text string) string { return unique.Make(text).Value() }
	r.Version, r.LastRun = shared(path.Base(policy.APIVersion)), policy.Status.LastExecutionTime.Unix()
	for _, c := range append(policy.Status.Conditions, policy.Status.ConditionStatus.Conditions...) {
		switch c.Type {
		case "Ready", "WebhookConfigured":
			r.Ready = Condition{"Ready", shared(c.Status), shared(c.Reason), shared(c.Message), c.ObservedGeneration}
		case "RBACPermissionsGranted":
			r.Permitted = shared(c.Message)
			if policy.Status.ConditionStatus.Ready && r.Ready.Type == "" {
				r.Ready = Condition{"Ready", "True", "Succeeded", WebhookConfigured, c.ObservedGeneration} // It needs no webhook.
			}
		}
	}
}
