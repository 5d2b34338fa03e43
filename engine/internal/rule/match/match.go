package match

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// Subject is what a block is matched against.
type Subject struct {
	Request   *admission.Request
	Object    value.Value
	Operation admission.Operation
	// UserInfo has no members when nobody asks, as in a background scan.
	UserInfo value.Value
	// AsPod is set for a controller rule: the controller then stands in for a Pod.
	AsPod bool
	// AsCreated sees a request for a subresource as the creation of its object.
	AsCreated bool
	// ForException lets a namespaceSelector select a Namespace, which a rule's never does.
	ForException bool
	Lookups      Lookups
	Meter        *budget.Meter
}

// Lookups gives what is not in the request. It is asked last, and only if the
// answer matters.
type Lookups interface {
	NamespaceLabels() (value.Value, error)
	// Roles returns {"roles": [...], "clusterRoles": [...]}.
	Roles() (value.Value, error)
}

// Miss is the part of a filter that a subject did not satisfy.
type Miss string

// Hit is the Miss of a subject that matched.
const Hit Miss = ""

// Matches evaluates a match block. Without a user, its subjects and roles are
// left out of account.
func (b *Block) Matches(s *Subject) (Miss, error) { return b.eval(s, s.UserInfo.Len() == 0) }

// Excludes evaluates an exclude block, or an exception's match.
func (b *Block) Excludes(s *Subject) (bool, error) {
	if b == nil {
		return false, nil
	}
	miss, err := b.eval(s, false)
	return miss == Hit && err == nil, err
}

// eval gives an error only if the filters that could be evaluated do not settle the answer.
func (b *Block) eval(s *Subject, ignoreUser bool) (miss Miss, undecided error) {
	if b == nil {
		return "match", nil
	}
	for i := range b.filters {
		this, err := b.filters[i].eval(s, ignoreUser)
		switch {
		case s.Meter.Err() != nil:
			return Hit, s.Meter.Err()
		case err != nil:
			undecided = err
		case (this == Hit) != b.all:
			return this, nil
		case miss == Hit || miss == "kinds":
			miss = this // The filter that got furthest explains most.
		}
	}
	return miss, undecided
}

func (f *filter) eval(s *Subject, ignoreUser bool) (Miss, error) {
	hasKind := f.hasKind(s)
	switch {
	case f.isEmpty && (ignoreUser || f.user == nil):
		return "resources", nil
	case !hasKind && (s.Request.ParentError == nil || !f.mayHaveParent(s)):
		return "kinds", nil
	case f.operations&s.Operation == 0:
		return "operations", nil
	case f.namespaces != nil && (!s.Meter.Spend(len(f.namespaces)) || !wildcard.MatchAny(f.namespaces, s.Request.MatchNamespace())):
		return "namespaces", nil
	}
	var objectErr error
	if f.object != nil {
		var miss Miss
		if miss, objectErr = f.object.eval(s); miss != Hit {
			return miss, nil
		}
	}
	if f.user != nil && !ignoreUser {
		if miss, err := f.user.eval(s); miss != Hit || err != nil {
			return miss, err
		}
	}
	if !hasKind {
		return Hit, s.Request.ParentError
	}
	return Hit, objectErr
}

func (f *filter) mayHaveParent(s *Subject) bool {
	return !s.AsCreated && slices.ContainsFunc(f.kinds, func(k Kind) bool { return k.mayBeParent(s.Request) })
}

func (f *filter) hasKind(s *Subject) bool {
	if f.kinds == nil || s.AsPod && f.hasPod {
		return true
	}
	for i := range f.kinds {
		if f.kinds[i].matches(s.Request, s.AsCreated) {
			return true
		}
	}
	return false
}

func (f *objectFilter) eval(s *Subject) (Miss, error) {
	metadata, name := s.Object.Get("metadata"), s.Request.NameOf(s.Object)
	switch {
	case f.name != "" && !wildcard.Match(f.name, name):
		return "name", nil
	case f.names != nil && !wildcard.MatchAny(f.names, name):
		return "names", nil
	case !hasPairs(f.annotations, metadata.Get("annotations"), s.Meter):
		return "annotations", nil
	case !f.selector.Matches(metadata.Get("labels"), s.Meter):
		return "selector", nil
	case f.namespaceSelector == nil, f.selectsNamespaces && s.Request.IsNamespace():
		return Hit, nil
	case s.Request.IsNamespace() && !s.ForException:
		return "namespaceSelector", nil
	}
	if selected, err := s.InNamespace(f.namespaceSelector); selected || err != nil {
		return Hit, err
	}
	return "namespaceSelector", nil
}

// InNamespace reports whether the subject's namespace has the labels. A
// Namespace is judged by the labels that it comes with; any other
// cluster-scoped object, as in Kyverno, by none.
func (s *Subject) InNamespace(selector *Selector) (_ bool, err error) {
	var labels value.Value
	switch {
	case selector == nil || selector.labels == nil && selector.expressions == nil:
		return true, nil
	case s.Request.IsNamespace():
		labels = s.Object.At("metadata", "labels")
	case s.Request.Namespace != "":
		if labels, err = s.Lookups.NamespaceLabels(); err != nil {
			return false, err
		}
	}
	return selector.Matches(labels, s.Meter), s.Meter.Err()
}

func (f *userFilter) eval(s *Subject) (Miss, error) {
	if s.UserInfo.Len() == 0 || (f.users != nil || f.groups != nil) && !f.hasSubject(s.UserInfo) {
		return "subjects", nil
	}
	if f.roles == nil && f.clusterRoles == nil {
		return Hit, nil
	}
	bound, err := s.Lookups.Roles()
	switch {
	case err != nil:
		return Hit, err
	case f.roles != nil && !hasOneOf(bound.Get("roles"), f.roles):
		return "roles", nil
	case f.clusterRoles != nil && !hasOneOf(bound.Get("clusterRoles"), f.clusterRoles):
		return "clusterRoles", nil
	}
	return Hit, nil
}

func (f *userFilter) hasSubject(userInfo value.Value) bool {
	return wildcard.MatchAny(f.users, userInfo.Get("username").Str()) ||
		slices.ContainsFunc(userInfo.Get("groups").Items(), func(group value.Value) bool {
			return wildcard.MatchAny(f.groups, group.Str())
		})
}

func hasOneOf(list value.Value, names []string) bool {
	return slices.ContainsFunc(list.Items(), func(item value.Value) bool { return slices.Contains(names, item.Str()) })
}
