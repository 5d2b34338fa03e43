package migrate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

type role struct {
	Metadata        kube.Meta
	Rules           []rbac.Rule
	AggregationRule *struct{ ClusterRoleSelectors []kube.LabelSelector }
}

type binding struct {
	Metadata kube.Meta
	RoleRef  struct{ Kind, Name string }
	Subjects []subject
}

type subject struct{ Kind, Namespace, Name string }

const accountPrefix = "system:serviceaccount:"

// names reports whether the binding is for this account in particular.
func (b *binding) names(account kube.Key) bool {
	return slices.ContainsFunc(b.Subjects, func(s subject) bool {
		return s.Kind == "ServiceAccount" && s.Namespace == account.Namespace && s.Name == account.Name ||
			s.Kind == "User" && s.Name == accountPrefix+account.Namespace+":"+account.Name ||
			s.Kind == "Group" && s.Name == "system:serviceaccounts:"+account.Namespace
	})
}

func (b *binding) covers(account kube.Key) bool {
	return b.names(account) || slices.ContainsFunc(b.Subjects, func(s subject) bool {
		return s.Kind == "Group" && (s.Name == "system:serviceaccounts" || s.Name == "system:authenticated")
	})
}

// roles is a cluster's RBAC. It is evaluated here, since the question is about a cluster that does not exist yet.
type roles struct {
	roles    []role
	bindings []binding
	// local are the RoleBindings, each for one namespace.
	local []binding
}

func (c *check) readRoles(ctx context.Context) *roles {
	all, rolesErr := kube.ListAs[role](ctx, c.Client, kube.Selection{Resource: kube.ClusterRoles})
	bindings, bindingsErr := kube.ListAs[binding](ctx, c.Client, kube.Selection{Resource: kube.ClusterRoleBindings})
	local, localErr := kube.ListAs[binding](ctx, c.Client, kube.Selection{Resource: kube.RoleBindings})
	if err := errors.Join(rolesErr, bindingsErr, localErr); err != nil {
		c.cannotRead(ofRights, "the roles and their bindings", err)
		return nil
	}
	return &roles{all, bindings, local}
}

// held returns the roles whose own rules the accounts have, through any aggregation.
func (r *roles) held(accounts ...kube.Key) (held []role) {
	seen := map[string]bool{}
	var visit func(role)
	visit = func(one role) {
		if seen[one.Metadata.Name] {
			return
		}
		seen[one.Metadata.Name] = true
		if one.AggregationRule == nil {
			held = append(held, one)
			return
		}
		for _, part := range r.roles {
			if slices.ContainsFunc(one.AggregationRule.ClusterRoleSelectors, func(s kube.LabelSelector) bool { return s.Selects(part.Metadata.Labels) }) {
				visit(part)
			}
		}
	}
	for _, b := range r.bindings {
		if !slices.ContainsFunc(accounts, b.covers) {
			continue
		}
		if i := slices.IndexFunc(r.roles, func(one role) bool { return one.Metadata.Name == b.RoleRef.Name }); i >= 0 {
			visit(r.roles[i])
		}
	}
	return held
}

func (r *roles) granted(accounts ...kube.Key) *rbac.Granted {
	granted := new(rbac.Granted)
	for _, one := range r.held(accounts...) {
		granted.Rules = append(granted.Rules, one.Rules...)
	}
	return granted
}

func (k *installation) accounts(of ...string) (accounts []kube.Key) {
	for _, component := range of {
		if w := k.controllers[component]; w != nil {
			accounts = append(accounts, w.account())
		}
	}
	return accounts
}

// owns tells the objects of Kyverno's chart from a user's role that has the labels for aggregation.
func (k *installation) owns(meta *kube.Meta) bool {
	if release, isHelms := meta.Annotations["meta.helm.sh/release-name"]; isHelms {
		return release == k.release && meta.Annotations["meta.helm.sh/release-namespace"] == k.namespace
	}
	isNamedSo := slices.ContainsFunc(components, func(component string) bool { return strings.Contains(meta.Name+":", ":"+component+":") })
	return meta.Labels[instanceLabel] == k.release && (isNamedSo || meta.Labels["helm.sh/chart"] != "")
}

// rolesAfter is the cluster's RBAC once a Stile is installed, and Kyverno's chart is gone unless it stays.
func (c *check) rolesAfter(t *target) *roles {
	goes := func(meta *kube.Meta) bool {
		isReplaced := t.roles != nil && meta.Labels["app.kubernetes.io/name"] == "stile" && meta.Labels[instanceLabel] == c.Release.Name
		return isReplaced || !c.kyvernoStays() && c.kyverno.owns(meta)
	}
	return &roles{
		roles:    slices.Concat(t.roles, slices.DeleteFunc(slices.Clone(c.roles.roles), func(r role) bool { return goes(&r.Metadata) })),
		bindings: slices.Concat(t.bindings, slices.DeleteFunc(slices.Clone(c.roles.bindings), func(b binding) bool { return goes(&b.Metadata) })),
	}
}

// accounts returns Stile's own, and the one that cleans up.
func (t *target) accounts() (own, deleter kube.Key) {
	w := t.workloads[0]
	user, isAccount := strings.CutPrefix(w.flags.last("cleanup-as", ""), accountPrefix)
	if !isAccount {
		return w.account(), w.account()
	}
	deleter.Namespace, deleter.Name, _ = strings.Cut(user, ":")
	return w.account(), deleter
}
