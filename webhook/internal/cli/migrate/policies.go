package migrate

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cluster/inventory"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// history is the metadata that says who wrote an object, and when.
type history struct {
	kube.Meta
	ManagedFields []struct {
		Manager, Subresource string
		Time                 time.Time
	}
}

// changed is the last write, other than of the status, in seconds as a report has them.
func (h *history) changed() int64 {
	var last time.Time
	for _, entry := range h.ManagedFields {
		if entry.Subresource != "status" && entry.Time.After(last) {
			last = entry.Time
		}
	}
	if last.IsZero() {
		last = h.Created
	}
	return last.Unix()
}

// policy is a stored policy or exception.
type policy struct {
	*offline.Policy
	// changed is also moved on by the exceptions that name it.
	changed      int64
	isUnreported bool
	spec         policySpec
	// judged counts Stile's results, and compared those that met a fresh one of Kyverno's.
	judged, compared int
}

type policySpec struct {
	Background    *bool
	FailurePolicy string
	Exceptions    []struct{ PolicyName string }
	PolicyRefs    []struct{ Name string }
}

// policyKey is how a report names a policy.
type policyKey struct{ source, name string }

func (p *policy) key() policyKey {
	if p.ID.Group == policygroup.CEL {
		return policyKey{"Kyverno" + strings.TrimPrefix(p.ID.Kind, "Namespaced"), p.ID.String()}
	}
	return policyKey{"kyverno", p.ID.String()}
}

func (p *policy) String() string { return p.ID.Kind + " " + p.ID.String() }

// lifts reports whether an exception names a policy.
func (p *policy) lifts(other *policy) bool {
	return p.ID.Group == other.ID.Group &&
		(slices.ContainsFunc(p.spec.Exceptions, func(e struct{ PolicyName string }) bool { return e.PolicyName == other.ID.String() }) ||
			slices.ContainsFunc(p.spec.PolicyRefs, func(r struct{ Name string }) bool { return r.Name == other.ID.Name }))
}

// stored is what the cluster holds of the groups that move.
type stored struct {
	policies, exceptions []*policy
	// entries are the GlobalContextEntries, which serve both groups.
	entries map[string][]byte
}

func (c *check) readPolicies(ctx context.Context) {
	for _, failed := range c.catalog.FailedGroups {
		c.say(levelOfSilent(failed), ofPolicies, "API group "+failed, "it does not answer, so its objects are left out")
	}
	refused, _, err := inventory.Check(ctx, c.Client)
	for _, one := range refused {
		if c.moves(path.Dir(one.APIVersion)) || one.Kind == "GlobalContextEntry" {
			c.say(Different, ofPolicies, one.Kind+" "+path.Join(one.Namespace, one.Name), "Stile would refuse it: %s", strings.Join(one.Reasons, "; "))
		}
	}
	if err == nil {
		c.stored.entries = map[string][]byte{}
		err = inventory.StoredPolicies(ctx, c.Client, c.catalog, c.addStored)
	}
	c.Policies = len(c.stored.policies)
	if err != nil {
		c.cannotRead(ofPolicies, "the policies", err)
	} else if c.Policies == 0 {
		c.say(Unchecked, ofPolicies, "the policies", "the cluster has none of %s that Stile can run", strings.Join(c.Input.Groups, " or "))
	}
	for _, exception := range c.stored.exceptions {
		for _, p := range c.stored.policies {
			if exception.lifts(p) {
				p.changed = max(p.changed, exception.changed)
			}
		}
	}
}

// levelOfSilent lets the groups of metrics be down, as they often are: they hold no object.
func levelOfSilent(group string) Level {
	if strings.Contains(group, "metrics.k8s.io") {
		return Note
	}
	return Unchecked
}

// rolloutAnnotations change what a policy in CEL denies, which no report shows.
var rolloutAnnotations = []string{"stile-policy.io/validation-action-overrides", "stile-policy.io/allow-existing-violations"}

func (c *check) addStored(served kube.Served, object []byte) {
	var read struct {
		Metadata history
		Spec     policySpec
	}
	_ = json.Unmarshal(object, &read) // One that is malformed has been named as refused.
	if served.Kind == "GlobalContextEntry" {
		c.stored.entries[read.Metadata.Name] = bytes.Clone(object)
		return
	}
	if !c.moves(served.Group) {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(read.Metadata.Annotations)) {
		if slices.Contains(rolloutAnnotations, key) {
			c.say(Different, ofPolicies, served.Kind+" "+read.Metadata.Key().String(), "Kyverno ignores its annotation %s, and Stile would follow it", key)
		}
	}
	var loader offline.Loader
	for _, compiled := range loader.Stored(object) {
		p := &policy{Policy: compiled, changed: read.Metadata.changed(), spec: read.Spec}
		_, p.isUnreported = read.Metadata.Labels["reports.kyverno.io/disabled"]
		switch {
		case !p.IsException():
			c.stored.policies = append(c.stored.policies, p)
		case !loader.HasLapsed(p.Doc):
			c.stored.exceptions = append(c.stored.exceptions, p)
		}
	}
}

// kyvernoHonours has Kyverno's rule: without a namespace, only the exceptions in CEL count, and they do everywhere.
func (c *check) kyvernoHonours(exception *policy) bool {
	flags := c.kyverno.flagsOf(admission)
	namespace := flags.last("exceptionNamespace", "")
	isThere := namespace == "*" || namespace == exception.ID.Namespace || namespace == "" && exception.ID.Group == policygroup.CEL
	return flags.isOn("enablePolicyException", false) && isThere
}

// exceptionNamespaces are those that give Stile the exceptions that Kyverno has.
func (c *check) exceptionNamespaces() []string {
	flags := c.kyverno.flagsOf(admission)
	if namespace := flags.last("exceptionNamespace", ""); namespace != "" && flags.isOn("enablePolicyException", false) {
		return []string{namespace}
	}
	namespaces := []string{}
	for _, exception := range c.stored.exceptions {
		if c.kyvernoHonours(exception) {
			namespaces = append(namespaces, exception.ID.Namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

func (c *check) compareExceptions(namespaces policycheck.Namespaces) {
	for _, exception := range c.stored.exceptions {
		switch inKyverno, inStile := c.kyvernoHonours(exception), namespaces.Has(exception.ID.Namespace); {
		case inKyverno && !inStile:
			c.say(Different, ofPolicies, exception.String(), "Kyverno honours it, and Stile would not: its namespace is not in exceptionNamespaces")
		case inStile && !inKyverno:
			c.say(Different, ofPolicies, exception.String(), "Kyverno does not honour it, and Stile would: its namespace is in exceptionNamespaces")
		}
	}
}
