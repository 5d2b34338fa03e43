package match

import (
	"regexp"
	"strings"

	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

// Kind is one entry of a rule's kinds. Each part may have wildcards.
type Kind struct {
	Group, Version, Kind, Subresource string
}

var versionSyntax = regexp.MustCompile(`^(v\d+((alpha|beta)\d+)?|\*)$`)

// ParseKind reads [[group/]version/]Kind[/subresource]; the last slash may be a dot.
func ParseKind(text string) (k Kind, ok bool) {
	parts := strings.Split(text, "/")
	last := len(parts) - 1
	parts = append(parts[:last:last], strings.Split(parts[last], ".")...)
	// In "*/status" the star is a kind, and in "*/Pod" a version.
	isVersion := versionSyntax.MatchString(parts[0]) &&
		(len(parts) != 2 || parts[0] != "*" || parts[1] != strings.ToLower(parts[1]))
	switch {
	case len(parts) == 1, len(parts) == 2 && !isVersion:
		parts = append([]string{"*", "*"}, parts...)
	case len(parts) <= 3 && isVersion:
		parts = append([]string{"*"}, parts...)
	case len(parts) > 4:
		return Kind{}, false
	}
	parts = append(parts, "")
	return Kind{parts[0], parts[1], parts[2], parts[3]}, parts[2] != ""
}

// APIVersion returns as much of group/version as k says, or "".
func (k *Kind) APIVersion() string {
	switch {
	case k.Version == "*" && k.Group == "*":
		return ""
	case k.Group == "*" || k.Group == "":
		return k.Version
	}
	return k.Group + "/" + k.Version
}

// IsWildcard reports whether k can match more than one kind's name.
func (k *Kind) IsWildcard() bool { return wildcard.Has(k.Kind) }

// IsPod reports whether k names Pods.
func (k *Kind) IsPod() bool { return k.Kind == "Pod" && k.Subresource == "" && k.inGroupVersion(pod) }

var pod = &admission.GroupVersionKind{Version: "v1", Kind: "Pod"}

func (k *Kind) inGroupVersion(of *admission.GroupVersionKind) bool {
	return (k.Group == "*" || wildcard.Match(k.Group, of.Group)) && (k.Version == "*" || wildcard.Match(k.Version, of.Version))
}

// Names reports whether k names the kind of a whole object.
func (k *Kind) Names(of *admission.GroupVersionKind) bool {
	return k.Kind == of.Kind && k.inGroupVersion(of)
}

// mayBeParent reports whether k would match a request for a subresource, if it named the parent's kind.
func (k *Kind) mayBeParent(request *admission.Request) bool {
	return k.inGroupVersion(&request.Parent) && wildcard.Match(k.Subresource, request.Subresource)
}

func (k *Kind) matches(request *admission.Request, ignoreSubresource bool) bool {
	if request.Subresource == "" || ignoreSubresource {
		return (k.Kind == request.Kind.Kind || wildcard.Match(k.Kind, request.Kind.Kind)) && k.inGroupVersion(&request.Kind) &&
			(k.Subresource == "" || wildcard.Match(k.Subresource, ""))
	}
	if k.Subresource == "" && k.Kind == request.Kind.Kind && request.Kind.Kind != request.Parent.Kind {
		return k.inGroupVersion(&request.Kind) // A subresource by its own kind, such as Scale.
	}
	parent := &request.Parent
	isParent := wildcard.Match(k.Kind, parent.Kind)
	if request.ParentIsPlural && !isParent {
		isParent = admission.SameStem(parent.Kind, k.Kind) ||
			k.IsWildcard() && wildcard.Match(strings.ToLower(k.Kind), strings.TrimSuffix(parent.Kind, "s"))
	}
	// A rule for Pods also guards the way to add a container to a running one.
	guardsEphemeral := request.Subresource == "ephemeralcontainers" && *parent == *pod && k.Subresource == ""
	return isParent && k.inGroupVersion(parent) && (guardsEphemeral || wildcard.Match(k.Subresource, request.Subresource))
}
