package why

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cluster/inventory"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

const exceptionKind = "PolicyException"

// readPolicies takes every exception for one that may count, if it is not known which do, and the caller may list them all.
func (q *inquiry) readPolicies(ctx context.Context, requests []*request) error {
	if q.installation.doubtsExceptions {
		q.installation.exceptionNamespaces = []string{"*"}
		err := q.readBearing(ctx, requests)
		q.installation.exceptionNamespaces = nil
		if err == nil {
			return nil
		}
		q.note("No exception is taken to count. Give --exception-namespace if some do.")
	}
	return q.readBearing(ctx, requests)
}

// readBearing reads only those that can bear on the requests, so a tenant needs no right to the others'.
func (q *inquiry) readBearing(ctx context.Context, requests []*request) error {
	for _, group := range q.catalog.FailedGroups {
		if (group == policygroup.Classic || group == policygroup.CEL) && q.installation.served.Has(group) {
			return errors.New("the API group " + group + " does not answer, so its policies cannot be read")
		}
	}
	var namespaces []string
	for _, r := range requests {
		if namespace := r.namespace(); namespace != "" && !slices.Contains(namespaces, namespace) {
			namespaces = append(namespaces, namespace)
		}
	}
	q.policies, q.exceptionNames = map[engine.PolicyID]*offline.Policy{}, map[kube.Key]bool{}
	var loader offline.Loader // A policy that is broken gives its errors as results.
	var compiled []*engine.Policy
	err := inventory.PoliciesIn(ctx, q.client, q.catalog, func(kind kube.Served) []string { return q.whereToList(kind, namespaces) }, func(object []byte) {
		docs, _ := engine.ParseFile(offline.InCluster, object) // The API server has written it.
		for _, doc := range docs {
			isException := doc.Kind() == exceptionKind
			if isException {
				q.exceptionNames[kube.Key{Namespace: doc.Namespace(), Name: doc.Name()}] = true
			}
			if isException && loader.HasLapsed(doc) {
				continue
			}
			policy := loader.StoredPolicy(doc)
			if policy == nil {
				q.note("The %s %s does not compile, and is left out: see 'stile check --cluster'.", doc.Kind(), kube.Key{Namespace: doc.Namespace(), Name: doc.Name()})
				continue
			}
			q.policies[policy.ID], compiled = policy, append(compiled, policy.Compiled())
		}
	})
	if err != nil {
		return errors.Join(errors.New("not all the policies and exceptions can be read"), err)
	}
	q.set = engine.NewSet(compiled...)
	return nil
}

func (q *inquiry) whereToList(kind kube.Served, namespaces []string) []string {
	judges := kind.Kind == "ClusterPolicy" || kind.Kind == "Policy" || strings.HasSuffix(kind.Kind, "ValidatingPolicy") || strings.HasSuffix(kind.Kind, "MutatingPolicy")
	switch {
	case !q.installation.served.Has(kind.Group):
		return nil
	case kind.Kind == exceptionKind && q.installation.acceptsExceptionsIn("*"):
		return []string{""}
	case kind.Kind == exceptionKind:
		return q.installation.exceptionNamespaces
	case !judges:
		return nil
	case kind.Namespaced:
		return namespaces
	}
	return []string{""}
}
